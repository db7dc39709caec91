"""The summary, the comparisons and the human-normalised scores."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nec2dqn_tf.analysis import human, statistics
from nec2dqn_tf.analysis.curves import Curve


def summary(curves: list[Curve], thresholds: Sequence[float]) -> pd.DataFrame:
    """One row per curve. Scores are taken no later than the frames that all its seeds reached."""
    rows = []
    for curve in curves:
        final = curve.scores_at(curve.reach)
        means = curve.aligned("frames")[1].mean(axis=0)
        row: dict[str, Any] = {
            "name": curve.name,
            "game": curve.game,
            "seeds": len(final),
            "frames": curve.reach,
            "final_score": final.mean(),
            **_bounds("final", statistics.interval(final)),
            "final_iqm": float(statistics.interquartile_mean(final)),
            **_bounds("iqm", statistics.interval(final, statistics.interquartile_mean)),
            "best_score": np.nanmax([*means, final.mean()]),
            "human_normalised": human.normalised(curve.game, final.mean()),
        }
        for threshold, unit in itertools.product(thresholds, ("frames", "hours")):
            row[f"{unit}_to_{threshold:g}"] = _time_to(curve, threshold, unit)
        rows.append(row)
    return pd.DataFrame(rows)


def comparisons(curves: list[Curve]) -> pd.DataFrame:
    """One row per pair of curves on a game, at the last frames that both reached."""
    rows = []
    for first, second in itertools.combinations(curves, 2):
        frames = min(first.reach, second.reach)
        begun = all(
            t["frames"].iloc[0] <= frames for c in (first, second) for t in c.seeds.values()
        )
        if first.game == second.game and begun:
            chance = statistics.probability_of_improvement(
                first.scores_at(frames), second.scores_at(frames)
            )
            seeds = (len(first.seeds), len(second.seeds))
            rows.append((first.game, first.name, second.name, frames, *seeds, chance))
    columns = "game first second frames first_seeds second_seeds probability_first_is_better"
    return pd.DataFrame(rows, columns=columns.split())


def across_games(curves: list[Curve]) -> pd.DataFrame:
    """One row per method: the mean and median of its final human-normalised scores, in per cent."""
    methods: dict[str, list[float]] = {}
    for curve in curves:
        score = human.normalised(curve.game, curve.scores_at(curve.reach).mean())
        if score is not None:
            label, parts = curve.name_parts()
            methods.setdefault(", ".join([label, *parts]), []).append(score)
    rows = [(name, len(x), np.mean(x), np.median(x)) for name, x in methods.items()]
    return pd.DataFrame(rows, columns=["name", "games", "mean", "median"])


def write(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which no name can be taken for a formula by a spreadsheet."""
    safe = table.map(
        lambda x: "'" + x if isinstance(x, str) and x.lstrip().startswith(tuple("=+-@")) else x
    )
    safe.round(4).to_csv(path, index=False, float_format="%.12g")


def _bounds(prefix: str, interval: tuple[np.ndarray, np.ndarray]) -> dict[str, float]:
    return {f"{prefix}_low": float(interval[0]), f"{prefix}_high": float(interval[1])}


def _time_to(curve: Curve, threshold: float, unit: str) -> float:
    """The median over seeds of the first point at or above a score. A miss counts as longest."""
    reached = [table[unit][table["score"] >= threshold] for table in curve.seeds.values()]
    median = float(np.median([points.iloc[0] if len(points) else np.inf for points in reached]))
    return median if np.isfinite(median) else np.nan
