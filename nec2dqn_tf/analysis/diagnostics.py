"""Pictures of one agent: how its runs went, and the returns that it has learnt to expect."""

import re
import textwrap
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from nec2dqn_tf.analysis import runs, style
from nec2dqn_tf.analysis.curves import Curve, thinned
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs import format

_PANELS = {
    "Training score": {"score": ""},
    "Schedules": {"lambda": "λ", "epsilon": "ε"},
    "Loss": {"teacher_loss": "Teacher", "student_loss": "Student", "predictor_loss": "Predictor"},
    "Greatest Q": {"teacher_q": "Teacher", "student_q": "Student"},
    "Keys in the dictionaries": {"dictionary_size": ""},
    "Squared neighbour distance": {"neighbour_distance": ""},
    "Exploration bonus": {"bonus": ""},
}


def draw_all(curves: list[Curve], out: Path, x: str) -> None:
    """Draw `diagnostics` for a lone curve, or else a picture for each in a folder of that name."""
    folder, lone = out / "diagnostics", len(curves) == 1
    drawn: list[Path] = []
    for curve in curves:
        name = curve.name if curve.game in curve.name else f"{curve.name},{curve.game}"
        stem = re.sub(r"[^\w=,+-]+", "_", name)
        if len(stem) > 40 or folder / f"{stem}.png" in drawn:
            stem = f"{stem[:31]}~{zlib.crc32(name.encode()):08x}"
        paths = style.both_formats(folder) if lone else (folder / f"{stem}.png",)
        drawn += paths if _draw_runs(curve, paths, x) else []
    for stale in {*style.both_formats(folder), *folder.glob("*.png")} - {*drawn}:
        stale.unlink(missing_ok=True)


def _draw_runs(curve: Curve, paths: tuple[Path, ...], x: str) -> bool:
    """Draw a panel for each diagnostic, with a line for each seed. Say whether there were any."""
    tables: dict[str, pd.DataFrame] = {}
    for seed, folder in curve.folders.items():
        with suppress(UserError):  # the curve has a note of it
            if len(episodes := runs.read_log(folder / format.EPISODES)):
                tables[seed] = thinned(episodes).dropna(axis=1, how="all")
    if not tables:
        return False
    columns = dict.fromkeys(column for table in tables.values() for column in table)
    panels = {title: lines for title, lines in _PANELS.items() if lines.keys() & columns.keys()}
    own = [c for c in columns if c not in (*format.SCORE_COLUMNS, *format.DIAGNOSTICS)]
    panels |= {name.replace("_", " ").capitalize() + " ": {name: ""} for name in own}
    rows = -(-len(panels) // 3)
    paths[0].parent.mkdir(exist_ok=True)
    with style.figure((9.6, 2.5 * rows + 0.5), *paths, grid=(rows, 3)) as figure:
        seeds = f"seed{'s' * (len(tables) > 1)} {textwrap.shorten(', '.join(tables), 40)}"
        figure.suptitle(textwrap.fill(f"{curve.label} on {curve.game}, {seeds}", 110))
        for i, (title, lines) in enumerate(panels.items()):
            axes, shown = figure.add_subplot(rows, 3, i + 1, title=title), {}
            for colour, (column, label) in zip(style.COLOURS, lines.items(), strict=False):
                dashes = "--" if column == "epsilon" else "-"  # it can lie on top of λ
                for table in (table for table in tables.values() if column in table):
                    times = {"steps": table["step"], "hours": table["seconds"] / 3600}
                    at, width = times.get(x, table["frames"]), 1.5 if len(tables) == 1 else 0.7
                    (shown[label],) = axes.plot(at, table[column], dashes, color=colour, lw=width)
            if len(lines) > 1:
                axes.legend(shown.values(), shown)
            if "dictionary_size" in lines:
                axes.yaxis.set_major_formatter(EngFormatter(sep=""))
            style.time_axis(axes, x)
    return True


def draw_distribution(
    path: Path, taus: np.ndarray, quantiles: np.ndarray, names: list[str], screen: np.ndarray | None
) -> None:
    """Draw each action's quantile function, and the best action's histogram, beside the state."""
    panels = 2 if screen is None else 3
    with style.figure((3.3 * panels + 1, 3.0), path) as figure:
        *picture, functions, histogram = figure.subplots(1, panels)
        if screen is not None:
            picture[0].imshow(screen, cmap="gray")
            picture[0].set_title("State")
            picture[0].axis("off")
        for action, (name, values) in enumerate(zip(names, quantiles, strict=True)):
            functions.plot(taus, values, "--" if action >= len(style.COLOURS) else "-", label=name)
        functions.set(title="Quantiles of the return", xlabel="τ", ylabel="Return")
        figure.legend(
            loc="outside right center", title="Action", fontsize=7 if len(names) > 12 else 9
        )
        best = int(quantiles.mean(axis=1).argmax())
        shares = np.full(len(taus), 1 / len(taus))
        colour = style.COLOURS[best % len(style.COLOURS)]
        histogram.hist(quantiles[best].astype(float), 25, weights=shares, color=colour)
        histogram.set(title=f"Best action: {names[best]}", xlabel="Return", ylabel="Probability")
