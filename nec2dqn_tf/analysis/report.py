"""`nec2dqn plot`: from a folder of results to its figures and tables."""

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf.analysis import diagnostics, figures, imported, style, tables
from nec2dqn_tf.analysis import runs as run_folders
from nec2dqn_tf.analysis.curves import Curve, tell_apart
from nec2dqn_tf.analysis.figures import View
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs import format
from nec2dqn_tf.studies import study as studies
from nec2dqn_tf.studies.study import Study

FIGURES = "figures"
NOTES = "notes.txt"
TABLES = ("summary.csv", "comparisons.csv", "human_normalised.csv")
_PRINTED = ("label", "game", "seeds", "frames", "final_score", "best_score", "sticky_score")


def report(
    root: Path,
    x: str | None = None,
    scores: str | None = None,
    thresholds: Sequence[float] | None = None,
    smooth: int | None = None,
    runs: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
) -> Path:
    """Write all that the results under `root` allow into `root/figures`, and return that."""
    _check(x, scores, smooth, runs, labels)
    root = root.expanduser()
    out, folders = root / FIGURES, run_folders.find(root)
    study = studies.read(root / studies.FILE) if (root / studies.FILE).exists() else None
    skipped: list[str] = []
    ours = run_folders.curves(folders, study, skipped)
    theirs = imported.curves(_other_tables(root, folders), ours, root, skipped)
    notes = [f"Skipped {reason}" for reason in skipped]
    tell_apart(ours + theirs)
    found = _chosen(ours + theirs, runs, labels)
    if not found:
        wanted = f"{root} holds no runs, and no CSV of {', '.join(imported.COLUMNS)}"
        raise UserError("\n".join([wanted, *notes]))

    ours = [curve for curve in found if curve.settings]
    if scores is None and ours and not any(map(_evaluated, ours)):
        notes.append("No run has been evaluated yet, so these are the training scores.")
        scores = "training"
    view = View(x or "frames", scores or "evaluation", smooth or 1)
    for curve in ours:
        run_folders.read_scores(curve, view.scores)
    notes += [f"{c.label} on {c.game}: {note}" for c in found for note in c.notes]
    curves = [curve for curve in found if curve.seeds]

    out.mkdir(exist_ok=True)
    drawable = [curve for curve in curves if curve.settings or view.x != "hours"]
    if len(drawable) < len(curves):
        notes.append("Imported curves have no hours, so they are in the tables only.")
    if study and study.charts and not runs:
        _draw_study(study, drawable, out, view, View(x or "", "", smooth or 0))
    else:
        _draw_usual(drawable, out, view, in_order=bool(runs))
    diagnostics.draw_all(ours, out, view.x)
    _write_tables(curves, thresholds or (study.thresholds if study else None), out, notes)
    print(*notes, f"Figures and tables are in {out}", sep="\n")
    return out


def _check(
    x: str | None,
    scores: str | None,
    smooth: int | None,
    runs: Sequence[str] | None,
    labels: Sequence[str] | None,
) -> None:
    if x not in (None, "frames", "steps", "hours"):
        raise UserError(f"--x must be frames, steps or hours, got {x!r}")
    if scores not in (None, "evaluation", "training"):
        raise UserError(f"--scores must be evaluation or training, got {scores!r}")
    if smooth is not None and not 1 <= smooth <= 1_000_000:
        raise UserError(f"--smooth must be from 1 to 1,000,000, got {smooth}")
    if isinstance(runs, str) or (labels and len(labels) != len(runs or [])):
        raise UserError("--runs takes a list, and --labels one label for each of them")


def _evaluated(curve: Curve) -> bool:
    logs = [folder / format.EVALUATIONS for folder in curve.folders.values()]
    return any(log.exists() and log.read_bytes().count(b"\n") > 1 for log in logs)


def _other_tables(root: Path, folders: list[Path]) -> list[Path]:
    logs = {folder / log for folder in folders for log in format.LOGS}
    return [
        path
        for path in sorted(root.rglob("*.[cCtT][sS][vV]"))
        if path.is_file() and path not in logs and not path.name.startswith(".")
        if not (path.parent.name == FIGURES and path.name in TABLES)
    ]


def _chosen(
    curves: list[Curve], patterns: Sequence[str] | None, labels: Sequence[str] | None
) -> list[Curve]:
    """Return the curves that patterns name, in that order and with their labels."""
    chosen: dict[Curve, None] = {}
    for i, pattern in enumerate(patterns or []):
        matched = [curve for curve in curves if _matches(curve, pattern)]
        if not matched:
            names = "; ".join(dict.fromkeys(curve.name for curve in curves))
            raise UserError(f"no run is called {pattern!r}; there are: {names}")
        if labels:
            for curve in matched:
                curve.heading, curve.phrases = labels[i], []
        chosen |= dict.fromkeys(matched)
    if labels:
        tell_apart(list(chosen))
    return list(chosen) if patterns else curves


def _matches(curve: Curve, pattern: str) -> bool:
    places = [folder.parent for folder in curve.folders.values()]
    names = {curve.name, curve.label, *(place.name for place in places)}
    named = any(name == pattern or fnmatch.fnmatchcase(name, pattern) for name in names)
    return named or Path(pattern).resolve() in [place.resolve() for place in places]


def _draw_usual(curves: list[Curve], out: Path, view: View, in_order: bool) -> None:
    first = figures.by_game(curves) if in_order else figures.figure4(curves)
    for name, panels in (("figure4", first), ("figure5", figures.figure5(curves))):
        _draw(panels, out / name, view, zoom=name == "figure5")


def _draw_study(study: Study, curves: list[Curve], out: Path, view: View, asked: View) -> None:
    """A flag overrides the file. Imported curves join each figure that has no second panel."""
    for name, chart in study.charts.items():
        shown: list[Curve] = []
        renamed: dict[Curve, str] = {}
        for i, run in enumerate(chart.runs):
            same = [c for c in curves if c.settings and re.split(r",| \(", c.name)[0] == run]
            shown += same
            renamed |= dict.fromkeys(same, chart.labels[i]) if chart.labels else {}
        shown += [curve for curve in curves if not curve.settings and not chart.zoom]
        panels = figures.by_game(shown, chart.title)
        for panel in panels:
            for curve in panel.labels.keys() & renamed.keys():
                panel.labels[curve] = panel.labels[curve].replace(curve.heading, renamed[curve], 1)
        own = view._replace(
            x=asked.x or chart.x or view.x, smooth=asked.smooth or chart.smooth or 1
        )
        _draw(panels, out / name, own, chart.zoom)


def _draw(panels: list[figures.Panel], stem: Path, view: View, zoom: bool) -> None:
    if panels:
        figures.draw(panels, stem, view, zoom)
    else:
        for stale in style.both_formats(stem):
            stale.unlink(missing_ok=True)


def _write_tables(
    curves: list[Curve], thresholds: Sequence[float] | None, out: Path, notes: list[str]
) -> None:
    summary, games = tables.summary(curves, thresholds), tables.across_games(curves, notes)
    for name, table in zip(
        TABLES, (summary, tables.comparisons(curves, notes), games), strict=True
    ):
        if table.empty:
            (out / name).unlink(missing_ok=True)
        else:
            tables.write(table, out / name)
    (out / NOTES).unlink(missing_ok=True)
    if notes:
        (out / NOTES).write_text("".join(note + "\n" for note in notes), encoding="utf-8")
    number = "{:,.10g}".format
    if curves:
        shown = summary[[c for c in summary if c in _PRINTED or "_to_" in str(c)]].round(2)
        if shown["sticky_score"].isna().all():
            shown = shown.drop(columns="sticky_score")
        print(shown.to_string(index=False, na_rep="-", float_format=number))
    if not games.empty:
        text = games.round(1).to_string(index=False, na_rep="-", float_format=number)
        print(f"\nHuman-normalised scores, %\n{text}")
