"""The paper's Figure 4, which compares agents, and Figure 5, which compares replay sizes."""

import json
import math
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nec2dqn_tf.analysis import statistics, style
from nec2dqn_tf.analysis.curves import Curve
from nec2dqn_tf.catalogue import AGENTS
from nec2dqn_tf.config import Config
from nec2dqn_tf.presets import PRESETS

EARLY_STEPS = 5_000_000  # the paper's second panel
EARLY_SHARE = 0.4  # of shorter runs: the paper discusses the first 2M of 5M


def figure4(curves: list[Curve], stem: Path, x: str, scores: str) -> None:
    """A panel per game. An agent that was run with several replay sizes is shown with one."""
    shown = [min(family, key=_unusual_replay) for family in _families(curves)]
    labels, shared = _labels(shown)
    games = list(dict.fromkeys(curve.game for curve in shown))
    columns = min(len(games), max(3, math.isqrt(len(games))))
    rows = math.ceil(len(games) / columns)
    width, height = (6.0, 3.4) if len(games) == 1 else (3.4 * columns, 2.6 * rows)
    size = (width, height + 0.12 * len(set(labels.values())))
    with style.figure(size, *style.both_formats(stem)) as figure:
        lines: dict[str, Line2D] = {}
        for i, game in enumerate(games):
            axes = figure.add_subplot(rows, columns, i + 1)
            _panel(axes, {c: labels[c] for c in shown if c.game == game}, lines, x, scores)
            axes.set_title(_title(game, shared, 75 if len(games) == 1 else 40))
        _legend(figure, lines)


def figure5(curves: list[Curve], stem: Path, x: str, scores: str) -> bool:
    """A column per agent that was run with several replay sizes: the whole, and the beginning."""
    families = [family for family in _families(curves) if len(family) > 1]
    if not families:
        return False
    with style.figure((6.0 * len(families), 6.0), *style.both_formats(stem)) as figure:
        lines: dict[str, Line2D] = {}
        panels = figure.subplots(2, len(families), squeeze=False).T
        for family, (whole, early) in zip(families, panels, strict=True):
            family.sort(key=lambda curve: curve.settings["replay_size"])
            labels = {curve: f"Replay size {curve.settings['replay_size']:,}" for curve in family}
            _panel(whole, labels, lines, x, scores)
            _panel(early, labels, lines, x, scores)
            agent, parts = family[0].name_parts()
            parts = [part for part in parts if not part.startswith("replay_size=")]
            whole.set_title(_title(f"{agent} on {family[0].game}", parts, 75))

            longest = max((t for c in family for t in c.seeds.values()), key=lambda t: t[x].max())
            last = longest["steps"].max()
            steps = EARLY_STEPS if last > EARLY_STEPS else EARLY_SHARE * last
            end = np.interp(steps, [0, *longest["steps"]], [0, *longest[x]])
            early.set_xlim(0, end)
            early.set_title(f"The first {end:,.{2 if x == 'hours' else 0}f} {x}")
        _legend(figure, lines)
    return True


def _families(curves: list[Curve]) -> list[list[Curve]]:
    """Group the curves that differ only in replay size."""
    families: dict[str, list[Curve]] = {}
    for curve in curves:
        key = json.dumps({**curve.settings, "replay_size": None})
        sizes = [other.settings["replay_size"] for other in families.get(key, [])]
        if not curve.settings or curve.settings["replay_size"] in sizes:
            key = json.dumps([curve.name, curve.game])
        families.setdefault(key, []).append(curve)
    return sorted(families.values(), key=lambda family: _order(family[0]))


def _order(curve: Curve) -> tuple[int, int, str]:
    agent = curve.settings.get("agent", "")
    rank = list(AGENTS).index(agent) if agent in AGENTS else len(AGENTS) + (not curve.settings)
    return rank, len(curve.name_parts()[1]), curve.name


def _unusual_replay(curve: Curve) -> int:
    preset = PRESETS.get(curve.settings.get("preset", ""), {})
    return abs(curve.settings.get("replay_size", 0) - preset.get("replay_size", Config.replay_size))


def _labels(curves: list[Curve]) -> tuple[dict[Curve, str], list[str]]:
    """Return each curve's label, and the settings that are left out because all ours share them."""
    ours = [curve.name_parts()[1] for curve in curves if curve.settings]
    shared = [part for part in (ours[0] if ours else []) if all(part in parts for parts in ours)]
    labels = {}
    for curve in curves:
        label, parts = curve.name_parts()
        labels[curve] = ", ".join([label, *(part for part in parts if part not in shared)])
    return labels, shared


def _title(subject: str, settings: list[str], width: int) -> str:
    """The subject, with the settings that its curves share if they are few enough to read."""
    brief = 0 < len(settings) <= 3
    return textwrap.fill(f"{subject} ({', '.join(settings)})" if brief else subject, width)


def _panel(
    axes: Axes, labels: dict[Curve, str], lines: dict[str, Line2D], x: str, scores: str
) -> None:
    """Draw curves. `lines` gathers the legend, and keeps a label's colour across panels."""
    for curve, label in labels.items():
        turn, place = divmod(
            list(lines).index(label) if label in lines else len(lines), len(style.COLOURS)
        )
        colour = style.COLOURS[place]
        dashes = ("-", "-.", ":")[turn % 3] if curve.settings else ("--", ":")[turn % 2]
        grid, seeds = curve.aligned(x)
        counts = (~np.isnan(seeds)).sum(axis=0)
        mean = np.nansum(seeds, axis=0) / np.where(counts, counts, np.nan)
        marker = "o" if len(grid) <= 3 else ""
        (lines[label],) = axes.plot(grid, mean, color=colour, ls=dashes, marker=marker, ms=4)
        if len(seeds) > 1:
            low, high = statistics.band(seeds)
            axes.fill_between(grid, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.set_ylabel(f"Mean {scores} score" if all(c.settings for c in labels) else "Score")
    style.time_axis(axes, x)


def _legend(figure: Figure, lines: dict[str, Line2D]) -> None:
    letters = int(13 * figure.get_figwidth())
    labels = [textwrap.fill(label, letters) for label in lines]
    columns = max(1, min(4, letters // (max(map(len, lines)) + 8)))
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=columns)
