"""Stable-Baselines3's DQN, as `speed.py` runs ours. It takes turns as `measure.py` does."""

import json
import resource
import sys
import time
from typing import Any

import ale_py
import gymnasium
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

gymnasium.register_envs(ale_py)
shared: Any = dict(train_freq=4, exploration_initial_eps=0.01, exploration_final_eps=0.01, seed=0)
shared |= dict(buffer_size=20_000, learning_starts=100, device="cpu")
if sys.argv[1] == "CartPole":  # with the network and the minibatch of `control`
    widths = dict(net_arch=[128, 128])
    model = DQN("MlpPolicy", "CartPole-v1", batch_size=64, policy_kwargs=widths, **shared)
else:
    game = VecFrameStack(make_atari_env(f"{sys.argv[1]}NoFrameskip-v4", seed=0), 4)
    model = DQN("CnnPolicy", game, batch_size=32, **shared)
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
