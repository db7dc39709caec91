"""A small task on which to study exploration."""

from typing import Any

import gymnasium as gym
import numpy as np


class Corridor(gym.Env[np.ndarray, np.int64]):
    """A row of cells with the only reward at the far end.

    One action goes forward and the other back, and which is which differs from cell to cell.
    """

    def __init__(self, length: int = 8) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (length + 1,), np.float32)
        self.action_space = gym.spaces.Discrete(2)
        # Each action goes forward equally often, so that no constant action gets far.
        self.forward = np.random.default_rng(0).permutation(np.arange(length) % 2)
        self.states = np.eye(length + 1, dtype=np.float32)
        self.place = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.place = 0
        return self.states[0].copy(), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        self.place = max(self.place + (1 if action == self.forward[self.place] else -1), 0)
        arrived = self.place == len(self.forward)
        return self.states[self.place].copy(), float(arrived), arrived, False, {}
