"""Learning curves: the paper's Figure 4, which compares agents, and Figure 5, replay sizes."""

import json
import math
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nec2dqn_tf.agents.catalogue import AGENTS
from nec2dqn_tf.analysis import statistics, style
from nec2dqn_tf.analysis.curves import Curve
from nec2dqn_tf.analysis.words import phrase
from nec2dqn_tf.config import Config
from nec2dqn_tf.presets import PRESETS

EARLY_STEPS = 5_000_000  # the paper's second panel
EARLY_SHARE = 0.4  # of shorter runs: the paper discusses the first 2M of 5M
MOST_NOTES = 4
_HANDOVER = dict(marker="D", ms=5, mec="white", ls="")


class View(NamedTuple):
    """How curves are drawn."""

    x: str
    scores: str
    smooth: int


class Panel(NamedTuple):
    """Some curves, each with its label."""

    title: str
    labels: dict[Curve, str]


def figure4(curves: list[Curve]) -> list[Panel]:
    """A panel per game. An agent that was run with several replay sizes is shown with one."""
    return by_game([min(family, key=_unusual_replay) for family in _families(curves)])


def figure5(curves: list[Curve]) -> list[Panel]:
    """A panel per agent that was run with several replay sizes."""
    panels = []
    for family in (family for family in _families(curves) if len(family) > 1):
        family.sort(key=lambda curve: curve.settings["replay_size"])
        labels = {c: phrase("replay_size", c.settings["replay_size"]).capitalize() for c in family}
        subject = f"{phrase('agent', family[0].settings['agent'])} on {family[0].game}"
        panels.append(Panel(_title(subject, _shared(family)), labels))
    return panels


def by_game(curves: list[Curve], title: str = "") -> list[Panel]:
    """A panel per game. What all our curves have in common goes in the titles, not the legend."""
    shared = _shared(curves)
    games: dict[str, dict[Curve, str]] = {curve.game: {} for curve in curves}
    for curve in curves:
        own = [each for each in curve.phrases if each not in shared]
        games[curve.game][curve] = ", ".join([curve.heading or curve.name, *own])
    alone = len(games) == 1 and title
    return [Panel(alone or _title(game, shared), labels) for game, labels in games.items()]


def draw(panels: list[Panel], stem: Path, view: View, zoom: bool = False) -> None:
    """Draw panels side by side. With `zoom`, each has its beginning enlarged below it."""
    columns = len(panels) if zoom else min(len(panels), max(3, math.isqrt(len(panels))))
    rows = 2 if zoom else math.ceil(len(panels) / columns)
    wide = zoom or len(panels) == 1
    width, height = (6.0 * columns, 0.6 + 2.8 * rows) if wide else (3.4 * columns, 2.6 * rows)
    labels = {label for panel in panels for label in panel.labels.values()}
    caption = textwrap.fill(_caption(panels, view), int(17 * width))
    height += 0.12 * len(labels) + 0.12 * len(caption.splitlines())
    with style.figure((width, height), *style.both_formats(stem)) as figure:
        lines: dict[str, Line2D] = {}
        for i, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, i)
            axes.set_title(textwrap.fill(panel.title, 75 if wide else 40))
            _plot(axes, panel, lines, view)
            if zoom:
                _plot(early := figure.add_subplot(rows, columns, columns + i), panel, lines, view)
                _show_beginning(early, panel, view.x)
        _legend(figure, lines, caption)


def _plot(axes: Axes, panel: Panel, lines: dict[str, Line2D], view: View) -> None:
    """Draw curves. `lines` gathers the legend, and keeps a label's colour across panels."""
    marks = []
    for curve, label in panel.labels.items():
        place = list(lines).index(label) if label in lines else len(lines)
        turn, colour = place // len(style.COLOURS), style.COLOURS[place % len(style.COLOURS)]
        dashes = ("-", "-.", ":")[turn % 3] if curve.settings else ("--", ":")[turn % 2]
        grid, seeds = curve.aligned(view.x)
        seeds = pd.DataFrame(seeds.T).rolling(view.smooth, min_periods=1).mean().to_numpy().T
        mean, marker = seeds.mean(axis=0), "o" if len(grid) <= 3 else ""
        (lines[label],) = axes.plot(grid, mean, color=colour, ls=dashes, marker=marker, ms=4)
        if len(seeds) > 1:
            axes.fill_between(grid, *statistics.band(seeds), color=colour, alpha=0.18, linewidth=0)
        if (at := _handover(curve, view.x)) is not None and len(grid):
            marks.append((at, np.interp(at, grid, mean), colour))
    for at, score, colour in marks:
        axes.plot(at, score, color=colour, **_HANDOVER)  # type: ignore[arg-type]
    ours = all(curve.settings for curve in panel.labels)
    axes.set_ylabel(f"Mean {view.scores} score" if ours else "Score")
    style.time_axis(axes, view.x)


def _handover(curve: Curve, x: str) -> float | None:
    """Return where on an axis the teacher left, if the curve gets that far."""
    step, tables = curve.settings.get("change_step"), curve.seeds.values()
    if not step or any(not t["steps"].iloc[0] <= step <= t["steps"].iloc[-1] for t in tables):
        return None
    return float(np.mean([np.interp(step, table["steps"], table[x]) for table in tables]))


def _show_beginning(axes: Axes, panel: Panel, x: str) -> None:
    longest = max((t for c in panel.labels for t in c.seeds.values()), key=lambda t: t[x].max())
    last = longest["steps"].max()
    steps = EARLY_STEPS if last > EARLY_STEPS else EARLY_SHARE * last
    end = np.interp(steps, [0, *longest["steps"]], [0, *longest[x]])
    axes.set_xlim(0, end)
    axes.set_title(f"The first {end:,.{2 if x == 'hours' else 0}f} {x}")


def _caption(panels: list[Panel], view: View) -> str:
    """Say what a reader could not tell from the lines."""
    labels = {curve: label for panel in panels for curve, label in panel.labels.items()}
    counts = sorted({len(curve.seeds) for curve in labels})
    seeds = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    said = ["One seed." if counts == [1] else f"Means of {seeds} seeds, with 95% intervals."]
    said += [f"Smoothed over the last {view.smooth} points."] if view.smooth > 1 else []
    if any(_handover(curve, view.x) is not None for curve in labels):
        said.append("◆ marks the hand-over.")
    notes = [f"{label}: {note}." for curve, label in labels.items() for note in curve.notes]
    more = len(notes) - MOST_NOTES
    said += notes[:MOST_NOTES] + ([f"{more} more such notes are in notes.txt."] if more > 0 else [])
    return " ".join(said)


def _legend(figure: Figure, lines: dict[str, Line2D], caption: str) -> None:
    letters = int(13 * figure.get_figwidth())
    labels = [textwrap.fill(label, letters) for label in lines]
    columns = max(1, min(4, letters // (max(map(len, lines)) + 8)))
    legend = figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=columns)
    legend.set_title(caption)
    legend.get_title().set(size=7, color="#555555", multialignment="center")


def _families(curves: list[Curve]) -> list[list[Curve]]:
    """Group the curves that differ only in replay size."""
    families: dict[str, list[Curve]] = {}
    for curve in curves:
        key = json.dumps([curve.game, {**curve.settings, "replay_size": None}])
        sizes = [other.settings["replay_size"] for other in families.get(key, [])]
        if not curve.settings or curve.settings["replay_size"] in sizes:
            key = json.dumps([curve.name, curve.game])
        families.setdefault(key, []).append(curve)
    return sorted(families.values(), key=lambda family: _order(family[0]))


def _order(curve: Curve) -> tuple[int, int, list[float], str]:
    agent = curve.settings.get("agent", "")
    rank = list(AGENTS).index(agent) if agent in AGENTS else len(AGENTS) + (not curve.settings)
    numbers = [value for value in curve.settings.values() if isinstance(value, int | float)]
    return rank, len(curve.phrases), numbers, curve.name


def _unusual_replay(curve: Curve) -> int:
    preset = PRESETS.get(curve.settings.get("preset", ""), {})
    return abs(curve.settings.get("replay_size", 0) - preset.get("replay_size", Config.replay_size))


def _shared(curves: list[Curve]) -> list[str]:
    ours = [curve.phrases for curve in curves if curve.settings]
    return [each for each in (ours[0] if ours else []) if all(each in others for others in ours)]


def _title(subject: str, phrases: list[str]) -> str:
    """The subject, with the settings that its curves share if they are few enough to read."""
    return f"{subject} ({', '.join(phrases)})" if 0 < len(phrases) <= 3 else subject
