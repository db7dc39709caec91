"""Environments: from a run's `env` setting to something that the training loop can play."""

import importlib
import inspect
from contextlib import ExitStack
from typing import Any

import ale_py
import gymnasium as gym

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.adapter import Gymnasium, call
from nec2dqn_tf.envs.atari import Atari, stock_game
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.errors import EnvironmentFailed, UserError
from nec2dqn_tf.naming import name_of, resolve

gym.register_envs(ale_py)
gym.register("nec2dqn/Corridor-v0", "nec2dqn_tf.envs.corridor:Corridor", max_episode_steps=16)
gym.register("nec2dqn/Bandit-v0", "nec2dqn_tf.envs.bandit:Bandit")


def make(config: Config, *, render: bool = False) -> Environment:
    """Build a new copy of a run's environment."""
    name = name_of(config.env)
    try:
        maker = _maker(config.env)
        if isinstance(maker, str) and (game := stock_game(maker)):
            return Atari(game, config)
        options = dict(config.env_kwargs)
        if render and (isinstance(maker, str) or _takes_render_mode(maker)):
            options["render_mode"] = "rgb_array"
        if isinstance(maker, str):  # `Gymnasium` makes the checks that matter, with errors
            env = call("it", gym.make, maker, disable_env_checker=True, **options)
        else:
            env = call("it", maker, **options)
    except EnvironmentFailed as error:
        raise UserError(f"cannot make the environment {name!r}: {error}") from error
    if not isinstance(env, gym.Env):
        raise UserError(f"{name} must return a gymnasium.Env, not {type(env).__name__}")
    with ExitStack() as unless_usable:
        unless_usable.callback(env.close)
        environment = Gymnasium(env, name, config.flatten)
        unless_usable.pop_all()
    return environment


def copies(config: Config, count: int, stack: ExitStack, hint: str) -> list[Environment]:
    """Make more copies of an environment, which `stack` closes. `hint` says how to do without."""
    try:
        return [stack.enter_context(make(config)) for _ in range(count)]
    except UserError as error:
        raise UserError(f"{error}. If it allows one copy at a time, {hint}") from error


def _maker(env: Any) -> Any:
    """Return a Gymnasium id, once its module has registered it, or a function."""
    if not isinstance(env, str) or ":" not in env:
        return env
    module, _, name = env.partition(":")
    if "<" in name or "~" in name:
        return resolve(env, "environment")
    call("its module", importlib.import_module, module)
    is_function = name not in gym.registry and all(map(str.isidentifier, name.split(".")))
    known = any(spec.name == name for spec in gym.registry.values())  # an id without its version
    return resolve(env, "environment") if is_function and not known else name


def _takes_render_mode(maker: Any) -> bool:
    parameters = inspect.signature(maker).parameters.values()
    return any(p.name == "render_mode" or p.kind is p.VAR_KEYWORD for p in parameters)
