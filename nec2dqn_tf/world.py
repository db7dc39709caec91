"""What the training loop needs of an environment, and an episode in progress."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np


class Outcome(NamedTuple):
    """The result of one action."""

    frame: np.ndarray
    score: float
    reward: float  # the score as it is learnt from
    terminal: bool  # nothing later counts towards the return
    last: bool  # the episode is over; without `terminal`, that is a time limit


class World(ABC):
    """An environment that gives single frames: grey uint8 images, or float32 vectors."""

    actions: int
    frame_shape: tuple[int, ...]
    history: int = 1  # frames in a state
    frames_per_step: int = 1

    @abstractmethod
    def begin(self, seed: int) -> np.ndarray:
        """Start the episode that belongs to a seed, and return its first frame."""

    @abstractmethod
    def advance(self, action: int) -> Outcome:
        """Take an action, numbered from 0."""

    @abstractmethod
    def picture(self) -> np.ndarray:
        """Return what a person would see, as RGB."""

    @abstractmethod
    def action_names(self) -> list[str]:
        """Return a label for each action."""

    def close(self) -> None:  # noqa: B027
        """Release whatever the environment holds."""


class Episode:
    """An episode being played: the trajectory G of Algorithm 1."""

    def __init__(self, world: World, seed: int, time_limit: int) -> None:
        self.world, self.time_limit = world, time_limit
        self.frames = [world.begin(seed)]
        self.state = np.stack(self.frames * world.history)  # oldest frame first
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.terminals: list[bool] = []
        self.score = 0.0
        self.over = False

    def take(self, action: int) -> None:
        """Take an action, and append it and its outcome to the trajectory."""
        outcome = self.world.advance(action)
        self.frames.append(outcome.frame)
        self.actions.append(action)
        self.rewards.append(outcome.reward)
        self.terminals.append(outcome.terminal)
        self.state = np.concatenate([self.state[1:], outcome.frame[None]])
        self.score += outcome.score
        self.over = outcome.last or len(self.actions) >= self.time_limit
