"""How a setting is declared and checked, in `Config` or in a user's own agent."""

import contextlib
import json
import numbers
import os
import typing
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from nec2dqn_tf.errors import UserError

POSITIVE = 1e-30  # as a setting's `low`
LARGEST = 1e30


@dataclass
class Setting:
    """A setting's default, help text and limits. One with a `group` applies to some agents only."""

    default: Any
    about: str
    low: float
    high: float
    group: str
    name: str = ""
    type: Any = None

    def __set_name__(self, owner: Any, name: str) -> None:
        self.name = name
        written = get_annotations(owner, format=Format.FORWARDREF).get(name, "")
        plain = tuple[int, ...] if isinstance(self.default, tuple) else type(self.default)
        self.type = plain if isinstance(written, str | ForwardRef) else written

    def __get__(self, agent: Any, owner: Any) -> Any:
        """An agent reads a setting of its own as an attribute."""
        return self.default if agent is None else getattr(agent.config, self.name)

    @property
    def choices(self) -> tuple[Any, ...]:
        return typing.get_args(self.type) if typing.get_origin(self.type) is Literal else ()

    @property
    def kind(self) -> Any:
        """The type of a value: bool, int, float, str, tuple or dict."""
        origin = typing.get_origin(self.type)
        if origin in (tuple, dict):
            return origin
        return self.type if origin is None else type(self.default)

    def checked(self, value: Any) -> Any:
        """Return a value as the setting's own type, or say what is wrong with it."""
        if self.choices:
            wanted = " or ".join(map(str, self.choices))
            if value in self.choices:
                return value
        elif self.kind is tuple:
            wanted = "a list of 1 to 32 whole numbers"
            if isinstance(value, tuple | list) and 1 <= len(value) <= 32:
                return tuple(self._number(each, int) for each in value)
        elif self.kind is dict:
            wanted = "a dictionary of values that JSON can hold"
            with contextlib.suppress(TypeError, ValueError):
                if isinstance(value, Mapping):
                    return json.loads(json.dumps(dict(value), allow_nan=False, sort_keys=True))
        elif self.kind is bool:
            wanted = "true or false"
            if isinstance(value, bool):
                return value
        elif self.kind is str:
            wanted = "text"
            if isinstance(value, str | os.PathLike):
                return os.fspath(value)
            if callable(value) and self.type is not str:  # the agent's class, or what makes the env
                return value
        else:
            return self._number(value, self.kind)
        raise UserError(f"{flag(self.name)} must be {wanted}, got {value!r}")

    def _number(self, value: Any, kind: Any) -> Any:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if real and self.low <= value <= self.high and (kind is float or value == int(value)):
            return kind(value)
        limits = ["above 0" if self.low == POSITIVE else f"at least {self.low:,}"]
        limits = [] if self.low == -LARGEST else limits
        limits += [f"at most {self.high:,}"] if self.high < LARGEST else []
        noun = "a whole number" if kind is int else "a number"
        wanted = ", ".join(filter(None, [noun, " and ".join(limits)]))
        raise UserError(f"{flag(self.name)} must be {wanted}, got {value!r}")


def setting[T](
    default: T, about: str = "", low: float = -LARGEST, high: float = LARGEST, group: str = ""
) -> T:
    """Declare a setting. In an agent's class it becomes a flag, and is recorded with the run."""
    return Setting(default, about, low, high, group)  # type: ignore[return-value]


def flag(name: str) -> str:
    """Spell a setting as the command line does."""
    return "--" + name.replace("_", "-")


def as_text(value: Any) -> str:
    """Write a value without commas, for a run's name."""
    if isinstance(value, Mapping):
        return "+".join(f"{key}={as_text(each)}" for key, each in value.items())
    return "x".join(map(as_text, value)) if isinstance(value, tuple | list) else str(value)
