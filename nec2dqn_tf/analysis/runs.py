"""Reading run folders, finished or not."""

import io
import json
from pathlib import Path

import pandas as pd

from nec2dqn_tf import layout
from nec2dqn_tf.analysis.curves import Curve, game_of, thinned
from nec2dqn_tf.config import RESUMABLE, SETTINGS
from nec2dqn_tf.errors import UserError


def find(root: Path) -> list[Path]:
    """Return the run folders under a folder."""
    logs = sorted(root.rglob(layout.EPISODES))
    return [log.parent for log in logs if (log.parent / layout.CONFIG).exists()]


def read_log(path: Path, columns: tuple[str, ...] | None = None) -> pd.DataFrame:
    """Read a log up to its last whole line, since a run may be writing the next."""
    text = path.read_bytes()
    try:
        return pd.read_csv(io.BytesIO(text[: text.rfind(b"\n") + 1]), usecols=columns, dtype=float)
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error


def curves(folders: list[Path], scores: str) -> list[Curve]:
    """Gather runs into curves. Only runs that differ in nothing but the seed are put together."""
    found: dict[str, Curve] = {}
    places: dict[tuple[str, str], Path] = {}
    for folder in folders:
        record = layout.read_record(folder)
        log = layout.EVALUATIONS if scores == "test" else layout.EPISODES
        rows = read_log(folder / log, layout.SCORE_COLUMNS)
        if rows.empty:
            continue
        table = rows.groupby("step", as_index=False).mean()
        table = table if scores == "test" else thinned(table)
        table = table.assign(steps=table["step"], hours=table["seconds"] / 3600)

        settings = {n: record.get(n) for n in SETTINGS if n not in (*RESUMABLE, "seed")}
        name, seed = str(record.get("name")), str(record.get("seed"))
        key = json.dumps([name, settings])
        if (first := places.setdefault((key, seed), folder)) != folder:
            raise UserError(f"{first} and {folder} are the same run; one seed must count once")
        curve = found.setdefault(key, Curve(name, game_of(str(settings["env"])), settings))
        curve.seeds[seed] = table
    return list(found.values())
