"""A small task on which to study exploration."""

from typing import Any

import gymnasium as gym
import numpy as np


class Bandit(gym.Env[np.ndarray, np.int64]):
    """One state and one step. The actions' payouts rise evenly, from 0 to 1.

    A network has an output for each action, so their order tells it nothing. Only trying does.
    """

    def __init__(self, actions: int = 100) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
        self.action_space, self.payouts = gym.spaces.Discrete(actions), np.linspace(0, 1, actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action: np.int64) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        return np.ones(1, np.float32), float(self.payouts[action]), True, False, {}
