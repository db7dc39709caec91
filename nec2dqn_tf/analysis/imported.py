"""Other people's curves: CSV files of name, seed, frames and score, as spreadsheets save them."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from nec2dqn_tf.analysis.curves import Curve, game_of, thinned
from nec2dqn_tf.analysis.human import REFERENCE_SCORES
from nec2dqn_tf.errors import UserError

COLUMNS = ("name", "seed", "frames", "score")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "-")
_SUMS = ("total", "totals", "grand total", "sum")

Row = tuple[int, dict[str, str]]  # a line number and its cells


def curves(paths: list[Path], our_games: dict[str, int]) -> list[Curve]:
    """Read files into curves. `our_games` gives the frames per step of each game that has runs."""
    found: dict[tuple[str, str], Curve] = {}
    for path in paths:
        table = read(path)
        if table is None:
            print(f"Skipped {path}: it has no header of {', '.join(COLUMNS)}")
            continue
        if (table["game"] == "").any() and len(our_games) > 1:
            raise UserError(
                f"{path}: add a game column, as there are runs of {', '.join(our_games)}"
            )
        spellings = {game.lower(): game for game in (*REFERENCE_SCORES, *our_games)}
        spellings[""] = next(iter(our_games), "")
        table["game"] = [spellings.get(game_of(g).lower(), game_of(g)) for g in table["game"]]
        for key, rows in table.groupby(["name", "game", "seed"], sort=False):
            name, game, seed = map(str, key)
            curve = found.setdefault((name, game), Curve(name, game, {}))
            if seed in curve.seeds:
                raise UserError(f"{path}: seed {seed} of {name!r} is in another file too")
            points = thinned(rows.groupby("frames", as_index=False)[["score"]].mean())
            per_step = our_games.get(game, 4 if game in ("", *REFERENCE_SCORES) else 1)
            curve.seeds[seed] = points.assign(steps=points["frames"] / per_step, hours=np.nan)
    return list(found.values())


def read(path: Path) -> pd.DataFrame | None:
    """Return a file's name, seed, game, frames and score, or None if it is about something else."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = {mark: list(csv.reader(io.StringIO(text), delimiter=mark)) for mark in ",;\t"}
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f"{path} cannot be read; save it as CSV UTF-8 ({error})") from error
    headers = [
        (len({cell.strip().lower() for cell in cells} & {*COLUMNS}), -line, mark)
        for mark, lines in tables.items()
        for line, cells in enumerate(lines)
    ]
    matched, line, mark = max(headers, default=(0, 0, ","))
    if matched < 2:
        return None
    rows = _rows(path, tables[mark], -line)
    frames, scores = _numbers(path, rows, mark)
    return pd.DataFrame(
        {
            "name": [cells["name"] for _, cells in rows],
            "seed": [re.sub(r"^(\d+)[.,]0+$", r"\1", cells["seed"]) for _, cells in rows],
            "game": [cells.get("game", cells.get("env", "")) for _, cells in rows],
            "frames": frames,
            "score": scores,
        }
    )


def _rows(path: Path, lines: list[list[str]], start: int) -> list[Row]:
    header = [cell.strip().lower() for cell in lines[start]]
    for column in COLUMNS:
        if header.count(column) != 1:
            raise UserError(
                f"{path}, line {start + 1}: the header needs one column called {column}"
            )
    rows = []
    for line, raw in enumerate(lines[start + 1 :], start + 2):
        values = [" ".join(cell.split()) for cell in raw]
        if not any(values) or [value.lower() for value in values] == header:
            continue
        if values[0].lower().rstrip(":") in _SUMS:
            raise UserError(f"{path}, line {line}: remove this row of totals, or rename its curve")
        if any(values[len(header) :]):
            raise UserError(f"{path}, line {line}: there are more cells than the header has")
        cells = dict(zip(header, values + [""] * len(header), strict=False))
        for column in ("name", "seed", "frames"):
            if not cells[column]:
                raise UserError(f"{path}, line {line}: the {column} is missing")
        if cells["score"].lower() not in _NO_VALUE:
            rows.append((line, cells))
    if not rows:
        raise UserError(f"{path} has no scores below its header")
    return rows


def _numbers(path: Path, rows: list[Row], delimiter: str) -> np.ndarray:
    """Return frames and scores, read with whichever decimal mark suits the whole file."""
    texts = np.array([[cells["frames"], cells["score"]] for _, cells in rows], object).T
    commas = delimiter != "," or any("," in text for text in texts.flat)
    readings = []
    for decimal in ".," if commas else ".":
        numbers = np.array([[_number(text, decimal) for text in column] for column in texts])
        numbers[0, (numbers[0] < 0) | (numbers[0] % 1 > 0)] = np.nan  # frames are counted
        readings.append(numbers)
    best, *others = sorted(readings, key=lambda numbers: np.isnan(numbers).sum())

    faults, problem = np.isnan(best), "is not a number like the others in the file"
    if not faults.any() and others and not np.isnan(others[0]).any():
        faults, problem = best != others[0], "could hold a decimal mark or a thousands separator"
    if faults.any():
        row, column = np.argwhere(faults.T)[0]
        raise UserError(
            f"{path}, line {rows[row][0]}: the {COLUMNS[2 + column]} {texts[column, row]!r} "
            f"{problem}; write whole frames, and no thousands separators"
        )
    return best


def _number(text: str, decimal: str) -> float:
    group = r"[,\s'’]" if decimal == "." else r"[.\s'’]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    text = text.replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(rf"[+-]?(?=[{decimal}]?\d){whole}([{decimal}]\d*)?([eE][+-]?\d\d?)?", text):
        return np.nan
    return float(re.sub(group, "", text).replace(decimal, "."))
