"""The variables of a model or an optimiser, by name, for a checkpoint and back."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.errors import UserError


def name_of(variable: Any) -> str:
    """Return `layer.kernel`, without the numbers that Keras gives to layers that have no name."""
    return re.sub(r"_\d+(?=[._]|$)", "", ".".join(variable.path.split("/")[-2:]))


def numbered(names: Iterable[str]) -> list[str]:
    """Tell equal names apart by their order."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def named(part: Any) -> dict[str, Any]:
    """Return a part's variables, under its own `names` if it has them."""
    names = getattr(part, "names", None) or map(name_of, part.variables)
    return dict(zip(numbered(names), part.variables, strict=True))


def state(part: Any) -> State:
    """Return a part's values. Broken ones must never replace a good checkpoint."""
    values = {name: np.asarray(variable.numpy()) for name, variable in named(part).items()}
    if not all(np.isfinite(value).all() for value in values.values()):
        raise UserError("training diverged: a weight is not finite")
    return values


def restore(part: Any, values: State) -> None:
    """Put back what `state` returned."""
    for place, (name, variable) in enumerate(named(part).items()):
        key = str(place) if "0" in values.keys() else name  # noqa: SIM118  format 1 only numbers them
        value = values.get(key)
        if value is None or value.shape != tuple(variable.shape):
            saved = "nothing" if value is None else value.shape
            raise UserError(
                f"the saved weights do not fit these settings or this code: "
                f"{name} needs {tuple(variable.shape)}, and the checkpoint has {saved}"
            )
        variable.assign(value)
