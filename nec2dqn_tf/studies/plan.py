"""From lists of values, or from a study file, to the settings of each run."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nec2dqn_tf import envs
from nec2dqn_tf.config import SETTINGS, Config
from nec2dqn_tf.envs import fitting
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.naming import name_of
from nec2dqn_tf.runs import format, resources
from nec2dqn_tf.runs.datasets import Dataset
from nec2dqn_tf.settings import as_text, flag
from nec2dqn_tf.studies import study as studies
from nec2dqn_tf.studies.study import Study

MOST_RUNS = 10_000
Values = Mapping[str, Sequence[Any]]


class Plan(NamedTuple):
    """The runs, each with the bytes that it needs, and the folder that they share."""

    needs: dict[Config, float]
    out: Path
    study: Study | None


def of(
    path: str | os.PathLike[str] | None,
    settings: Mapping[str, Any],
    lists: Mapping[str, Sequence[Any] | None],
    vary: Values,
) -> Plan:
    """Plan a sweep. `lists` holds --agents, --seeds and the like, and `vary` any other setting."""
    varied = dict(vary)
    for name, values in lists.items():
        if values is not None:
            if name in settings or name in vary:
                raise UserError(f"give {flag(name)} or {flag(name)}s, not both")
            varied[name] = values
    for name in settings.keys() & vary.keys():
        raise UserError(f"give {flag(name)} or --vary {name}, not both")
    if "out" in varied:
        raise UserError("a sweep has one --out")

    study = None if path is None else studies.read(Path(path).expanduser())
    if study is None:
        wanted = combinations(settings, varied)
    else:
        wanted = _of_study(study, {"out": Path(Config.out, study.name), **settings}, varied)
    needs = _runs(wanted)
    return Plan(needs, Path(next(iter(needs)).out).expanduser(), study)


def combinations(settings: Mapping[str, Any], varied: Values) -> list[dict[str, Any]]:
    """Return every combination. Seeds vary slowest, so that an unfinished sweep compares all."""
    for name, values in varied.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise UserError(f"{name} must be varied over a list of values, got {values!r}")
    _refuse_too_many(math.prod(map(len, varied.values())))
    names = sorted(varied, key=lambda name: (name != "seed", name == "agent"))
    chosen = itertools.product(*(varied[name] for name in names))
    return [{**settings, **dict(zip(names, values, strict=True))} for values in chosen]


def _of_study(study: Study, settings: Mapping[str, Any], varied: Values) -> list[dict[str, Any]]:
    """A flag overrides the file."""
    if "name" in settings:
        raise UserError("a study names its own runs; use --out to put it elsewhere")
    wanted = []
    for short, method in study.methods.items():
        lists: Values = {"seed": method.seeds, **method.vary}
        lists = {n: values for n, values in lists.items() if n not in settings} | dict(varied)
        for each in combinations(method.settings | dict(settings), lists):
            parts = [f"{n}={as_text(each[n])}" for n in lists if n != "seed"]
            wanted.append(each | {"name": ",".join([short, *parts])})
        _refuse_too_many(len(wanted))
    return wanted


def _runs(wanted: Iterable[dict[str, Any]]) -> dict[Config, float]:
    """Give each run the settings that apply to its agent and its environment, and check it."""
    needs: dict[Config, float] = {}
    asked: dict[str, Any] = {}
    used: set[str] = set()
    environments: dict[str, Environment] = {}
    for settings in wanted:
        # Single-threaded runs side by side do more in total than one run on many threads.
        settings = {"threads": 1} | settings
        config = Config.where_applicable(settings)
        if (
            key := repr([name_of(config.env), config.env_kwargs, config.flatten])
        ) not in environments:
            with envs.make(config) as environment:  # a bad one shows itself now, not in its turn
                environments[key] = environment
        unused = fitting.unused(environments[key])
        config = Config(**{n: v for n, v in config.given.items() if n not in unused})
        if config.applies("demonstrations") and not format.checkpoints(config.folder):
            Dataset(config, environments[key])
        needs[config] = resources.needed(
            fitting.fitted(config, environments[key]), environments[key]
        )
        asked |= {name: (config, value) for name, value in settings.items() if value is not None}
        used |= config.given.keys()
    for name in asked.keys() - used:
        if name not in SETTINGS:
            asked[name][0].replace(**{name: asked[name][1]})  # which suggests a spelling
        raise UserError(f"{flag(name)} applies to none of these agents and environments")
    if len({config.folder for config in needs}) < len(needs):
        raise UserError(
            "different runs would share one folder: use --out, not --name, to name a sweep, "
            "and vary only settings that change what a run computes"
        )
    return needs


def _refuse_too_many(count: int) -> None:
    if count > MOST_RUNS:
        raise UserError(f"that is {count:,} runs, and a sweep may have {MOST_RUNS:,}")
