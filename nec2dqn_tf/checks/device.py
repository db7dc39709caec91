"""Three checks of the device in use: agreement with the CPU, exact resume, and steps per second."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from nec2dqn_tf import backend, checkpoint, envs
from nec2dqn_tf.checks import agreement
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import survey
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.training import Training

KEYS = 100_000  # per action, while the rate is measured
SECONDS = 5.0
_COMPARED = ("nec2dqn", "double-dqn", "qr-dqn", "ndqfn-dpe")
_RUNS: dict[str, dict[str, Any]] = {
    "DQN": dict(agent="dqn"),
    "NEC2DQN": dict(agent="nec2dqn"),
    "NEC2DQN, --search device": dict(agent="nec2dqn", search="device"),
    "NDQFN+DPE": dict(agent="ndqfn-dpe"),
}


def check() -> None:
    """Print the results, and raise if the device disagrees or does not resume exactly."""
    print(f"Checking the {backend.start()}, under {backend.NAME}.\n\nDifferences from the CPU:")
    command = [sys.executable, "-m", agreement.__name__, *_COMPARED]
    on_cpu = os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "JAX_PLATFORMS": "cpu"}
    reference = subprocess.run(command, env=on_cpu, capture_output=True, text=True, check=False)
    if reference.returncode:
        raise UserError(f"the run on the CPU failed:\n{reference.stderr[-2_000:]}")
    agrees = agreement.compare(agreement.figures(_COMPARED), json.loads(reference.stdout))
    faults = [] if agrees else [f"a difference from the CPU is over {agreement.TOLERANCE}"]

    print(f"\nPong, with {KEYS:,} keys per action for the rate:")
    print("| Agent | Resumes exactly | Steps/s |\n|---|---|---|")
    for label, settings in _RUNS.items():
        short: Any = dict(
            replay_size=2_000, learning_starts=0, epsilon_steps=0, max_episode_steps=60
        )
        config = Config(**settings | short)
        with threadpool_limits(1, "blas"):
            exact, training = resumes_exactly(config)
            print(f"| {label} | {'yes' if exact else 'NO'} | {_rate(training):.0f} |", flush=True)
        faults += [] if exact else [f"{label} does not resume exactly"]
    if faults:
        raise UserError("; ".join(faults))
    print("\nAll checks passed.")


def resumes_exactly(config: Config) -> tuple[bool, Training]:
    """Take 50 steps from a checkpoint twice over, and compare every figure and the Q at the end."""
    first, second = (_training(config) for _ in range(2))
    list(islice(first.steps(), 100))
    with tempfile.TemporaryDirectory() as folder:
        checkpoint.save(path := Path(folder, "checkpoint.npz"), first.state())
        with checkpoint.opened(path) as state:
            second.restore(state)
    reports = [list(islice(each.steps(), 50)) for each in (first, second)]
    states = first.replay.sample(5, np.random.default_rng(0)).states
    same_q = np.array_equal(first.agent.q_values(states), second.agent.q_values(states))
    return same_q and reports[0] == reports[1], second


def _training(config: Config) -> Training:
    environment = envs.make(config)
    return Training(config, environment, survey(environment, config))


def _rate(training: Training) -> float:
    random = np.random.default_rng(0)
    for dictionary in getattr(training.agent.teacher, "dictionaries", []):
        keys = random.standard_normal((KEYS, training.config.key_size), np.float32)
        dictionary.write(keys, np.zeros(KEYS))
    training.config = training.config.replace(max_episode_steps=Config.max_episode_steps)
    steps, count = training.steps(), 0
    list(islice(steps, 80))  # compiles, and ends the short episode
    began = time.perf_counter()
    while (spent := time.perf_counter() - began) < SECONDS:
        count += len(list(islice(steps, 4)))
    return count / spent
