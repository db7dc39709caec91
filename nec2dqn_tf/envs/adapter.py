"""Any Gymnasium environment with discrete actions, used as its owner made it."""

import math
import numbers
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from nec2dqn_tf.envs.base import Environment, Outcome
from nec2dqn_tf.envs.observations import Observations, is_picture
from nec2dqn_tf.errors import EnvironmentFailed, UserError

LONGEST_WAIT = 500
MOST_ACTIONS = 100_000
MOST_FEATURES = 10_000_000


def call(name: str, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Run an environment's own code, and blame it for what that raises."""
    try:
        return function(*arguments, **keywords)
    except UserError:
        raise
    except (Exception, KeyboardInterrupt) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(last.filename).name}, line {last.lineno}"
        if isinstance(error, KeyboardInterrupt):
            raise EnvironmentFailed(f"{name} was interrupted") from error
        raise EnvironmentFailed(
            f"{name} raised {type(error).__name__}: {error} ({where})"
        ) from error


class Gymnasium(Environment):
    """Checks all that the environment gives, so that its faults are not taken for the agent's."""

    def __init__(self, env: gym.Env[Any, Any], name: str, flatten: bool) -> None:
        self.env, self.name = env, name
        actions = _discrete_actions(env, name)
        self.actions, self.first_action = int(actions.n), int(actions.start)
        _check_flattenable(env.observation_space, name)
        self.observations = Observations(env.observation_space, flatten=flatten)
        if not flatten and (stacker := _frame_stacker(env)):
            self.observations = Observations(stacker.env.observation_space, stacker.stack_size)
        self.reward_threshold = env.spec.reward_threshold if env.spec else None
        if hasattr(env.unwrapped, "ale"):
            self.frames_per_step = self._emulator_frames()
        else:
            self.longest_wait = LONGEST_WAIT

    def reset(self, seed: int) -> np.ndarray:
        result = call(self.name, self.env.reset, seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise self._fault("reset must return (observation, info)")
        return self._frame(result[0])

    def step(self, action: int) -> Outcome:
        result = call(self.name, self.env.step, self.first_action + action)
        if not (isinstance(result, tuple) and len(result) == 5):
            raise self._fault("step must return (observation, reward, terminated, truncated, info)")
        observation, reward, terminated, truncated, _ = result
        if not isinstance(reward, numbers.Real | np.bool_) and np.shape(reward) != ():
            raise self._fault(
                f"a reward must be one number, not {reward!r}; TransformReward can make it one"
            )
        if reward is None or not math.isfinite(score := float(reward)):
            raise EnvironmentFailed(f"{self.name} gave a reward of {reward}")
        last = bool(terminated or truncated)
        return Outcome(self._frame(observation), score, score, bool(terminated), last)

    def render(self) -> np.ndarray:
        picture = call(self.name, self.env.render) if self.env.render_mode == "rgb_array" else None
        if picture is None:
            raise UserError(f"{self.name} cannot draw itself: it has no rgb_array render mode")
        return picture

    def action_names(self) -> list[str]:
        return [str(self.first_action + action) for action in range(self.actions)]

    def close(self) -> None:
        call(self.name, self.env.close)

    def _frame(self, observation: Any) -> np.ndarray:
        self.observation = observation
        try:
            frame = self.observations.frame(observation)
        except (ValueError, TypeError, LookupError) as error:
            raise self._fault(f"an observation does not fit its space: {error}") from error
        if frame.dtype.kind == "f" and not np.isfinite(frame).all():
            raise EnvironmentFailed(f"{self.name} gave an observation that is NaN or infinite")
        return frame

    def _fault(self, rule: str) -> EnvironmentFailed:
        return EnvironmentFailed(f"{self.name} breaks Gymnasium's API: {rule}")

    def _emulator_frames(self) -> int:
        """Count the frames in a step of a user's Atari game, whichever wrappers skip them."""
        ale = self.env.unwrapped.ale  # type: ignore[attr-defined]
        self.reset(0)
        before, steps = ale.getFrameNumber(), 1
        while not self.step(0).last and steps < 30:
            steps += 1
        return max(round((ale.getFrameNumber() - before) / steps), 1)


def _discrete_actions(env: gym.Env[Any, Any], name: str) -> gym.spaces.Discrete[Any]:
    space = env.action_space
    if not isinstance(space, gym.spaces.Discrete):
        helper = "DiscretizeAction" if isinstance(space, gym.spaces.Box) else "TransformAction"
        raise UserError(
            f"{name} does not have discrete actions: they are {space}; "
            f"gymnasium.wrappers.{helper} can give it some"
        )
    if space.n > MOST_ACTIONS:
        raise UserError(f"{name} has {space.n:,} actions, and the limit is {MOST_ACTIONS:,}")
    return space


def _check_flattenable(space: gym.Space[Any], name: str) -> None:
    parts = dict(space.items()) if isinstance(space, gym.spaces.Dict) else {}
    usable = [key for key, part in parts.items() if _flattenable(part)]
    if _flattenable(space):
        if (features := gym.spaces.flatdim(space)) > MOST_FEATURES:
            raise UserError(
                f"{name}'s observations hold {features:,} numbers, "
                f"and the limit is {MOST_FEATURES:,}"
            )
    elif usable:
        unusable = ", ".join(repr(key) for key in parts if key not in usable)
        pictures = [key for key in usable if is_picture(parts[key])]
        raise UserError(
            f"{name}'s observation has {unusable}, which is not numbers of a fixed size; "
            f"gymnasium.wrappers.FilterObservation(env, {pictures[:1] or usable}) leaves it out"
        )
    else:
        raise UserError(
            f"{name}'s observations are {space}, not numbers of a fixed size; "
            "gymnasium.wrappers.TransformObservation can make them so"
        )


def _flattenable(space: gym.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:
        return False


def _frame_stacker(env: gym.Env[Any, Any]) -> Any:
    """Return the wrapper that stacks pictures as we do, if its stacks reach us untouched."""
    for wrapper in _wrappers(env):
        if isinstance(wrapper, gym.wrappers.FrameStackObservation):
            ours = wrapper.padding_type == "reset" and is_picture(wrapper.env.observation_space)
            return wrapper if ours else None
        ours = type(wrapper).__module__.startswith("gymnasium.")
        if not ours or isinstance(wrapper, gym.ObservationWrapper):
            break
    return None


def _wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
