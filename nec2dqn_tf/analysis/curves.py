"""A curve: the seeds of one method on one game."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nec2dqn_tf.catalogue import AGENTS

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


def game_of(env: str) -> str:
    """Return Pong for ALE/Pong-v5 or PongNoFrameskip-v4, and any other id as it is."""
    match = re.fullmatch(r"(?:ale_py:)?(?:ALE/(\w+)-v5|(\w+)NoFrameskip-v\d)", env)
    return (match[1] or match[2]) if match else env


@dataclass(eq=False)
class Curve:
    """Each seed's table has the columns steps, frames, hours and score, in order of frames."""

    name: str
    game: str
    settings: dict[str, Any]  # all that the seeds share; empty for other people's curves
    seeds: dict[str, pd.DataFrame] = field(default_factory=dict)

    def aligned(self, x: str) -> tuple[np.ndarray, np.ndarray]:
        """Return points on an axis and the (seeds, points) scores, NaN where a seed has none."""
        tables = list(self.seeds.values())
        grid = np.unique(np.concatenate([table[x] for table in tables]))
        if len(grid) > (most := 2 * max(map(len, tables))):  # the seeds were scored at other times
            ends = [table[x].iloc[end] for table in tables for end in (0, -1)]
            grid = np.union1d(np.linspace(grid[0], grid[-1], most // 2), ends)
        return grid, np.array([np.interp(grid, t[x], t["score"], np.nan, np.nan) for t in tables])

    @property
    def reach(self) -> float:
        """The frames that every seed has reached."""
        return min(table["frames"].iloc[-1] for table in self.seeds.values())

    def scores_at(self, frames: float) -> np.ndarray:
        """Return each seed's score at some frames, or its nearest if it has none so early."""
        return np.array([np.interp(frames, t["frames"], t["score"]) for t in self.seeds.values()])

    def name_parts(self) -> tuple[str, list[str]]:
        """Split a default name into the agent's label and its settings. Any other is kept whole."""
        agent, *parts = self.name.split(",")
        if agent != self.settings.get("agent") or not all("=" in part for part in parts):
            return self.name, []
        label = AGENTS[agent].label if agent in AGENTS else agent
        return label, [part for part in parts if not part.startswith("env=")]


def tell_apart(curves: list[Curve]) -> None:
    """Where curves on one game share a name, add to it the settings in which they differ."""
    for (name, game), count in Counter((c.name, c.game) for c in curves).items():
        if count > 1:
            same = [curve for curve in curves if (curve.name, curve.game) == (name, game)]
            ours = [curve.settings for curve in same if curve.settings]
            keys = [k for k in ours[0] if len({str(each.get(k)) for each in ours}) > 1]
            for curve in same:
                if not curve.settings:
                    curve.name += " (imported)"
                elif keys:
                    curve.name += f" ({', '.join(f'{k}={curve.settings.get(k)}' for k in keys)})"
