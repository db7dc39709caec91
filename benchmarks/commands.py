"""Seconds for each thing that users call besides training, on a small input and on ten times it."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import nec2dqn_tf
from nec2dqn_tf import Config, checkpoint
from nec2dqn_tf.runs import format
from nec2dqn_tf.studies import plan

PUBLISHED = Path(__file__).parent.parent / "docs/results/paper/nec2dqn/seed-0"
random = np.random.default_rng(0)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def command(*words: object) -> float:
    line = [sys.executable, "-m", "nec2dqn_tf", *map(str, words)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def filled_run(out: Path, size: int, env: str) -> Path:
    """Return an NEC2DQN run whose replay buffer and dictionaries each hold `size` in all."""
    from nec2dqn_tf import envs
    from nec2dqn_tf.envs.task import Task
    from nec2dqn_tf.training import Training

    config = Config(env=env, replay_size=size, out=str(out), steps=60, eval_episodes=0)
    config = config.replace(max_episode_steps=300, epsilon_steps=0)
    path = nec2dqn_tf.train(config) / format.CHECKPOINT
    with format.open_checkpoint(path) as state:
        training = Training(config, envs.make(config), Task.from_state(state["task"]))
        training.restore(state["training"])
        training.replay.written = size
        training.replay.slots["after"] = 1
        dictionaries = getattr(training.agent.teacher, "dictionaries", [])
        for dictionary in dictionaries:
            keys = random.standard_normal((size // len(dictionaries), 64), np.float32)
            dictionary.write(keys, np.zeros(len(keys)))
        checkpoint.save(path, {**state, "training": training.state()})
    return path.parent


def copies(out: Path, runs: int) -> Path:
    """Return a folder of runs of 5M frames, five seeds to a curve."""
    for i in range(runs):
        folder = shutil.copytree(PUBLISHED, out / f"method-{i // 5}/seed-{i % 5}")
        text = (folder / format.CONFIG).read_text().replace('"seed": 0', f'"seed": {i % 5}')
        (folder / format.CONFIG).write_text(text.replace('"n_step": 10', f'"n_step": {i // 5 + 1}'))
    return out


def measure(out: Path, scale: int, env: str) -> dict[str, float]:
    run = filled_run(out / "run", 30_000 * scale, env)
    figures = {"`load`, 30,000 keys": seconds(lambda: nec2dqn_tf.load(run))}
    agent = nec2dqn_tf.load(run)
    states = random.integers(256, size=(100 * scale, 4, 84, 84), dtype=np.uint8)
    agent.q_values(states), agent.q_values(states[0])  # compiles
    seeds = {"seed": range(100 * scale)}
    return figures | {
        "`q_values`, 100 states in a batch": seconds(lambda: agent.q_values(states)),
        "`act`, 100 states in turn": seconds(lambda: list(map(agent.act, states))),
        "`play`, 3 episodes of 300 steps": command("play", run, "--episodes", 3 * scale),
        "`play --video`, 30 steps": command(
            "play", run, "--episodes", 1, "--video", out / "a.gif", "--video-steps", 30 * scale
        ),
        "`export`": command("export", run, out / "a.keras"),
        "`resume` and save, a full replay of 30,000": command("resume", run, "--steps", 61),
        "Planning a sweep of 100 runs": seconds(lambda: plan.of(None, {"env": env}, seeds, {})),
        "`plot`, 10 runs of 5M frames": command("plot", copies(out / "plots", 10 * scale)),
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    columns = []
    for scale, env in ((1, "ALE/Pong-v5"), (10, "ALE/Pong-v5"), (1, "ALE/Boxing-v5")):
        with tempfile.TemporaryDirectory() as out:
            columns.append(measure(Path(out), scale, env))
    print("| Seconds for | Pong | Ten times that | Boxing, 18 actions |\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.2g}' for column in columns)} |")


if __name__ == "__main__":
    main()
