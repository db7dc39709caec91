"""Observation spaces as JSON, so that a saved agent reads observations without its environment."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.observations import Observations


def describe(space: spaces.Space[Any]) -> Any:
    """Return a space as lists and numbers. A kind not listed here is described once flattened."""
    match space:
        case spaces.Box():
            bounds = (float(space.low.min()), float(space.high.max()))
            return ["Box", *map(str, bounds), list(space.shape), np.dtype(space.dtype).name]
        case spaces.Discrete():
            return ["Discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist()]
        case spaces.MultiBinary():
            return ["MultiBinary", list(space.shape)]
        case spaces.Tuple():
            return ["Tuple", [describe(each) for each in space]]
        case spaces.Dict():
            return ["Dict", [[key, describe(each)] for key, each in space.items()]]
    return describe(spaces.flatten_space(space))


def rebuild(description: Any) -> spaces.Space[Any]:
    """Return the space that `describe` was given, with a box's bounds at their widest."""
    match description:
        case ["Box", low, high, shape, dtype]:
            kind = np.dtype(dtype)
            limits: Mapping[str, Any] = {"low": float(low), "high": float(high)}
            if kind.kind in "iu":  # a float cannot hold the largest int64 exactly
                info = np.iinfo(kind)
                limits = {n: min(max(int(v), info.min), info.max) for n, v in limits.items()}
            return spaces.Box(**limits, shape=tuple(shape), dtype=kind.type)
        case ["Discrete", n, start]:
            return spaces.Discrete(n, start=start)
        case ["MultiDiscrete", nvec, start]:
            return spaces.MultiDiscrete(nvec, start=start)
        case ["MultiBinary", shape]:
            return spaces.MultiBinary(shape)
        case ["Tuple", parts]:
            return spaces.Tuple([rebuild(each) for each in parts])
        case ["Dict", parts]:
            return spaces.Dict([(key, rebuild(each)) for key, each in parts])
    raise ValueError(f"{description!r} describes no space")


def describe_interface(environment: Environment) -> str:
    """Return what a saved agent needs in order to read observations and to number actions."""
    seen = environment.observations
    facts = dict(stack=seen.stack, flatten=seen.flatten, first_action=environment.first_action)
    return json.dumps({"space": describe(seen.space), **facts})


def read_interface(text: str) -> tuple[Observations, int | None]:
    """Return the observations, and the number of the first action if that is known."""
    facts = json.loads(text)
    seen = Observations(rebuild(facts["space"]), facts["stack"], facts["flatten"])
    return seen, facts["first_action"]
