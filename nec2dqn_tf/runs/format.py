"""The files of a run folder, as both training and plotting know them."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nec2dqn_tf import checkpoint
from nec2dqn_tf.checkpoint import Saved
from nec2dqn_tf.config import NOT_SETTINGS, Config
from nec2dqn_tf.errors import Damaged, UserError
from nec2dqn_tf.naming import refuse_untrusted
from nec2dqn_tf.runs import migrations

FORMAT = 2

CONFIG = "config.json"
CHECKPOINT = "checkpoint.npz"
PREVIOUS = "checkpoint.previous.npz"
DAMAGED = "checkpoint.damaged.npz"
BEST = "best.npz"
EPISODES = "episodes.csv"
EVALUATIONS = "evaluations.csv"
STICKY = "sticky_evaluations.csv"
LOGS = (EPISODES, EVALUATIONS, STICKY)

SCORE_COLUMNS = ("step", "frames", "seconds", "score")
DIAGNOSTICS = (
    "epsilon",
    "lambda",
    "student_loss",
    "teacher_loss",
    "student_q",
    "teacher_q",
    "dictionary_size",
    "neighbour_distance",
    "bonus",
    "predictor_loss",
)


def read_record(folder: Path) -> dict[str, Any]:
    """Return a run's config.json, with what the run really did for settings that came later."""
    path = folder / CONFIG
    try:
        record = json.loads(path.read_bytes())
        _refuse_newer(path, record["format"])
        return migrations.upgraded_record(record)
    except FileNotFoundError, NotADirectoryError:
        raise UserError(f"{folder} is not a run folder: it has no {CONFIG}") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is damaged: {error!r}") from error


def saved_record(folder: Path) -> dict[str, Any] | None:
    """Return the copy of the settings in a run's checkpoint, if there is one that can be read."""
    for path in checkpoints(folder):
        try:
            with open_checkpoint(path) as state:
                return migrations.upgraded_record(json.loads(state["record"]))
        except UserError:
            continue
    return None


def any_record(folder: Path) -> dict[str, Any]:
    """Return config.json or, if that has gone, the checkpoint's copy."""
    return (not (folder / CONFIG).exists() and saved_record(folder)) or read_record(folder)


def settings_of(record: dict[str, Any]) -> dict[str, Any]:
    """Return a record's settings, without what it says of the machine and the environment."""
    return {name: value for name, value in record.items() if name not in NOT_SETTINGS}


def config_of(record: dict[str, Any], trust: bool) -> Config:
    """Return the settings in a record. Importing an agent of a user's own takes `trust`."""
    refuse_untrusted(record["agent"], trust)
    return Config(**settings_of(record))


def checkpoints(folder: Path) -> list[Path]:
    """Return a run's checkpoints, the latest first."""
    return [folder / name for name in (CHECKPOINT, PREVIOUS) if (folder / name).exists()]


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Saved]:
    """Open a checkpoint of any format, as one of today's."""
    with checkpoint.opened(path) as state:
        with checkpoint.reading(path):
            written_as = int(state["format"])
        _refuse_newer(path, written_as)
        if written_as == 1:
            with checkpoint.reading(path):
                migrations.upgrade_checkpoint(state.outline)
        yield state


def _refuse_newer(path: Path, written_as: int) -> None:
    if written_as > FORMAT:
        raise UserError(f"{path} has format {written_as}; upgrade nec2dqn-tf to read it")


def best_score(folder: Path) -> float:
    """Return the evaluation score of the best agent that a run has kept."""
    with suppress(FileNotFoundError, Damaged), open_checkpoint(folder / BEST) as state:
        return float(state["score"])
    return -math.inf


def agent_file(folder: Path, best: bool = False) -> Path:
    """Return the file that holds a run's last agent, or the one with the best evaluation."""
    last = folder / CHECKPOINT
    if not last.exists():
        mend = "; `nec2dqn resume` goes on from the one before" if checkpoints(folder) else ""
        raise UserError(f"{folder} has no {CHECKPOINT}, so it holds no agent{mend}")
    if not best:
        return last
    with open_checkpoint(last) as state:
        closing = state["closing"] and state["closing"]["score"]
    if not (folder / BEST).exists():
        if closing is None:
            raise UserError(f"{folder} has kept no best agent yet: that takes an evaluation")
        return last
    with open_checkpoint(folder / BEST) as state:
        return last if closing is not None and closing >= state["score"] else folder / BEST
