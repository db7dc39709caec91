"""A user's class or function as the text `module:name`, which a run folder records, and back."""

import dis
import functools
import inspect
import pkgutil
import zlib
from typing import Any

from nec2dqn_tf.errors import UserError

_PLAIN = (bool, int, float, str, tuple, list, dict, type(None))
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")  # `co_consts` leaves out small integers


def name_of(thing: Any) -> str:
    """Name a thing. Lambdas and closures get a checksum, so that two never share a run folder."""
    if isinstance(thing, str):
        return thing
    if isinstance(thing, functools.partial):
        return _marked(name_of(thing.func), thing.args, thing.keywords)
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    name = f"{named.__module__}:{named.__qualname__}"
    if "<" not in name or not inspect.isfunction(thing):
        return name
    code, around = thing.__code__, inspect.getclosurevars(thing)
    loads = (each for each in dis.get_instructions(code) if each.opname in _CONSTANT_LOADS)
    values = [
        *(each.argval for each in loads),
        *around.nonlocals.values(),
        *around.globals.values(),
    ]
    plain = [value for value in values if isinstance(value, _PLAIN)]
    return _marked(name, code.co_names, plain, thing.__defaults__)


def resolve(thing: Any, what: str) -> Any:
    """Import what a name names."""
    if not isinstance(thing, str):
        return thing
    if "<" in thing or "~" in thing:
        raise UserError(
            f"the {what} {thing!r} was made inside a program, so it cannot be imported; "
            "define it at the top of a module, or pass it again from Python"
        )
    try:
        return pkgutil.resolve_name(thing)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"cannot import the {what} {thing!r}: {error}") from error


def refuse_untrusted(name: object, trust: bool) -> None:
    """Stop before importing a module that a run folder names."""
    if isinstance(name, str) and ":" in name and not trust:
        raise UserError(
            f"this run would import {name!r}; if you trust that code, pass --trust (trust=True)"
        )


def _marked(name: str, *details: Any) -> str:
    return f"{name}~{zlib.crc32(repr(details).encode()):08x}"
