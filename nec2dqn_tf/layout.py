"""The files of a run folder, as both training and plotting know them."""

import json
from pathlib import Path
from typing import Any

from nec2dqn_tf.config import SETTINGS, Config
from nec2dqn_tf.errors import UserError

FORMAT = 1

CONFIG = "config.json"
CHECKPOINT = "checkpoint.npz"
EPISODES = "episodes.csv"
EVALUATIONS = "evaluations.csv"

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
COLUMNS = {EPISODES: SCORE_COLUMNS + DIAGNOSTICS, EVALUATIONS: SCORE_COLUMNS}


def read_record(folder: Path) -> dict[str, Any]:
    """Return a run's config.json."""
    path = folder / CONFIG
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{folder} is not a run folder: it has no {CONFIG}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: {error!r}") from error
    if newer:
        raise UserError(f"{path} has format {record['format']}; upgrade nec2dqn-tf to read it")
    return dict(record)


def config_of(record: dict[str, Any]) -> Config:
    """Return the settings in a config.json. This imports a user's agent, if it names one."""
    return Config(**{name: record.get(name) for name in SETTINGS})
