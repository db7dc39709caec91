"""Other people's curves: CSV or TSV of name, seed, frames and score, as spreadsheets save it."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd

from nec2dqn_tf.analysis import games
from nec2dqn_tf.analysis.curves import Curve, thinned
from nec2dqn_tf.errors import UserError

COLUMNS = ("name", "seed", "frames", "score")
_NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "-")
_SUMS = ("total", "totals", "grand total", "sum")

Row = tuple[int, dict[str, str]]  # a line number and its cells


def curves(paths: list[Path], ours: list[Curve], root: Path, skipped: list[str]) -> list[Curve]:
    """Read files into curves. One that cannot be used is added to `skipped`, with the reason."""
    our_games = {curve.game.lower(): curve.game for curve in ours}
    spellings = games.atari_games() | our_games
    found: dict[tuple[str, str], Curve] = {}
    for path in paths:
        try:
            table = read(path)
            if (table["game"] == "").any():
                spellings[""] = _game_meant(path, root, list(our_games.values()))
            named = map(games.game_of, table["game"])
            table["game"] = [spellings.get(game.lower().replace(" ", ""), game) for game in named]
            groups = list(table.groupby(["name", "game", "seed"], sort=False))
            for (name, game, seed), _ in groups:
                if (name, game) in found and seed in found[name, game].seeds:
                    raise UserError(f"{path}: seed {seed} of {name!r} is in another file too")
        except UserError as error:
            skipped.append(str(error))
            continue
        for (name, game, seed), rows in groups:
            thresholds = games.thresholds_of({"env": game})
            curve = found.setdefault((name, game), Curve(name, game, {}, thresholds=thresholds))
            points = thinned(rows.groupby("frames", as_index=False)[["score"]].mean())
            per_step = 4 if game in ("", *games.atari_games().values()) else 1
            curve.seeds[seed] = points.assign(steps=points["frames"] / per_step, hours=np.nan)
    for curve in found.values():
        curve.note_short_seeds(0.05)
    return list(found.values())


def _game_meant(path: Path, root: Path, our_games: list[str]) -> str:
    """Return the game of a file without that column: the one in its path, or the only one here."""
    words = re.findall(r"[a-z0-9]+", str(path.relative_to(root).with_suffix("")).lower())
    spans = {"".join(words[i : i + n]) for i in range(len(words)) for n in (1, 2, 3)}
    ours = {re.sub(r"^.*/|-v\d+$|\W", "", game).lower(): game for game in our_games}
    known = games.atari_games() | ours
    found = spans & known.keys()  # of which Ms. Pac-Man hides Pac-Man
    named = sorted(known[name] for name in found if not any(name in x for x in found - {name}))
    if len(candidates := named or our_games) > 1:
        raise UserError(f"{path}: add a game column, as it could be {' or '.join(candidates)}")
    return candidates[0] if candidates else ""


def read(path: Path) -> pd.DataFrame:
    """Return a file's name, seed, game, frames and score."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        tables = {mark: list(csv.reader(io.StringIO(text), delimiter=mark)) for mark in ",;\t"}
    except (UnicodeDecodeError, csv.Error, OSError) as error:
        raise UserError(f"{path} cannot be read; save it as CSV UTF-8 ({error})") from error
    headers = [
        (len({cell.strip().lower() for cell in cells} & {*COLUMNS}), -line, mark)
        for mark, lines in tables.items()
        for line, cells in enumerate(lines)
    ]
    matched, line, mark = max(headers, default=(0, 0, ","))
    if matched < 2:
        raise UserError(f"{path}: it has no header of {', '.join(COLUMNS)}")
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
