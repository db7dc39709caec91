"""Environments as users bring them, each named on the command line as user_envs:NAME-v0."""

import os
import time

import ale_py
import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import WrapperSpec


class Noise(gym.Env):
    """Shows samples of any space, and pays the number of the action."""

    action_space = spaces.Discrete(2)

    def __init__(self, space=None, length=12):
        self.observation_space = space or spaces.Box(0, 1, (2,), np.float32)
        self.length, self.lifetime = length, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.left = self.length
        return self.observation_space.sample(), {}

    def step(self, action):
        self.left, self.lifetime = self.left - 1, self.lifetime + 1
        return self.observation_space.sample(), float(action), self.left <= 0, False, {}


class Faulty(Noise):
    """Goes wrong once, as $FAULT says: `raises 90` raises in the 90th step of its life."""

    def due(self):
        fault, _, at = os.environ.get("FAULT", "").partition(" ")
        return fault if at == str(self.lifetime) else None

    def reset(self, *, seed=None, options=None):
        if self.due() == "reset":
            raise ValueError("simulator lost")
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        match self.due():
            case "raises":
                raise ValueError("simulator lost")
            case "hangs":
                print("hanging", flush=True)
                time.sleep(600)
            case "observation":
                observation *= np.nan
            case "reward":
                reward = np.inf
        return observation, reward, *rest


class ArrayReward(Noise):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.array([reward]), *rest


class BareReset(Noise):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class FourResults(Noise):
    def step(self, action):
        return super().step(action)[:4]


class WrongShape(Noise):
    def step(self, action):
        return np.zeros(3, "f"), *super().step(action)[1:]


class OneAtATime(Noise):
    copies = 0

    def __init__(self):
        if OneAtATime.copies:
            raise RuntimeError("the licence allows one copy")
        OneAtATime.copies += 1
        super().__init__()

    def close(self):
        OneAtATime.copies -= 1


class Sentence(gym.Space):
    """Like Minigrid's mission, it does not say whether it can be flattened."""

    def sample(self, mask=None):
        return "find the key"

    def contains(self, x):
        return isinstance(x, str)


class PaySeven(gym.RewardWrapper):
    def reward(self, reward):
        return 7.0


class GenerousAtariEnv(ale_py.env.AtariEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 7.0, *rest


def stacked_pong(**options):
    game = gym.make("ALE/Pong-v5", frameskip=1, **options)
    return gym.wrappers.FrameStackObservation(gym.wrappers.AtariPreprocessing(game), 4)


for each in (Noise, Faulty, ArrayReward, BareReset, FourResults, WrongShape, OneAtATime):
    gym.register(f"{each.__name__}-v0", each)
gym.register("BoolGrid-v0", Noise, kwargs={"space": spaces.Box(0, 1, (10, 10, 4), bool)})
MISSION = spaces.Dict(view=spaces.Box(0, 1, (2,)), task=Sentence())
gym.register("Mission-v0", Noise, kwargs={"space": MISSION})

ALE, PONG = "ale_py.env:AtariEnv", {"game": "pong"}
gym.register("StackedPong-v0", stacked_pong)
gym.register("RamPong-v0", ALE, kwargs=PONG | dict(obs_type="ram", full_action_space=True))
gym.register("SubclassPong-v0", "user_envs:GenerousAtariEnv", kwargs=PONG)
SEVEN = WrapperSpec("PaySeven", "user_envs:PaySeven", {})
gym.register("WrappedPong-v0", ALE, kwargs=PONG, additional_wrappers=(SEVEN,))
