"""How every figure looks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart, and Tol's wine and grey.
COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #000000 #882255 #888888".split()

_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # a $ in a name is a $
}


@contextmanager
def figure(
    size: tuple[float, float], *paths: Path, grid: tuple[int, int] | None = None
) -> Iterator[Figure]:
    """Yield a new figure of a size in inches, and then save it to each path.

    A `grid` of like panels gets fixed margins, which takes half the time of measuring its text.
    """
    with mpl.rc_context(_SETTINGS):
        drawing = Figure(size, layout=None if grid else "constrained")
        if grid:
            bottom, top = 0.5 / size[1], 1 - 0.75 / size[1]
            drawing.subplots_adjust(0.07, bottom, 0.98, top, wspace=0.3, hspace=0.5)
        yield drawing
        for path in paths:
            undated = {"CreationDate": None} if path.suffix.lower() == ".pdf" else None
            drawing.savefig(path, dpi=170, metadata=undated)


def both_formats(stem: Path) -> tuple[Path, Path]:
    """Return a figure's PNG and PDF."""
    return stem.with_name(f"{stem.name}.png"), stem.with_name(f"{stem.name}.pdf")


def time_axis(axes: Axes, x: str) -> None:
    """Label an axis of steps, frames or hours."""
    axes.set_xlabel(x.capitalize())
    axes.set_xlim(left=0)
    if x != "hours":
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
