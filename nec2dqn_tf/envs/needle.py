"""A small task on which to study exploration."""

from typing import Any

import gymnasium as gym
import numpy as np


class Needle(gym.Env[np.ndarray, np.int64]):
    """One state and one step. The last of many actions pays 1, and the others nothing.

    ε alone finds it after `actions` / ε steps on average. Trying each in turn takes `actions`.
    """

    def __init__(self, actions: int = 100) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
        self.action_space, self.needle = gym.spaces.Discrete(actions), actions - 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        return np.ones(1, np.float32), float(action == self.needle), True, False, {}
