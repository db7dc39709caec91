import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from nec2dqn_tf import Config, checkpoint, environments

ROOT = Path(__file__).parent.parent
TRACES = 2 if os.environ["KERAS_BACKEND"] == "jax" else 1  # per shape: JAX rehearses first

SMALL = dict(
    steps=300,
    batch_size=32,
    gamma=0.99,
    dueling=False,
    replay_size=200,
    change_step=150,
    learning_starts=40,
    epsilon_steps=100,
    target_period=50,
    eval_every=100,
    eval_episodes=2,
    hidden_size=32,
    dense_layers=(32,),
    quantiles=8,
    fractions=8,
    dnd_size=40,
    neighbours=5,
)


def small(agent="nec2dqn", **settings):
    """CartPole in a second or two. Settings that the agent does not take are dropped."""
    bare = Config(agent=agent, preset="control")
    kept = {name: value for name, value in (SMALL | settings).items() if bare.applies(name)}
    return Config(agent=agent, preset="control", **kept)


def training_of(config):
    from nec2dqn_tf.training import Training

    world = environments.make(config)
    return Training(config, world, environments.survey(world, config))


def trained(config):
    training = training_of(config)
    for _ in training.steps():
        pass
    return training


def plain(state):
    """A state as nested dictionaries, with each array as its bytes."""
    if isinstance(state, Mapping):
        return {key: plain(value) for key, value in state.items()}
    return state.tobytes() if isinstance(state, np.ndarray) else state


def contents(folder):
    """All that a run folder holds, but for the clock."""
    with checkpoint.opened(folder / "checkpoint.npz") as state:
        training = plain(state["training"])
    logs = [
        pd.read_csv(folder / log).drop(columns="seconds").to_csv()
        for log in ("episodes.csv", "evaluations.csv")
    ]
    return logs, training


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*words):
    return [sys.executable, "-m", "nec2dqn_tf", *map(str, words)]


def run_command(*words, **options):
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=600, **options)


def under(backend):
    """The environment of a process that uses another backend."""
    return os.environ | {"KERAS_BACKEND": backend}


def fake_run(out, scores, every=1000, **settings):
    """Write a run folder with one test, of two episodes, for each score."""
    config = Config(out=out, **settings)
    config.folder.mkdir(parents=True)
    record = {"format": 1, **config.settings(), "name": config.run_name}
    (config.folder / "config.json").write_text(json.dumps(record))
    rows = "step,frames,seconds,score\n" + "".join(
        f"{i * every},{4 * i * every},{i * 1800},{score + offset}\n"
        for i, score in enumerate(scores, 1)
        for offset in (-1, 1)
    )
    for log in ("episodes.csv", "evaluations.csv"):
        (config.folder / log).write_text(rows)
    return config.folder
