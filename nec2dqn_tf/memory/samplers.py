"""Which transitions a minibatch is drawn from."""

import numpy as np


class Uniform:
    """Every place is as likely as any other."""

    def draw(self, first: int, end: int, count: int, random: np.random.Generator) -> np.ndarray:
        """Draw places from `first` up to `end`."""
        return random.integers(first, end, count)

    def weights(self, slots: np.ndarray) -> np.ndarray:
        """Return the weight of each drawn slot's loss."""
        return np.ones(len(slots), np.float32)
