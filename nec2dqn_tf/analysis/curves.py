"""A curve: the seeds of one method on one game."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nec2dqn_tf.analysis.words import phrase

MOST_POINTS = 200  # single episodes are averaged down to this many


def thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Average many rows over equal spans of frames, dating each mean at its last row."""
    if len(rows) <= MOST_POINTS:
        return rows
    spans = rows.groupby(np.ceil(rows["frames"] * MOST_POINTS / rows["frames"].max()))
    times = [column for column in ("step", "frames", "seconds") if column in rows]
    table = spans.mean()
    table[times] = spans[times].last()
    return table.reset_index(drop=True)


@dataclass(eq=False)
class Curve:
    """Each seed's table has the columns steps, frames, hours and score, in order of frames."""

    name: str
    game: str
    settings: dict[str, Any]  # all that the seeds share but the game; empty for other people's
    heading: str = ""  # its label is this, and then the phrases
    phrases: list[str] = field(default_factory=list)
    thresholds: tuple[float, ...] = ()
    folders: dict[str, Path] = field(default_factory=dict)  # by seed, whether or not it has scores
    seeds: dict[str, pd.DataFrame] = field(default_factory=dict)
    sticky: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on runs that are left out or cut short

    @property
    def label(self) -> str:
        return ", ".join([self.heading or self.name, *self.phrases])

    @property
    def reach(self) -> float:
        """The frames that every seed has reached."""
        return min(table["frames"].iloc[-1] for table in self.seeds.values())

    @property
    def start(self) -> float:
        """The frames from which every seed has scores."""
        return max(table["frames"].iloc[0] for table in self.seeds.values())

    def aligned(self, x: str) -> tuple[np.ndarray, np.ndarray]:
        """Return points on an axis and the (seeds, points) scores, where every seed has some."""
        tables = list(self.seeds.values())
        first, last = max(t[x].iloc[0] for t in tables), min(t[x].iloc[-1] for t in tables)
        grid = np.unique(np.concatenate([table[x] for table in tables]))
        grid = grid[(grid >= first) & (grid <= last)]
        if len(grid) > 2 * (most := max(map(len, tables))):  # the seeds were scored at other times
            grid = np.linspace(first, last, most)
        return grid, np.array([np.interp(grid, t[x], t["score"]) for t in tables])

    def scores_at(self, frames: float) -> np.ndarray:
        """Return each seed's score at some frames between `start` and `reach`."""
        return np.array([np.interp(frames, t["frames"], t["score"]) for t in self.seeds.values()])

    def note_short_seeds(self, tolerance: float = 0.0) -> None:
        """Leave out seeds that end before the others begin, and name those that end the curve."""
        ends = {seed: table["frames"].iloc[-1] for seed, table in self.seeds.items()}
        start, longest = self.start, max(ends.values())
        for seed, end in ends.items():
            if end < start:
                del self.seeds[seed]
                self.notes.append(
                    f"seed {seed} is left out: it ends before the others' first score"
                )
        for seed in self.seeds:
            if ends[seed] < longest * (1 - tolerance):
                self.notes.append(
                    f"seed {seed} ends at {ends[seed]:,.0f} of {longest:,.0f} frames"
                    + (", so the curve does too" if ends[seed] == self.reach else "")
                )


def tell_apart(curves: list[Curve]) -> None:
    """Where different methods share a label, add to it the settings in which they differ."""
    by_label = defaultdict(list)
    for curve in curves:
        by_label[curve.label].append(curve)
    for same in by_label.values():
        ours = [curve.settings for curve in same if curve.settings]
        keys = _distinguishing(ours)
        for curve in same:
            if ours and not curve.settings:
                curve.name += " (imported)"
            elif differing := {k: v for k in keys if (v := curve.settings.get(k)) is not None}:
                curve.name += f" ({', '.join(f'{k}={v}' for k, v in differing.items())})"
                curve.phrases += [phrase(key, value) for key, value in differing.items()]


def _distinguishing(methods: list[dict[str, Any]]) -> list[str]:
    """Return the settings that tell methods apart. Each must separate two that the last did not."""
    keys: list[str] = []

    def kinds(names: list[str]) -> int:
        return len({json.dumps([method.get(name) for name in names]) for method in methods})

    for name in dict.fromkeys(["agent", "preset", *(name for each in methods for name in each)]):
        if kinds([*keys, name]) > kinds(keys):
            keys.append(name)
    return keys
