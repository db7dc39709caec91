"""Carrying out a plan, here or on a cluster, and drawing the result."""

from contextlib import suppress
from pathlib import Path

from nec2dqn_tf import checkpoint
from nec2dqn_tf.errors import UserError, require, require_backend
from nec2dqn_tf.runs.progress import say
from nec2dqn_tf.runs.signals import Interrupted, Signals
from nec2dqn_tf.studies import local, slurm, study
from nec2dqn_tf.studies.plan import Plan


def run(plan: Plan, jobs: int | None, cluster: slurm.Request | None = None) -> Path:
    """Do the runs and draw the figures. If any run failed, say so once the rest have finished."""
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs must be at least 1, got {jobs}")
    require_backend()
    if any(config.tensorboard for config in plan.needs):
        require("tensorboard", extra="tensorboard")
    if plan.study:
        _copy(plan.study.path, plan.out / study.FILE)

    with Signals(patient=True) as signals:
        if cluster is None:
            failures = local.run(plan.needs, jobs, signals)
        else:
            failures = slurm.run(plan.needs, jobs, cluster, signals)
    if signals:
        with suppress(OSError):
            say("Stopped. The same command finishes what is left.")
        raise Interrupted(signals[0])
    count = f"{len(plan.needs) - len(failures)} of {len(plan.needs)} runs finished."
    if len(failures) < len(plan.needs):
        from nec2dqn_tf.analysis.report import report

        report(plan.out)
    if failures:
        reasons = (f"FAILED {config.folder}: {reason}" for config, reason in failures.items())
        raise UserError("\n".join([count, *reasons]))
    say(count)
    return plan.out


def _copy(source: Path, copy: Path) -> None:
    """Put the study file beside its runs, where plotting finds its labels and figures."""
    text = source.read_bytes()
    if not (copy.exists() and copy.read_bytes() == text):
        copy.parent.mkdir(parents=True, exist_ok=True)
        with checkpoint.replacing(copy, keep_as=copy.with_suffix(".previous.toml")) as file:
            file.write(text)
