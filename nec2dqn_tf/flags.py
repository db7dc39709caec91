"""Settings as command-line flags, in both directions."""

import argparse
import typing
from typing import Any, Literal

from nec2dqn_tf.config import SETTINGS, Config, flag

_HEADINGS = {
    "": "settings of every agent (the defaults shown are the paper preset's)",
    "learner": "every agent but nec",
    "scalar": "nec2dqn, nstep-dqn, double-dqn and dqn",
    "rmsprop": "with --optimizer rmsprop",
    "target": "learners with a target network",
    "stored": "nec2dqn and nstep-dqn",
    "handover": "nec2dqn and nec2<learner>",
    "nec": "nec, nec2dqn and nec2<learner>",
    "quantile": "iqn, qr-dqn, ndqfn and ndqfn-dpe",
    "sampled": "iqn, ndqfn and ndqfn-dpe",
    "ndqfn": "ndqfn and ndqfn-dpe",
    "dpe": "ndqfn-dpe",
}


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Add a flag for every setting. One that is not given is None, and so left to the preset."""
    groups = {group: parser.add_argument_group(heading) for group, heading in _HEADINGS.items()}
    for name, setting in SETTINGS.items():
        kind, default = setting["type"], setting["default"]
        options: dict[str, Any] = dict(type=kind, metavar="N" if kind in (int, float) else None)
        if kind is bool:
            options = dict(action=argparse.BooleanOptionalAction)
        elif typing.get_origin(kind) is Literal:
            options = dict(choices=typing.get_args(kind))
        elif typing.get_origin(kind) is tuple:
            options, default = dict(type=int, nargs="+", metavar="N"), " ".join(map(str, default))
        about = setting["about"] + (f" [{default}]" if default != "" else "")
        groups[setting["group"]].add_argument(flag(name), help=about, **options)


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were on the command line."""
    return {n: v for n, v in vars(arguments).items() if n in SETTINGS and v is not None}


def spell(config: Config) -> list[str]:
    """Return the flags that give these settings."""
    words = []
    for name, value in config.settings().items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, tuple):
            words += [flag(name), *map(str, value)]
        elif value is not None:
            words.append(f"{flag(name)}={value}")
    return words
