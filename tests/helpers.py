import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from nec2dqn_tf import Config, checkpoint, envs
from nec2dqn_tf.envs.fitting import fitted
from nec2dqn_tf.envs.task import survey
from nec2dqn_tf.runs import format

ROOT = Path(__file__).parent.parent
TRACES = 2 if os.environ["KERAS_BACKEND"] == "jax" else 1  # per shape: JAX rehearses first

SMALL = dict(
    steps=300,
    batch_size=32,
    gamma=0.99,
    dueling=False,
    learning_rate=5e-4,
    predictor_learning_rate=5e-4,
    optimizer_epsilon=1e-4,
    error_clip=1.0,
    decay_steps=0,
    epsilon_final=0.01,
    replay_size=200,
    change_step=150,
    learning_starts=40,
    epsilon_steps=100,
    target_period=50,
    eval_every=100,
    eval_episodes=2,
    hidden_size=32,
    quantiles=8,
    fractions=8,
    dnd_size=40,
    neighbours=5,
)
TINY_PONG = dict(env="ALE/Pong-v5", channels=[2, 2], kernels=[8, 4], strides=[4, 4])
# An agent without Keras, for tests of what goes on around one.
TABLE = "small_tasks:Table"


def small(agent="nec2dqn", **settings):
    """CartPole in a second or two. Settings that the agent does not take are dropped."""
    defining = Config(agent=agent).declaration.defining
    usual = SMALL if "n_step" in defining else SMALL | dict(n_step=5)
    return Config.where_applicable(dict(agent=agent, preset="control") | usual | settings)


def training_of(config):
    from nec2dqn_tf.training import Training

    environment = envs.make(config)
    config = fitted(config, environment)
    return Training(config, environment, survey(environment, config))


def run_to(training, step):
    """Train up to a step, and return the reports."""
    steps = training.steps()
    return [next(steps) for _ in range(step - training.step)]


def descend(dictionary, lookup, by_q):
    """Take a dictionary's gradient step, and return ∂L/∂h."""
    dictionary.descend(gradient := dictionary.gradient(lookup, by_q))
    return gradient.by_query


def trained(config):
    run_to(training := training_of(config), config.steps)
    return training


def plain(state):
    """A state as nested dictionaries, with each array as its bytes."""
    if isinstance(state, Mapping):
        return {key: plain(value) for key, value in state.items()}
    return state.tobytes() if isinstance(state, np.ndarray) else state


def contents(folder):
    """All that a run folder holds, but for the clock."""
    states = {}
    for name in (format.CHECKPOINT, format.BEST):
        if (folder / name).exists():
            with checkpoint.opened(folder / name) as state:
                states[name] = plain(state["training"])
    logs = {
        log.name: pd.read_csv(log).drop(columns="seconds").to_csv() for log in folder.glob("*.csv")
    }
    return logs, states


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*words):
    return [sys.executable, "-m", "nec2dqn_tf", *map(str, words)]


def variables(**more):
    """The environment of a process that can import the tests' own modules."""
    return os.environ | {"PYTHONPATH": str(ROOT / "tests")} | more


def run_command(*words, **options):
    options.setdefault("env", variables())
    return subprocess.run(command(*words), capture_output=True, text=True, timeout=600, **options)


def fake_run(out, scores, every=1000, sticky_scores=(), **settings):
    """Write a run folder with one evaluation, of two episodes, for each score."""
    config = Config(out=out, **settings)
    config.folder.mkdir(parents=True)
    record = {"format": 2, **config.settings(), "name": config.run_name}
    (config.folder / "config.json").write_text(json.dumps(record))
    header, per_step = "step,frames,seconds,score\n", 1 if "CartPole" in config.env else 4
    rows = "".join(
        f"{i * every},{per_step * i * every},{i * 1800},{score + offset}\n"
        for i, score in enumerate(scores, 1)
        for offset in (-1, 1)
    )
    for log in ("episodes.csv", "evaluations.csv"):
        (config.folder / log).write_text(header + rows)
    if sticky_scores:
        when = rows.splitlines()[-1].rpartition(",")[0]
        rows = "".join(f"{when},{score}\n" for score in sticky_scores)
        (config.folder / "sticky_evaluations.csv").write_text(header + rows)
    return config.folder
