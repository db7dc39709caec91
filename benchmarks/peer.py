"""Stable-Baselines3's DQN on Pong, as `speed.py` runs ours. Prints its steps per second."""

import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

gymnasium.register_envs(ale_py)
warm_up, steps = map(int, sys.argv[1:])
model = DQN(
    "CnnPolicy",
    VecFrameStack(make_atari_env("PongNoFrameskip-v4", seed=0), 4),
    buffer_size=10_000,
    learning_starts=100,
    batch_size=32,
    train_freq=4,
    exploration_initial_eps=0.01,
    exploration_final_eps=0.01,
    device="cpu",
    seed=0,
)
model.learn(warm_up)
began = time.perf_counter()
model.learn(steps, reset_num_timesteps=False)
print(steps / (time.perf_counter() - began))
