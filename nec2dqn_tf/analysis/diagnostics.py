"""Pictures of one agent: how its run went, and the returns that it has learnt to expect."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.ticker import EngFormatter

from nec2dqn_tf import layout
from nec2dqn_tf.analysis import runs, style
from nec2dqn_tf.analysis.curves import thinned

_PANELS = {
    "Training score": {"score": ""},
    "Schedules": {"lambda": "λ", "epsilon": "ε"},
    "Loss": {"teacher_loss": "Teacher", "student_loss": "Student", "predictor_loss": "Predictor"},
    "Greatest Q": {"teacher_q": "Teacher", "student_q": "Student"},
    "Keys in the dictionaries": {"dictionary_size": ""},
    "Squared neighbour distance": {"neighbour_distance": ""},
    "Exploration bonus": {"bonus": ""},
}


def draw_run(folder: Path, stem: Path, x: str) -> bool:
    """Draw a panel for each diagnostic that the run's agent has. Say whether there were any."""
    episodes = runs.read_log(folder / layout.EPISODES)
    if episodes.empty:
        return False
    table = thinned(episodes).dropna(axis=1, how="all")
    table = table.assign(steps=table["step"], hours=table["seconds"] / 3600)
    panels = {title: lines for title, lines in _PANELS.items() if set(lines) & set(table)}
    rows = -(-len(panels) // 3)
    with style.figure((9.6, 2.5 * rows + 0.3), *style.both_formats(stem)) as figure:
        record = layout.read_record(folder)
        figure.suptitle(textwrap.fill(f"{record['name']}, seed {record['seed']}", 110))
        for i, (title, lines) in enumerate(panels.items()):
            axes = figure.add_subplot(rows, 3, i + 1, title=title)
            for colour, (column, label) in zip(style.COLOURS, lines.items(), strict=False):
                if column in table:
                    dashes = "--" if column == "epsilon" else "-"  # it can lie on top of λ
                    axes.plot(table[x], table[column], dashes, color=colour, label=label)
            if len(lines) > 1:
                axes.legend()
            if "dictionary_size" in lines:
                axes.yaxis.set_major_formatter(EngFormatter(sep=""))
            axes.set_xlim(right=table[x].max())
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
