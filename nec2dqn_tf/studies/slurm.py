"""A sweep as a SLURM job array, through submitit."""

import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from nec2dqn_tf import api
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError, require
from nec2dqn_tf.runs.progress import say
from nec2dqn_tf.runs.resources import GB
from nec2dqn_tf.runs.signals import Interrupted

WARNING_SECONDS = 90  # SLURM signals a job this long, or up to a minute more, before its time is up
SHORTEST_MINUTES = 3  # any less, and that signal could come before training has begun


class Request(NamedTuple):
    """What each job asks of the cluster."""

    partition: str | None = None
    account: str | None = None
    gpus: int = 0
    memory: float | None = None  # GB
    time: int = 240  # minutes


class Job:
    """One run on a node. A requeued job is the same call again, which resumes."""

    def __call__(self, settings: dict[str, Any]) -> str | None:
        """Train, and return what went wrong, if anything did."""
        try:
            api.train(Config(**settings), stop_signals=[signal.SIGUSR2])
        except UserError as error:
            return str(error)
        except Interrupted as stop:  # the run has saved
            if stop.signal_number == signal.SIGUSR2:  # time is nearly up: submitit now requeues
                signal.raise_signal(signal.SIGUSR2)
            # Pre-empted or cancelled. A job that exits by itself could be taken for finished.
            time.sleep(600)
            sys.exit(128 + stop.signal_number)
        return None

    def checkpoint(self, settings: dict[str, Any]) -> Any:
        """Tell submitit what to requeue."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, settings)


def run(
    needs: dict[Config, float], jobs: int | None, request: Request, signals: list[int]
) -> dict[Config, str]:
    """Submit the runs, wait for them or for a signal, and return each failure's reason."""
    array = _submit(needs, jobs, request)
    number = array[0].job_id.partition("_")[0]
    say(f"Submitted job {number}, of {len(array)} runs. Logs are in {array[0].paths.folder}")
    while _queued(number):
        if signals and signals[0] == signal.SIGHUP:  # a lost connection is no reason to cancel
            return {}
        if signals:
            subprocess.run(["scancel", number], env=_unfiltered(), check=False)  # each run saves
            say("Cancelled; waiting for the runs to save.")
            while _queued(number):
                time.sleep(2)
            return {}
        time.sleep(2)
    failures = {}
    for config, job in zip(needs, array, strict=True):
        reason = f"it was cancelled, was killed or crashed; see {job.paths.stderr}"
        if job.paths.result_pickle.exists() and job.exception() is None:
            reason = job.result()
        if reason:
            failures[config] = reason
    return failures


def _submit(needs: dict[Config, float], jobs: int | None, request: Request) -> list[Any]:
    most = max(needs.values()) / GB
    if request.memory is not None and not most <= request.memory < math.inf:
        raise UserError(f"--memory {request.memory:g} is too small: a run needs {most:,.1f} GB")
    require("submitit", extra="slurm")
    import submitit

    if shutil.which("sbatch") is None:
        raise UserError("--slurm needs SLURM's commands, and sbatch is not on the PATH")
    if request.time < SHORTEST_MINUTES:
        raise UserError(f"--time must be at least {SHORTEST_MINUTES} minutes, got {request.time}")
    if request.gpus < 0:
        raise UserError("--gpus cannot be negative")
    first = next(iter(needs))
    gigabytes = request.memory or 1.25 * most
    logs = Path(first.out).expanduser() / ".slurm"
    executor = submitit.SlurmExecutor(logs, max_num_timeout=10_000)
    executor.update_parameters(
        job_name="nec2dqn",
        partition=request.partition,
        account=request.account,
        gres=f"gpu:{request.gpus}" if request.gpus else None,
        cpus_per_task=max(first.threads, 1),
        mem=f"{math.ceil(gigabytes * 1024)}M",
        time=request.time,
        signal_delay_s=WARNING_SECONDS,
        array_parallelism=jobs or len(needs),
        additional_parameters={"requeue": True},
    )
    try:
        return executor.map_array(Job(), [config.given for config in needs])
    except submitit.core.utils.FailedJobError as error:
        raise UserError(f"SLURM refused the jobs: {error}") from error


def _unfiltered() -> dict[str, str]:
    return {n: v for n, v in os.environ.items() if not n.startswith(("SQUEUE_", "SCANCEL_"))}


def _queued(number: str) -> bool:
    """Ask squeue, because sacct, which submitit asks, needs a cluster that keeps accounts."""
    # A hidden partition, or a user's own filters, would make queued jobs look finished.
    command = ["squeue", "--me", "--all", "--noheader", "--format=%F"]
    answer = subprocess.run(command, capture_output=True, text=True, env=_unfiltered(), check=False)
    return answer.returncode != 0 or number in answer.stdout.split()  # no answer is no news
