"""The summary, the comparisons and the human-normalised scores."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nec2dqn_tf.analysis import human, statistics
from nec2dqn_tf.analysis.curves import Curve
from nec2dqn_tf.analysis.statistics import interquartile_mean, interval

MOST_COMPARED = 60  # curves on one game, beyond which the pairs are too many to read


def summary(curves: list[Curve], thresholds: Sequence[float] | None) -> pd.DataFrame:
    """One row per curve. Scores are taken no later than the frames that all its seeds reached."""
    usual = {curve.game: curve.thresholds for curve in curves if curve.thresholds}
    rows = []
    for curve in curves:
        final = curve.scores_at(curve.reach)
        row: dict[str, Any] = {
            "name": curve.name,
            "label": curve.label,
            "game": curve.game,
            "seeds": len(final),
            "frames": curve.reach,
            "final_score": final.mean(),
            **_bounds("final", interval(lambda scores: scores.mean(axis=-1), final)),
            "final_iqm": float(interquartile_mean(final)),
            **_bounds("iqm", interval(interquartile_mean, final)),
            "best_score": curve.aligned("frames")[1].mean(axis=0).max(),
            "sticky_score": _sticky_score(curve),
            "human_normalised": human.normalised(curve.game, final.mean()),
        }
        for threshold in usual.get(curve.game, ()) if thresholds is None else thresholds:
            for unit in ("frames", "hours"):
                row[f"{unit}_to_{threshold:g}"] = _time_to(curve, threshold, unit)
        rows.append(row)
    return pd.DataFrame(rows)


def comparisons(curves: list[Curve], notes: list[str]) -> pd.DataFrame:
    """A row per pair of curves on a game, and one per pair of methods that share several games."""
    by_game: dict[str, list[Curve]] = defaultdict(list)
    for curve in curves:
        by_game[curve.game].append(curve)
    rows = []
    shared: dict[tuple[str, ...], list[Curve]] = defaultdict(list)
    for game, rivals in by_game.items():
        if len(rivals) > MOST_COMPARED:
            notes.append(f"{game} has over {MOST_COMPARED} curves to compare; choose with --runs")
            continue
        for pair in itertools.combinations(sorted(rivals, key=lambda curve: curve.name), 2):
            rows += _compared(game, [curve.name for curve in pair], pair)
            ordered = sorted(pair, key=lambda curve: curve.label)
            shared[tuple(curve.label for curve in ordered)] += ordered
    for labels, pairs in shared.items():
        if len(pairs) > 2:
            rows += _compared(f"all {len(pairs) // 2} games", labels, pairs)
    columns = "game first second frames first_seeds second_seeds probability_first_is_better"
    return pd.DataFrame(rows, columns=[*columns.split(), "probability_low", "probability_high"])


def across_games(curves: list[Curve], notes: list[str]) -> pd.DataFrame:
    """One row per method: its human-normalised scores, on the games and at the frames of all."""
    methods: dict[str, dict[str, Curve]] = defaultdict(dict)
    for curve in curves:
        if curve.game in human.REFERENCE_SCORES:
            methods[curve.label][curve.game] = curve
    played = {game for each in methods.values() for game in each}
    if len(played) < 2:
        return pd.DataFrame()
    where = "is left out of the human-normalised table"
    notes += [f"{label} {where}: it has one game" for label, m in methods.items() if len(m) < 2]
    methods = {label: each for label, each in methods.items() if len(each) > 1}
    games = sorted(game for game in played if all(game in each for each in methods.values()))
    notes += [f"{game} {where}: not every method has it" for game in sorted(played - {*games})]
    used = [each[game] for each in methods.values() for game in games]
    if len(games) < 2 or (frames := _common_frames(used)) is None:
        notes.append("There is no human-normalised table: no two games have like scores to compare")
        return pd.DataFrame()
    rows = []
    for label, each in methods.items():
        scores = [np.array(human.normalised(g, each[g].scores_at(frames))) for g in games]
        means, iqm = [seeds.mean() for seeds in scores], statistics.pooled(interquartile_mean)
        row = {"name": label, "games": len(games), "frames": frames}
        row |= {"mean": np.mean(means), "median": np.median(means), "iqm": float(iqm(*scores))}
        rows.append(row | _bounds("iqm", interval(iqm, *scores)))
    return pd.DataFrame(rows)


def write(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which no name can be taken for a formula by a spreadsheet."""
    safe = table.map(
        lambda x: "'" + x if isinstance(x, str) and x.lstrip().startswith(tuple("=+-@")) else x
    )
    safe.round(4).to_csv(path, index=False, float_format="%.12g")


def _compared(game: str, names: Sequence[str], pairs: Sequence[Curve]) -> list[tuple[Any, ...]]:
    """Compare curves that alternate between two methods, at the last frames that all reached."""
    if (frames := _common_frames(pairs)) is None:
        return []
    scores = [curve.scores_at(frames) for curve in pairs]
    seeds = [min(map(len, scores[side::2])) for side in (0, 1)]
    chance = statistics.mean_improvement
    return [(game, *names, frames, *seeds, float(chance(*scores)), *interval(chance, *scores))]


def _common_frames(curves: Sequence[Curve]) -> float | None:
    frames = min((curve.reach for curve in curves), default=None)
    return frames if frames is not None and all(c.start <= frames for c in curves) else None


def _sticky_score(curve: Curve) -> float:
    """The mean score under sticky actions, if every seed has one where the curve ends."""
    tables = [curve.sticky.get(seed) for seed in curve.seeds]
    if any(t is None or t.empty or t["frames"].iloc[-1] != curve.reach for t in tables):
        return np.nan
    return float(np.mean([table["score"].iloc[-1] for table in tables if table is not None]))


def _bounds(prefix: str, bounds: tuple[float, float]) -> dict[str, float]:
    return {f"{prefix}_low": bounds[0], f"{prefix}_high": bounds[1]}


def _time_to(curve: Curve, threshold: float, unit: str) -> float:
    """The median over seeds of the first point at or above a score. A miss counts as longest."""
    reached = [table[unit][table["score"] >= threshold] for table in curve.seeds.values()]
    median = float(np.median([points.iloc[0] if len(points) else np.inf for points in reached]))
    return median if np.isfinite(median) else np.nan
