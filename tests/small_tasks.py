"""Environments whose answers can be worked out by hand."""

import os

import gymnasium as gym
import numpy as np

from nec2dqn_tf.agents import Agent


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


class Even(TwoStates):
    """One step, which pays anything from -1 to 1."""

    def step(self, action):
        return 1, self.np_random.uniform(-1, 1), True, False, {}


class Unrepeatable(Endless):
    observation_space = gym.spaces.Box(0, 255, (4,))

    def step(self, action):
        return np.frombuffer(os.urandom(4), np.uint8).astype("f"), 0.0, False, False, {}

    def reset(self, *, seed=None, options=None):
        return self.step(0)[0], {}


class Chain(gym.Env):
    """Five steps, of which only the first action matters. So N-step returns have no bias."""

    observation_space = gym.spaces.Discrete(6)
    action_space = gym.spaces.Discrete(2)
    LATER = [1, -1, 0, 2]
    Q = [[0.375, -0.625], [0.75, 0.75], [-0.5, -0.5], [1, 1], [2, 2]]  # at γ = 0.5

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        reward = self.LATER[self.place - 1] if self.place else -action
        self.place += 1
        return self.place, float(reward), self.place == 5, False, {}


class Spot(gym.Env):
    """One step. A bright spot is on the left or the right of a screen, and naming it pays 1."""

    observation_space = gym.spaces.Box(0, 255, (40, 60, 3), np.uint8)
    action_space = gym.spaces.Discrete(2)

    @staticmethod
    def picture(side, row):
        screen = np.full((40, 60, 3), 90, np.uint8)
        screen[row : row + 8, 10 + 30 * side : 18 + 30 * side] = 250
        return screen

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, row = self.np_random.integers([2, 32])
        self.screen = self.picture(self.side, row)
        return self.screen, {}

    def step(self, action):
        return self.screen, float(action == self.side), True, False, {}


class Table(Agent):
    """Linear Q in NumPy. It compiles nothing, so that tests of runs are quick."""

    def __init__(self, config, task):
        super().__init__(config, task)
        self.weights = np.zeros((np.prod(task.shape), task.actions))

    def q_values(self, states):
        return self._features(states) @ self.weights

    def learn(self, batch):
        errors = (
            batch.returns - self.q_values(batch.states)[range(len(batch.actions)), batch.actions]
        )
        step = (
            self.config.learning_rate * errors.clip(-1, 1)[:, None] * self._features(batch.states)
        )
        np.add.at(self.weights.T, batch.actions, step)
        return {"loss": errors**2, "largest_weight": abs(self.weights).max()}

    def state(self):
        return {"weights": self.weights}

    def restore(self, state):
        self.weights = state["weights"].copy()

    def _features(self, states):
        return states.reshape(len(states), -1) / (255 if self.task.large else 1)


for task in (Ending, Endless, TwoHumps, Even, Unrepeatable, Spot):
    gym.register(f"{task.__name__}-v0", task)
gym.register("Chain-v0", "small_tasks:Chain")
gym.register("Limited-v0", Endless, max_episode_steps=3)
