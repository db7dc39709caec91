"""A sweep on this machine: each run in a process of its own, as cores, memory and GPUs allow."""

import os
import pickle
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import cloudpickle
import joblib

from nec2dqn_tf.config import Config
from nec2dqn_tf.runs import resources
from nec2dqn_tf.runs.progress import say

LOG = "train.log"


class _Worker(NamedTuple):
    process: subprocess.Popen[bytes]
    gpu: str | None


def run(needs: dict[Config, float], jobs: int | None, signals: list[int]) -> dict[Config, str]:
    """Do the runs, or stop them at a signal, and return each failure's reason."""
    waiting = list(needs)
    running: dict[Config, _Worker] = {}
    failures: dict[Config, str] = {}
    jobs = jobs or max(1, joblib.cpu_count() // (waiting[0].threads or joblib.cpu_count()))
    room, gpus = resources.available(), visible_gpus()
    try:
        while (waiting or running) and not signals:
            for config, (process, _) in list(running.items()):
                if process.poll() is not None:
                    _release(running.pop(config).process)
                    say(f"{'Failed' if process.returncode else 'Finished'}: {config.folder}")
                    if process.returncode:
                        said = (config.folder / LOG).read_text(errors="replace").splitlines()
                        failures[config] = f"status {process.returncode}; {''.join(said[-1:])}"
            fits = waiting and sum(needs[c] for c in (*running, waiting[0])) <= room
            if waiting and (not running or (fits and len(running) < jobs)):
                config, busy = waiting.pop(0), Counter(worker.gpu for worker in running.values())
                say(f"Started: {config.folder} (progress in {LOG})")
                try:
                    running[config] = _start(config, min(gpus, key=busy.__getitem__, default=None))
                except OSError as error:
                    failures[config] = str(error)
            else:
                time.sleep(0.05)
    finally:
        _stop([worker.process for worker in running.values()], signals)
    return failures


def visible_gpus() -> list[str]:
    """Return the GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in named.split(",") if gpu.strip() not in ("", "-1")]
    if shutil.which("nvidia-smi") is None:
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    return [gpu for gpu in listed if gpu.startswith("GPU-")]


def _start(config: Config, gpu: str | None) -> _Worker:
    config.folder.mkdir(parents=True, exist_ok=True)
    variables = os.environ | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
    command = [sys.executable, "-m", "nec2dqn_tf.studies.worker"]
    with (config.folder / LOG).open("ab") as log:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=variables
        )
    assert process.stdin
    # By cloudpickle, so that a class or a function of the calling script arrives too.
    pickle.dump((sys.path, cloudpickle.dumps(config.given)), process.stdin)
    process.stdin.flush()
    return _Worker(process, gpu)


def _stop(processes: list[subprocess.Popen[bytes]], signals: list[int]) -> None:
    """Have each run save and exit. A further signal is passed on, to end any that hangs."""
    passed_on = 0
    while any(process.poll() is None for process in processes):
        if passed_on < max(len(signals), 1):
            passed_on += 1
            for process in processes:
                process.terminate()
        time.sleep(0.05)
    for process in processes:
        _release(process)


def _release(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()
