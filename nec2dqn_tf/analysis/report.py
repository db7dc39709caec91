"""`nec2dqn plot`: from a folder of results to its figures and tables."""

from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf import layout
from nec2dqn_tf.analysis import diagnostics, figures, imported, runs, style, tables
from nec2dqn_tf.analysis.curves import Curve, tell_apart
from nec2dqn_tf.errors import UserError

FIGURES = "figures"
_TABLES = ("summary.csv", "comparisons.csv", "human_normalised.csv")
_PRINTED = ("name", "game", "seeds", "frames", "final_score", "best_score")


def report(
    root: Path, x: str = "frames", scores: str = "test", thresholds: Sequence[float] = (10, 18)
) -> None:
    """Write all that the results under `root` allow into `root/figures`."""
    root = root.expanduser()
    if not root.is_dir():
        raise UserError(f"there is no folder {root}")
    folders = runs.find(root)
    curves = read_curves(root, folders, scores)
    if not folders and not curves:
        raise UserError(f"{root} holds no runs, and no CSV of {', '.join(imported.COLUMNS)}")

    out = root / FIGURES
    out.mkdir(exist_ok=True)
    diagnosed = len(folders) == 1 and diagnostics.draw_run(folders[0], out / "diagnostics", x)
    if not curves and not diagnosed:
        hint = "; --scores training draws the training episodes" if scores == "test" else ""
        raise UserError(f"no run under {root} has a {scores} score yet{hint}")
    drawable = [curve for curve in curves if curve.settings or x != "hours"]
    if len(drawable) < len(curves):
        print("Imported curves have no hours, so they are in the tables only.")
    if drawable:
        figures.figure4(drawable, out / "figure4", x, scores)
    drawn = {
        "figure4": bool(drawable),
        "figure5": figures.figure5(drawable, out / "figure5", x, scores),
        "diagnostics": diagnosed,
    }
    for name in (name for name, done in drawn.items() if not done):
        for stale in style.both_formats(out / name):
            stale.unlink(missing_ok=True)
    _write_tables(curves, thresholds, out)
    print(f"Figures and tables are in {out}")


def read_curves(root: Path, folders: list[Path], scores: str) -> list[Curve]:
    """Return the curves of our runs, then those of any other CSV files."""
    ours = runs.curves(folders, scores)
    firsts = {curve.game: next(iter(curve.seeds.values())).iloc[0] for curve in ours}
    games = {game: round(row["frames"] / row["steps"]) for game, row in firsts.items()}
    others = [
        path
        for path in sorted(root.rglob("*.[cC][sS][vV]"))
        if path.is_file() and not path.name.startswith(".")
        if not (path.parent.name == FIGURES and path.name in _TABLES)
        if path.name not in layout.COLUMNS
    ]
    curves = ours + imported.curves(others, games)
    tell_apart(curves)
    return curves


def _write_tables(curves: list[Curve], thresholds: Sequence[float], out: Path) -> None:
    summary, games = tables.summary(curves, thresholds), tables.across_games(curves)
    if len({curve.game for curve in curves}) < 2:
        games = games[:0]
    for name, table in zip(_TABLES, (summary, tables.comparisons(curves), games), strict=True):
        if table.empty:
            (out / name).unlink(missing_ok=True)
        else:
            tables.write(table, out / name)
    if curves:
        shown = summary[[c for c in summary if c in _PRINTED or "_to_" in str(c)]].round(2)
        print(shown.to_string(index=False, na_rep="-", float_format="{:,.10g}".format))
    if not games.empty:
        print(f"\nHuman-normalised scores, %\n{games.round(1).to_string(index=False)}")
