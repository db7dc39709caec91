"""What the training loop needs of an environment, and an episode in progress."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nec2dqn_tf.envs.observations import Observations


class Outcome(NamedTuple):
    """The result of one action."""

    frame: np.ndarray
    score: float
    reward: float  # the score as it is learnt from
    terminal: bool  # nothing later counts towards the return
    last: bool  # the episode is over; without `terminal`, that is a time limit


class Environment(ABC):
    """An environment that gives single frames, as its `observations` describe them."""

    actions: int
    observations: Observations
    observation: Any  # the latest, before it became a frame
    first_action = 0  # the environment's own number for our action 0
    frames_per_step = 1
    longest_wait = math.inf  # steps that may wait for their episode's end before they are stored
    reward_threshold: float | None = None
    stock_game = False  # an Atari game under our own protocol

    @abstractmethod
    def reset(self, seed: int) -> np.ndarray:
        """Start the episode that belongs to a seed, and return its first frame."""

    @abstractmethod
    def step(self, action: int) -> Outcome:
        """Take an action, numbered from 0."""

    @abstractmethod
    def render(self) -> np.ndarray:
        """Return what a person would see, as RGB."""

    @abstractmethod
    def action_names(self) -> list[str]:
        """Return a label for each action."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the environment holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(eq=False)
class Trajectory:
    """What happened in an episode. There is one more frame than there are actions."""

    frames: list[np.ndarray]
    actions: list[int]
    rewards: list[float]
    terminals: list[bool]
    stored: int = 0  # steps that have entered the replay buffer


class Episode(Trajectory):
    """An episode being played: the trajectory G of Algorithm 1."""

    def __init__(self, environment: Environment, seed: int, time_limit: int) -> None:
        self.environment, self.time_limit = environment, time_limit
        super().__init__([environment.reset(seed)], [], [], [])
        self._recent = np.stack(self.frames * environment.observations.history)
        self.values: list[float] = []  # max_a Q_N2D(sₜ, a), as it was when acting
        self.keys: list[np.ndarray] = []  # hₜ, while there is a teacher
        self.forecasts: list[list[float]] = []  # the teacher's and the student's Q(sₜ, aₜ)
        self.score = 0.0
        self.over = False

    @property
    def state(self) -> np.ndarray:
        """The last few frames, oldest first."""
        return self._recent.reshape(self.environment.observations.state_shape)

    def take(self, action: int) -> None:
        """Take an action, and append it and its outcome to the trajectory."""
        outcome = self.environment.step(action)
        self.frames.append(outcome.frame)
        self.actions.append(action)
        self.rewards.append(outcome.reward)
        self.terminals.append(outcome.terminal)
        self._recent = np.concatenate([self._recent[1:], outcome.frame[None]])
        self.score += outcome.score
        self.over = outcome.last or len(self.actions) >= self.time_limit

    def note(self, value: float, key: np.ndarray | None, forecasts: list[float]) -> None:
        """Append what the agent made of the state in which it last acted."""
        self.values.append(value)
        if key is not None:
            self.keys.append(key)
        if len(forecasts) == 2:
            self.forecasts.append(forecasts)

    def next_to_store(self, count: int, now: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the keys, the actions and the run's step numbers of the next steps to store."""
        span = slice(self.stored, self.stored + count)
        steps = np.arange(now - len(self.actions), now)
        return np.array(self.keys[span]), np.array(self.actions[span]), steps[span]
