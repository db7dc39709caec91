"""The exceptions that the commands show as a message rather than a traceback."""

import os
from importlib.util import find_spec


class UserError(Exception):
    """Something a user can put right. The message names the cause."""


class EnvironmentFailed(UserError):
    """The environment raised, or gave something unusable. The agent is unharmed."""


class Damaged(UserError):
    """A checkpoint cannot be read."""


def require(module: str, extra: str) -> None:
    """Make sure that an optional dependency is there, before any long work."""
    if find_spec(module) is None:
        raise UserError(f'{module} is not installed; in the clone, run: pip install ".[{extra}]"')


def require_backend() -> None:
    """Make sure that Keras is set to a library that the agents run on, without importing it."""
    name = os.environ["KERAS_BACKEND"]
    if name not in ("tensorflow", "jax"):
        raise UserError(f"KERAS_BACKEND must be tensorflow or jax, got {name!r}")
    if name == "jax":
        require("jax", extra="jax")
