"""Many runs from one command, each in a process of its own."""

import itertools
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib

from nec2dqn_tf import environments, flags, memory, slurm
from nec2dqn_tf.analysis.report import report
from nec2dqn_tf.config import Config, flag
from nec2dqn_tf.errors import UserError, require, require_backend
from nec2dqn_tf.progress import say
from nec2dqn_tf.stopping import Interrupted, signals_noted

# Seeds vary slowest, so that an unfinished sweep already compares every agent.
LISTS = ("seed", "env", "replay_size", "agent")
LOG = "train.log"


def plan(settings: Mapping[str, Any], lists: Mapping[str, Sequence[Any] | None]) -> list[Config]:
    """Return every combination of the lists. A setting goes to the agents that it applies to."""
    for name in LISTS:
        if lists.get(name) and name in settings:
            raise UserError(f"give {flag(name)} or {flag(name)}s, not both")
    choices = [dict.fromkeys(lists.get(name) or [settings.get(name)]) for name in LISTS]
    configs = []
    for chosen in itertools.product(*choices):
        # Single-threaded runs side by side do more in total than one run on many threads.
        wanted = {"threads": 1, **settings, **dict(zip(LISTS, chosen, strict=True))}
        bare = Config(**{name: wanted.get(name) for name in ("agent", "preset", "optimizer")})
        configs.append(Config(**{n: value for n, value in wanted.items() if bare.applies(n)}))
    for name in settings:
        if not any(config.applies(name) for config in configs):
            raise UserError(f"{flag(name)} applies to none of these agents")
    if len({config.folder for config in configs}) < len(configs):
        raise UserError("--name would put different runs in one folder; use --out to name a sweep")
    return configs


def run(configs: list[Config], jobs: int | None, cluster: slurm.Request | None) -> int:
    """Do the runs, draw the figures, and return the exit status: 1 if any run failed."""
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs must be at least 1, got {jobs}")
    require_backend()
    if configs[0].tensorboard:
        require("tensorboard", extra="tensorboard")
    needs = {}
    for config in configs:  # a bad environment shows itself now, not when its turn comes
        with closing(environments.make(config)) as world:
            needs[config] = memory.needed(config, world)

    with signals_noted() as signals:
        if cluster is None:
            failures = _run_here(needs, jobs, signals)
        else:
            failures = slurm.run(needs, jobs, cluster, signals)
    if signals:
        say("Stopped. The same command finishes what is left.")
        raise Interrupted(signals[0])
    for config, reason in failures.items():
        say(f"FAILED {config.folder}: {reason}")
    say(f"{len(configs) - len(failures)} of {len(configs)} runs finished.")
    if len(failures) < len(configs):
        tested = configs[0].eval_episodes and configs[0].eval_every <= configs[0].steps
        report(Path(configs[0].out), scores="test" if tested else "training")
    return 1 if failures else 0


def _run_here(
    needs: dict[Config, float], jobs: int | None, signals: list[int]
) -> dict[Config, str]:
    waiting = list(needs)
    running: dict[Config, subprocess.Popen[bytes]] = {}
    failures: dict[Config, str] = {}
    jobs = jobs or max(1, joblib.cpu_count() // (waiting[0].threads or joblib.cpu_count()))
    room = memory.available()
    try:
        while (waiting or running) and not signals:
            for config, process in list(running.items()):
                if process.poll() is not None:
                    del running[config]
                    say(f"{'Failed' if process.returncode else 'Finished'}: {config.folder}")
                    if process.returncode:
                        said = (config.folder / LOG).read_text(errors="replace").splitlines()
                        failures[config] = f"status {process.returncode}; {''.join(said[-1:])}"
            fits = waiting and sum(needs[c] for c in (*running, waiting[0])) <= room
            if waiting and (not running or (fits and len(running) < jobs)):
                config = waiting.pop(0)
                try:
                    running[config] = _start(config)
                except OSError as error:
                    failures[config] = str(error)
            else:
                time.sleep(0.2)
    finally:
        for process in running.values():
            process.terminate()  # each saves before it exits
        for process in running.values():
            process.wait()
    return failures


def _start(config: Config) -> subprocess.Popen[bytes]:
    config.folder.mkdir(parents=True, exist_ok=True)
    say(f"Started: {config.folder} (progress in {LOG})")
    command = [sys.executable, "-m", "nec2dqn_tf", "train", *flags.spell(config)]
    with (config.folder / LOG).open("ab") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
