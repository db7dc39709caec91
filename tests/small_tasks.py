"""Environments whose answers can be worked out by hand."""

import os

import gymnasium as gym
import numpy as np


class TwoStates(gym.Env):
    observation_space = gym.spaces.Discrete(2)
    action_space = gym.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}


class Ending(TwoStates):
    """Stop for nothing, or go on and then choose between -1 and +1."""

    Q = [[0, 0.5], [-1, 1]]  # at γ = 0.5

    def step(self, action):
        forward = {5: False, 6: True}[action]
        if self.state == 0:
            self.state = int(forward)
            return self.state, 0.0, not forward, False, {}
        return 1, 1.0 if forward else -1.0, True, False, {}


class Endless(TwoStates):
    """The action chooses the next state, and being in state 1 pays 1."""

    Q = [[0.5, 1], [1.5, 2]]  # at γ = 0.5

    def step(self, action):
        reward, self.state = float(self.state), {5: 0, 6: 1}[action]
        return self.state, reward, False, False, {}


class TwoHumps(TwoStates):
    """One step. The first action pays about -2 or +2, and the second always 1."""

    def step(self, action):
        gamble = self.np_random.choice([-2, 2]) + self.np_random.uniform(-0.2, 0.2)
        return 1, float(gamble) if action == 5 else 1.0, True, False, {}


class Unrepeatable(Endless):
    observation_space = gym.spaces.Box(0, 255, (4,))

    def step(self, action):
        return np.frombuffer(os.urandom(4), np.uint8).astype("f"), 0.0, False, False, {}

    def reset(self, *, seed=None, options=None):
        return self.step(0)[0], {}


class Poisoned(Endless):
    """Pays NaN once the test says so."""

    poisoned = False

    def step(self, action):
        return 0, np.nan if self.poisoned else 0.0, False, False, {}


class Camera(Endless):
    observation_space = gym.spaces.Box(0, 255, (40, 60, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        return np.full((40, 60, 3), 200, np.uint8), {}


for task in (Ending, Endless, TwoHumps, Unrepeatable, Poisoned, Camera):
    gym.register(f"{task.__name__}-v0", task, disable_env_checker=True)
gym.register("Limited-v0", Endless, max_episode_steps=3)
