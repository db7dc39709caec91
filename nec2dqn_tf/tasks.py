"""A small task on which to study exploration."""

from typing import Any

import gymnasium as gym
import numpy as np


class Lock(gym.Env[np.ndarray, np.int64]):
    """A combination lock: only the one right sequence of `length` choices is rewarded.

    A wrong choice ends the episode. Random play opens it once in 2 ** length tries.
    """

    def __init__(self, length: int = 12) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (length + 1,), np.float32)
        self.action_space = gym.spaces.Discrete(2)
        # Each choice is right equally often, so that no constant action gets far.
        self.combination = np.random.default_rng(0).permutation(np.arange(length) % 2)
        self.states = np.eye(length + 1, dtype=np.float32)
        self.place = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.place = 0
        return self.states[0].copy(), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        right = bool(action == self.combination[self.place])
        self.place += right
        opened = self.place == len(self.combination)
        return self.states[self.place].copy(), float(opened), opened or not right, False, {}
