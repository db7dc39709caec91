"""A study file: a sweep in TOML, with short names for its runs, their labels, and its figures."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nec2dqn_tf.errors import UserError

FILE = "study.toml"


class Method(NamedTuple):
    """One table under `runs`. Its other keys are settings."""

    label: str | None
    seeds: list[int]
    vary: dict[str, list[Any]]
    settings: dict[str, Any]


class Chart(NamedTuple):
    """One table under `figures`."""

    runs: list[str]
    labels: Sequence[str] = ()  # one for each run, in this figure only
    title: str = ""
    x: str = ""
    smooth: int = 0
    zoom: bool = False  # a second panel of the beginning, as in the paper's Figure 5


class Study(NamedTuple):
    """A whole file."""

    path: Path
    methods: dict[str, Method]
    charts: dict[str, Chart]
    thresholds: list[float] | None

    @property
    def name(self) -> str:
        return self.path.resolve().parent.name if self.path.name == FILE else self.path.stem


def read(path: Path) -> Study:
    """Read a study file, and check all that can be checked without its agents."""
    try:
        top = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check(top, "the file", seeds=list, thresholds=list, settings=dict, runs=dict, figures=dict)
        if not all(isinstance(each, int | float) for each in top.get("thresholds", [])):
            raise ValueError("thresholds must be numbers")
        methods = {name: _method(name, table, top) for name, table in top.get("runs", {}).items()}
        if not methods:
            raise ValueError("it needs at least one [runs.NAME] table")
        charts = {name: _chart(name, t, methods) for name, t in top.get("figures", {}).items()}
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error
    except OSError as error:
        raise UserError(f"cannot read the study {path}: {error.strerror}") from error
    return Study(path, methods, charts, top.get("thresholds"))


def _method(name: str, table: Any, top: dict[str, Any]) -> Method:
    _check_name("runs", name, table)
    settings = top.get("settings", {}) | table
    ours = {key: settings.pop(key) for key in ("label", "seeds", "vary") if key in settings}
    _check(ours, f"runs.{name}", label=str, seeds=list, vary=dict)
    for key in settings.keys() & {"name", "out", "seed"}:
        raise ValueError(f"runs.{name} cannot set {key}; use its table's name, --out and seeds")
    seeds = ours.get("seeds", top.get("seeds", [0]))
    return Method(ours.get("label"), seeds, ours.get("vary", {}), settings)


def _chart(name: str, table: Any, methods: dict[str, Method]) -> Chart:
    _check_name("figures", name, table)
    _check(
        table, f"figures.{name}", runs=list, labels=list, title=str, x=str, smooth=int, zoom=bool
    )
    chart = Chart(**{"runs": list(methods)} | table)
    for run in chart.runs:
        if not isinstance(run, str) or run not in methods:
            raise ValueError(f"figures.{name} names {run!r}, and the runs are {', '.join(methods)}")
    if chart.labels and [type(label) for label in chart.labels] != [str] * len(chart.runs):
        raise ValueError(f"figures.{name} needs one label for each of its runs")
    if chart.x not in ("", "frames", "steps", "hours") or chart.smooth < 0:
        raise ValueError(f"in figures.{name}, x must be frames, steps or hours, and smooth above 0")
    return chart


def _check_name(section: str, name: str, table: Any) -> None:
    if not (isinstance(table, dict) and re.fullmatch(r"[\w-]{1,100}", name)):
        raise ValueError(f"{section}.{name} must be a table, named with letters, digits, - and _")


def _check(table: dict[str, Any], where: str, **kinds: type) -> None:
    for key, value in table.items():
        if key not in kinds:
            raise ValueError(f"{where} has {key!r}, and takes {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise ValueError(f"in {where}, {key} must be a {kinds[key].__name__}, got {value!r}")
