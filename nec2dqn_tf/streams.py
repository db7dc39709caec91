"""Named random streams, so that no part's draws depend on which other parts exist."""

import zlib

import numpy as np


def stream(seed: int, name: str, *index: int) -> np.random.Generator:
    """Return the generator that belongs to a run's seed, a purpose, and any further counters."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), *index])


def draw_seed(random: np.random.Generator) -> int:
    """Draw a seed that Keras and Gymnasium both accept."""
    return int(random.integers(2**30))
