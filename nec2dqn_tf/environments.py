"""From a Gymnasium id to a `World`, and the measurements that its networks are built from."""

from typing import Any, NamedTuple

import ale_py
import cv2
import gymnasium as gym
import numpy as np

from nec2dqn_tf.atari import Atari, shrink
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import SCREEN, Config, flag
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.streams import draw_seed, stream
from nec2dqn_tf.world import Episode, Outcome, World

gym.register_envs(ale_py)
gym.register("Corridor-v0", "nec2dqn_tf.tasks:Corridor", max_episode_steps=16)

SURVEY_STEPS = 700
_ATARI_ONLY = ("sticky", "clip_rewards", "life_ends_return")


class Task(NamedTuple):
    """What an agent is told of its environment. Networks see (state − mean) / scale."""

    actions: int
    shape: tuple[int, ...]  # of a state: (history, 84, 84), or (1, features)
    mean: np.ndarray
    scale: np.ndarray

    @property
    def images(self) -> bool:
        return len(self.shape) == 3

    @classmethod
    def from_state(cls, state: State) -> "Task":
        return cls(state["actions"], tuple(state["shape"]), state["mean"], state["scale"])


class Gymnasium(World):
    """Any other environment. Images are treated as Atari's are; the rest is flattened."""

    def __init__(self, env: gym.Env[Any, Any], name: str) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise UserError(f"{name} does not have discrete actions: they are {env.action_space}")
        self.env, self.space = env, env.observation_space
        if not self.space.is_np_flattenable:
            raise UserError(f"{name}'s observations have no fixed size: they are {self.space}")
        self.actions, self.first_action = int(env.action_space.n), int(env.action_space.start)
        shape = self.space.shape or ()
        pixels = self.space.dtype == np.uint8 and len(shape) >= 2 and min(shape[:2]) >= 32
        self.images = pixels and shape[2:] in ((), (1,), (3,))
        self.history = 4 if self.images else 1
        self.frame_shape = (SCREEN, SCREEN) if self.images else (gym.spaces.flatdim(self.space),)

    def begin(self, seed: int) -> np.ndarray:
        return self._frame(self.env.reset(seed=seed)[0])

    def advance(self, action: int) -> Outcome:
        observation, reward, terminated, truncated, _ = self.env.step(self.first_action + action)
        score, last = float(reward), bool(terminated or truncated)
        return Outcome(self._frame(observation), score, score, bool(terminated), last)

    def picture(self) -> np.ndarray:
        try:
            picture: Any = self.env.render()
        except (gym.error.DependencyNotInstalled, NotImplementedError) as error:
            raise UserError(f"the environment cannot draw itself: {error}") from error
        if picture is None:
            raise UserError("the environment cannot draw itself: it has no rgb_array render mode")
        return picture

    def action_names(self) -> list[str]:
        return [str(self.first_action + action) for action in range(self.actions)]

    def close(self) -> None:
        self.env.close()

    def _frame(self, observation: Any) -> np.ndarray:
        if not self.images:
            return np.array(gym.spaces.flatten(self.space, observation), np.float32)
        coloured = observation.shape[2:] == (3,)
        return shrink(cv2.cvtColor(observation, cv2.COLOR_RGB2GRAY) if coloured else observation)


def make(config: Config, *, render: bool = False) -> World:
    """Build a new copy of a run's environment."""
    try:
        spec = gym.registry.get(config.env.rpartition(":")[2])
        if spec is None or "AtariEnv" not in str(spec.entry_point):
            env = gym.make(
                config.env, **(dict[str, Any](render_mode="rgb_array") if render else {})
            )
            spec = env.spec
    except (gym.error.Error, ImportError, TypeError, ValueError) as error:
        raise UserError(f"cannot make the environment {config.env!r}: {error}") from error
    if spec is not None and "AtariEnv" in str(spec.entry_point):
        options = spec.kwargs
        return Atari(options["game"], config, options.get("mode"), options.get("difficulty"))
    for name in _ATARI_ONLY:
        if getattr(config, name) != getattr(Config, name):
            raise UserError(f"{flag(name)} applies only to Atari games, not to {config.env}")
    return Gymnasium(env, config.env)


def survey(world: World, config: Config) -> Task:
    """Measure the inputs' mean and scale over a little random play.

    Pong is nearly all background. Unless that is taken away, the keys of different states lie
    closer together than one update moves them, and NEC learns nothing.
    """
    shape = (world.history, *world.frame_shape)
    images = len(world.frame_shape) == 2
    if config.plain_pixels:
        zero = np.zeros(world.frame_shape, np.float32)
        return Task(world.actions, shape, zero, zero + (255 if images else 1))
    random = stream(config.seed, "survey")
    seen: list[np.ndarray] = []
    while len(seen) < SURVEY_STEPS:
        episode = Episode(world, draw_seed(random), SURVEY_STEPS - len(seen))
        while not episode.over:
            episode.take(int(random.integers(world.actions)))
        seen += episode.frames
    frames = np.array(seen, np.float32)
    mean = frames.mean(axis=0)
    if images:
        scale = np.full_like(mean, 4 * max((frames - mean).std(), 1.0))
    else:  # features have their own units; a flag, or one that never moved, is left as it is
        spread = frames.std(axis=0)
        leave = (spread < 1e-6) | np.isin(frames, (0, 1)).all(axis=0)
        scale = np.where(leave, 1, 4 * spread).astype(np.float32)
    return Task(world.actions, shape, mean, scale)
