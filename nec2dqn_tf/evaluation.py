"""Evaluation episodes. They have their own environments and random streams, and change nothing."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment, Episode
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.streams import draw_seed, stream

LARGEST_BATCH = 256


def in_batches(function: Callable[[np.ndarray], np.ndarray], states: np.ndarray) -> np.ndarray:
    """Apply a compiled function to any number of states, in few sizes since each is compiled."""
    if len(states) <= 5:  # the paper's evaluation, whose episodes end one by one
        return function(states)
    size = min(1 << (len(states) - 1).bit_length(), LARGEST_BATCH)
    parts = (states[start : start + size] for start in range(0, len(states), size))
    results = [function(np.resize(part, (size, *part.shape[1:]))) for part in parts]
    return np.concatenate(results)[: len(states)]


class Evaluation:
    """One episode in each environment, side by side. The seed and the step choose their starts."""

    def __init__(self, environments: Sequence[Environment], config: Config, step: int) -> None:
        # A stream's name is part of its seed, so these two keep the word of the published runs.
        first = draw_seed(stream(config.seed, "test", step))
        seeds = range(first, first + len(environments))
        self.randoms = [stream(seed, "test actions") for seed in seeds]
        self.episodes = [
            Episode(environment, seed, config.max_episode_steps)
            for environment, seed in zip(environments, seeds, strict=True)
        ]
        self.epsilon = config.eval_epsilon

    def steps(self, q_values: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        """Play to the end, yielding the Q of the first episode left before each step."""
        while playing := [i for i, episode in enumerate(self.episodes) if not episode.over]:
            q = in_batches(q_values, np.stack([self.episodes[i].state for i in playing]))
            if not np.isfinite(q).all():
                raise UserError("training diverged: Q is not finite in an evaluation")
            yield q[0]
            for i, values in zip(playing, q, strict=True):
                self.episodes[i].take(
                    equations.epsilon_greedy(values, self.epsilon, self.randoms[i])
                )
                self.episodes[i].frames.clear()  # nothing learns from them

    @property
    def scores(self) -> list[float]:
        return [episode.score for episode in self.episodes]
