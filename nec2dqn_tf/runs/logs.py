"""A run's CSV logs: adding rows, adding a column, and going back to a checkpoint."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nec2dqn_tf import checkpoint
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs.format import SCORE_COLUMNS

_EXACT = (*SCORE_COLUMNS, "dictionary_size")  # the rest get five digits


class Log:
    """One file, which is written when it begins or gets its first row."""

    def __init__(self, path: Path, columns: Sequence[str] = SCORE_COLUMNS) -> None:
        self.path, self.columns = path, list(columns)
        self.rows = self.last_step = 0

    def begin(self) -> None:
        """Write the header, and nothing else."""
        self.write([",".join(self.columns)])

    def append(self, rows: Sequence[Mapping[str, float]]) -> None:
        """Add rows in one write. A figure that a row lacks is left empty."""
        if not self.path.exists():
            self.begin()
        if new := [name for name in rows[0] if name not in self.columns]:
            header, *lines = self._lines()
            self.write([",".join([header, *new]), *(line + "," * len(new) for line in lines)])
        lines = [",".join(_cell(name, row.get(name)) for name in self.columns) for row in rows]
        with self.path.open("ab") as file:
            file.write("".join(line + "\n" for line in lines).encode())
        self.rows, self.last_step = self.rows + len(rows), int(rows[-1]["step"])

    def mark(self) -> State:
        """Get the rows so far onto the disk, and return how far they reach."""
        if self.rows:
            with self.path.open("ab") as file:
                os.fsync(file.fileno())
        return {"rows": self.rows, "last_step": self.last_step}

    def up_to(self, mark: State) -> list[str]:
        """Return the lines that were there at a mark, whatever their endings have become."""
        lines = self._lines() if self.path.exists() else [",".join(self.columns)]
        if "bytes" in mark:  # format 1
            text = "".join(line + "\n" for line in lines)
            kept = text[: mark["bytes"]].splitlines()
            whole = text[mark["bytes"] - 1 : mark["bytes"]] == "\n"
        else:
            kept = lines[: mark["rows"] + 1]
            whole = len(kept) == mark["rows"] + 1
            whole = whole and (not mark["rows"] or kept[-1].startswith(f"{mark['last_step']},"))
        ours = whole and kept[0].startswith(",".join(SCORE_COLUMNS))
        if not (ours and kept[-1].count(",") == kept[0].count(",")):
            raise UserError(f"{self.path} was changed or cut short; put the original back")
        return kept

    def write(self, lines: list[str]) -> None:
        """Make these lines the whole log."""
        with checkpoint.replacing(self.path) as file:
            file.write("".join(line + "\n" for line in lines).encode())
        self.columns, self.rows = lines[0].split(","), len(lines) - 1
        self.last_step = int(lines[-1].partition(",")[0]) if self.rows else 0

    def _lines(self) -> list[str]:
        return self.path.read_text(encoding="utf-8-sig", errors="replace").splitlines()


def check_name(name: str) -> None:
    """Refuse a diagnostic that could not be a column of its own."""
    if name in SCORE_COLUMNS or not re.fullmatch(r"\w[\w ./-]*", name):
        raise UserError(
            f"a diagnostic cannot be called {name!r}: use letters, digits and underscores, "
            f"and none of {', '.join(SCORE_COLUMNS)}"
        )


def _cell(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:.{12 if name in _EXACT else 5}g}"
