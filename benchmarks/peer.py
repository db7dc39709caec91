"""Stable-Baselines3's DQN on Pong, as `speed.py` runs ours. It takes turns as `measure.py` does."""

import json
import resource
import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

gymnasium.register_envs(ale_py)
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
model.learn(200)
steps, spent = 0, 0.0
print("ready", flush=True)
for turn in map(int, sys.stdin):
    began = time.perf_counter()
    model.learn(turn, reset_num_timesteps=False)
    steps, spent = steps + turn, spent + time.perf_counter() - began
    print("ready", flush=True)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(json.dumps({"rate": steps / spent, "peak": peak}))
