"""Reading run folders, finished or not, and gathering them into curves."""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from nec2dqn_tf.agents.catalogue import AGENTS
from nec2dqn_tf.analysis import games
from nec2dqn_tf.analysis.curves import Curve, thinned
from nec2dqn_tf.analysis.words import phrase
from nec2dqn_tf.config import RESUMABLE, Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs import format
from nec2dqn_tf.studies.study import Study

_SCORES = (format.EVALUATIONS, format.EPISODES)  # either makes a run worth drawing
_FITTED = ("channels", "kernels", "strides")  # which a small grid changes by itself


def find(root: Path) -> list[Path]:
    """Return the run folders under a folder."""
    if not root.is_dir():
        raise UserError(f"there is no folder {root}")
    folders = {log.parent for name in _SCORES for log in root.rglob(name)}
    return sorted(f for f in folders if (f / format.CONFIG).exists() or format.checkpoints(f))


def read_log(path: Path, columns: tuple[str, ...] | None = None) -> pd.DataFrame:
    """Read a log up to its last whole line, since a run may be writing the next."""
    text = path.read_bytes() if path.exists() else ",".join(format.SCORE_COLUMNS).encode() + b"\n"
    try:
        rows = pd.read_csv(io.BytesIO(text[: text.rfind(b"\n") + 1]), usecols=columns, dtype=float)
        rows = rows.dropna(how="all")
        if rows[list(format.SCORE_COLUMNS)].isna().any(axis=None):
            raise ValueError("a step or a score is missing")
    except (ValueError, KeyError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
    return rows


def evaluations(root: Path) -> pd.DataFrame:
    """Return every evaluation episode under a folder, with the settings of its run."""
    if not (folders := find(root)):
        raise UserError(f"{root} holds no runs")
    logs = [read_log(folder / format.EVALUATIONS, format.SCORE_COLUMNS) for folder in folders]
    settings = []
    for folder in folders:
        record = format.any_record(folder)
        row = format.settings_of(record) | record.get("constants", {}) | {"folder": str(folder)}
        row["env_kwargs"] = json.dumps(row["env_kwargs"])  # so that every column can be grouped by
        settings.append({n: tuple(v) if isinstance(v, list) else v for n, v in row.items()})
    repeated = pd.DataFrame(settings).loc[[i for i, log in enumerate(logs) for _ in log.index]]
    scores = pd.concat(logs, ignore_index=True).astype({"step": int, "frames": int})
    return pd.concat([repeated.reset_index(drop=True), scores], axis=1)


def curves(folders: list[Path], study: Study | None, skipped: list[str]) -> list[Curve]:
    """Gather runs into curves, as yet without scores. A curve's runs differ only in the seed."""
    found: dict[str, Curve] = {}
    for folder in folders:
        try:
            record = format.any_record(folder)
            own_name, curve = _identify(folder, record, study)
        except (UserError, TypeError, AttributeError) as error:
            skipped.append(f"{folder}: {error}")
            continue
        curve = found.setdefault(json.dumps([own_name, curve.game, curve.settings]), curve)
        twins = [curve.folders.get(seed := str(record["seed"]), folder), folder]
        twins.sort(key=_logged, reverse=True)
        curve.folders[seed] = twins[0]
        if twins[0] != twins[1]:
            curve.notes.append(f"{twins[1]} is left out: it is the same run as {twins[0]}")
    return list(found.values())


def read_scores(curve: Curve, scores: str) -> None:
    """Give a curve its seeds' evaluations, or their training episodes."""
    training = scores == "training"
    for seed, folder in curve.folders.items():
        try:
            table = _means(folder / (format.EPISODES if training else format.EVALUATIONS))
            curve.sticky[seed] = _means(folder / format.STICKY)
        except UserError as error:
            curve.notes.append(f"seed {seed} is left out: {error}")
            continue
        if table.empty:
            curve.notes.append(f"seed {seed} is left out: it has no {scores} score yet")
            continue
        table = thinned(table) if training else table
        curve.seeds[seed] = table.assign(steps=table["step"], hours=table["seconds"] / 3600)
    if curve.seeds:
        curve.note_short_seeds(0.05 if training else 0.0)  # episodes end when they end


def _logged(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in _SCORES if (folder / name).exists())


def _means(path: Path) -> pd.DataFrame:
    rows = read_log(path, format.SCORE_COLUMNS)
    return rows if rows.empty else rows.groupby("step", as_index=False).mean()


def _identify(folder: Path, record: dict[str, Any], study: Study | None) -> tuple[str, Curve]:
    """Return the name that a person chose for a run, if one did, and a curve for it."""
    everything = format.settings_of(record) | record.get("constants", {})
    ignored = (*RESUMABLE, "seed", "env")
    settings = {n: v for n, v in sorted(everything.items()) if n not in ignored and v is not None}
    name, agent = str(record["name"]), settings["agent"]
    heading = AGENTS[agent].label if agent in AGENTS else record.get("label", agent)

    in_study = study and folder.parent.parent.resolve() == study.path.parent.resolve()
    short = folder.parent.name.partition(",")[0]
    if study and in_study and short in study.methods:
        method, name = study.methods[short], folder.parent.name
        own_name, heading, shown = short, method.label or short, _named_in(name)
    elif name.split(",")[0] == agent and all("=" in part for part in name.split(",")[1:]):
        own_name, shown = "", _unusual(settings, _named_in(name))
    else:
        own_name, heading, shown = name, name, []
    game, thresholds = games.game_of(record["env"]), games.thresholds_of(record)
    if game not in games.atari_games().values() and (given := settings.pop("env_kwargs", None)):
        game = f"{game} ({phrase('env_kwargs', given)})"  # its arguments may make it another task
    phrases = [phrase(key, settings[key]) for key in shown if key in settings]
    return own_name, Curve(name, game, settings, heading, phrases, thresholds)


def _named_in(name: str) -> list[str]:
    return [part.partition("=")[0] for part in name.split(",")[1:]]


def _unusual(settings: dict[str, Any], named: list[str]) -> list[str]:
    """Return the settings that differ from today's defaults, which an old name may not list."""
    if settings["agent"] in AGENTS:  # another would have to be imported
        with suppress(UserError):
            usual = Config(agent=settings["agent"], preset=settings["preset"]).settings()
            usual = json.loads(json.dumps(usual)) | {"preset": Config.preset}
            differing = [n for n in usual if settings.get(n) not in (None, usual[n])]
            differing = [n for n in differing if n in named or usual[n] is not None]
            return [name for name in differing if name in named or name not in _FITTED]
    return named
