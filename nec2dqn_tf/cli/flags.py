"""Settings as command-line flags, in both directions."""

import argparse
import ast
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nec2dqn_tf.agents import catalogue
from nec2dqn_tf.config import OPTIONAL_GROUPS, SETTINGS, Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.settings import Setting, flag


def find_users_modules(*folders: Path) -> None:
    """Let `module:name` mean a file in the current folder, as it does under `python -m`."""
    sys.path += [str(each) for each in (Path.cwd(), *folders) if str(each) not in sys.path]


def add_run(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of a command that opens a run folder."""
    parser.add_argument("folder", type=Path, help="a run folder: results/NAME/seed-S")
    parser.add_argument("--trust", action="store_true", help="import the modules that it names")


def heed_trust(arguments: argparse.Namespace) -> None:
    """Look for a run's modules in the current folder, if the run is trusted."""
    if arguments.trust:
        find_users_modules()


def agents_in(words: Sequence[str]) -> list[str]:
    """Return the agents that a command line names, before it can be read whole."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--agent", "--agents", nargs="*", action="extend", default=[])
    parser.add_argument("--vary", nargs="*", action="extend", default=[])
    named = parser.parse_known_args(words)[0]
    varied = [text.removeprefix("agent=") for text in named.vary if text.startswith("agent=")]
    return named.agent + [agent for text in varied for agent in text.split(",")]


def add_settings(parser: argparse.ArgumentParser, agents: Iterable[str] = ()) -> None:
    """Add a flag for every setting. One that is not given is None, and so left to the preset."""
    own: dict[str, Setting] = {}
    for agent in agents:
        if ":" in agent:
            find_users_modules()
            own |= Config(agent=agent).declaration.own
    parser.set_defaults(declared=SETTINGS | own)
    sections: dict[str, Any] = {}
    for name, setting in (own | SETTINGS).items():
        heading = "the agent's own settings" if name in own else _heading(setting.group)
        section = sections[heading] = sections.get(heading) or parser.add_argument_group(heading)
        default = setting.default
        default = " ".join(map(str, default)) if isinstance(default, tuple | dict) else default
        about = setting.about + (f" [{default}]" if default != "" else "")
        try:
            section.add_argument(flag(name), help=about.replace("%", "%%"), **_options(setting))
        except argparse.ArgumentError:
            raise UserError(f"an agent cannot declare {name!r}: that flag is taken") from None


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were on the command line."""
    values = {name: getattr(arguments, name) for name in arguments.declared}
    settings = {name: value for name, value in values.items() if value is not None}
    if "env_kwargs" in settings:
        settings["env_kwargs"] = dict(map(_keyword, settings["env_kwargs"]))
    if ":" in settings.get("env", ""):
        find_users_modules()
    return settings


def values_of(text: str, declared: dict[str, Setting]) -> tuple[str, list[Any]]:
    """Read `name=a,b`. A list of numbers is written 32x64, and constructor arguments k=1+j=2."""
    name, equals, values = text.partition("=")
    name = name.strip().lstrip("-").replace("-", "_")
    if not (equals and values):
        raise UserError(f"--vary takes NAME=VALUE,VALUE, got {text!r}")
    kind = declared[name].kind if name in declared else None
    parts = [part.strip() for part in values.split(",")]
    if kind is tuple:
        return name, [[_value(each) for each in part.split("x")] for part in parts]
    if kind is dict:
        return name, [dict(map(_keyword, part.split("+"))) for part in parts]
    return name, parts if kind is str else [_value(part) for part in parts]


def spell(config: Config) -> list[str]:
    """Return the flags that give these settings."""
    words = []
    for name, value in config.settings().items():
        if name not in config.given:
            continue
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, tuple):
            words += [flag(name), *map(str, value)]
        elif isinstance(value, dict):
            words += [flag(name), *(f"{key}={json.dumps(each)}" for key, each in value.items())]
        else:
            words.append(f"{flag(name)}={value}")
    return words


def _heading(group: str) -> str:
    if not group:
        return "settings of every agent (the defaults shown are the paper preset's)"
    if group == "rmsprop":
        return "with --optimizer rmsprop"
    if group in OPTIONAL_GROUPS:
        return f"with {OPTIONAL_GROUPS[group]}"
    takers = [
        name for name, agent in catalogue.AGENTS.items() if {*group.split()} & {*agent.groups}
    ]
    # A taught learner takes the learner's settings, and its teacher's.
    listed = [name for name in takers if name == "nec2dqn" or not catalogue.AGENTS[name].teacher]
    return ", ".join(listed) + (
        "" if group == "teachable" else ", and any such pair with a teacher"
    )


def _options(setting: Setting) -> dict[str, Any]:
    if setting.choices:
        return dict(choices=setting.choices, type=setting.kind)
    by_kind: dict[type, dict[str, Any]] = {
        bool: dict(action=argparse.BooleanOptionalAction),
        tuple: dict(type=int, nargs="+", metavar="N"),
        dict: dict(nargs="*", action="extend", metavar="NAME=VALUE"),
        str: {},
    }
    return by_kind.get(setting.kind, dict(type=setting.kind, metavar="N"))


def _keyword(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise UserError(f"--env-kwargs takes NAME=VALUE, got {text!r}")
    return name, _value(value)


def _value(text: str) -> Any:
    """Read a value as JSON or Python writes it. Anything else is text."""
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            return read(text)
    return text
