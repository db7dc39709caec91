"""What an agent is told of its environment, and the measurements that go into it."""

from typing import NamedTuple

import numpy as np

from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment, Episode
from nec2dqn_tf.envs.observations import LARGE
from nec2dqn_tf.streams import draw_seed, stream

SURVEY_STEPS = 700
FILM_STEPS = 3_000


class Task(NamedTuple):
    """The actions, and the states. Networks see (state − mean) / scale."""

    actions: int
    shape: tuple[int, ...]  # of a state: (channels, height, width), or (1, features)
    mean: np.ndarray  # of one frame, as is the scale
    scale: np.ndarray
    dtype: str = "float32"
    film: np.ndarray | None = None  # of random play, for `Blobs`; only a new run has it

    @property
    def images(self) -> bool:
        return len(self.shape) == 3

    @property
    def large(self) -> bool:
        """Whether the states are screens, rather than small grids or vectors."""
        return self.images and min(self.shape[1:]) >= LARGE

    def mismatch(self, environment: Environment) -> str:
        """Say how an environment differs from the one that this describes, if it does."""
        actions, shape = environment.actions, environment.observations.state_shape
        if (self.actions, self.shape) == (actions, shape):
            return ""
        return (
            f"it had {self.actions} actions and states of {self.shape}, not {actions} and {shape}"
        )

    @classmethod
    def from_state(cls, state: State) -> Task:
        saved = (state[name] for name in cls._fields if name != "film")
        return cls(*saved)._replace(shape=tuple(state["shape"]))

    def state(self) -> State:
        return {name: value for name, value in self._asdict().items() if name != "film"}


def survey(environment: Environment, config: Config) -> Task:
    """Describe an environment. For standardised input, measure it over a little random play.

    Pong is nearly all background. Unless that is taken away, the keys of different states lie
    close together beside the distance that one update moves them.
    """
    seen = environment.observations
    mean = np.zeros(seen.frame_shape, np.float32)
    scale = mean + (255 if seen.screen and seen.dtype == "uint8" else 1)
    if not config.plain_pixels:
        episodes = _random_play(environment, stream(config.seed, "survey"), SURVEY_STEPS)
        frames = np.concatenate(episodes, dtype=np.float32)
        if seen.screen:
            mean, least = frames.mean(axis=0), 1.0 if seen.dtype == "uint8" else 1e-6
            scale = np.full_like(mean, 4 * max((frames - mean).std(), least))
        elif seen.picture:  # a grid's cells share their filters, so a channel has one scale
            scale = mean + np.abs(frames).max(axis=(0, -2, -1), keepdims=True)[0].clip(1)
        else:  # features have their own units; a flag, or one that never moved, is left as it is
            mean, spread = frames.mean(axis=0), frames.std(axis=0)
            leave = (spread < 1e-6) | np.isin(frames, (0, 1)).all(axis=0)
            scale = np.where(leave, 1, 4 * spread).astype(np.float32)
    return Task(
        environment.actions, seen.state_shape, mean, scale, seen.dtype, film(environment, config)
    )


def film(environment: Environment, config: Config) -> np.ndarray | None:
    """Return the screens of some random play, if NEC's keys need them."""
    if not (config.keys == "blobs" and config.applies("keys") and environment.observations.screen):
        return None
    episodes = _random_play(environment, stream(config.seed, "film"), FILM_STEPS)
    # A console's first frame can have other colours, which would pass for motion everywhere.
    frames = np.concatenate([each[1:] for each in episodes])
    return frames if frames.ndim == 3 else frames[:, -1]


def _random_play(
    environment: Environment, random: np.random.Generator, steps: int
) -> list[np.ndarray]:
    """Return each episode's frames."""
    episodes = []
    while steps > 0:
        episode = Episode(environment, draw_seed(random), steps)
        while not episode.over:
            episode.take(int(random.integers(environment.actions)))
        episodes.append(np.array(episode.frames))
        steps -= len(episode.frames)
    return episodes
