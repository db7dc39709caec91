"""The replay buffer D: a ring of single frames, from which states are stacked when sampled."""

from typing import NamedTuple

import numpy as np

from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.world import Episode, World

_SAVED_TOGETHER = 10_000  # slots per saved array, so that a resume never holds the frames twice


class Batch(NamedTuple):
    """A minibatch: the paper's (s, a, y), and N-step transitions for learners that bootstrap."""

    states: np.ndarray
    actions: np.ndarray
    returns: np.ndarray  # y, as stored at the end of its episode
    rewards: np.ndarray  # Σ γʲ rₜ₊ⱼ over N steps, or up to the end of the episode
    discounts: np.ndarray  # γᴺ, or 0 after termination
    next_states: np.ndarray
    teacher_share: np.ndarray  # λ, a scalar: 0 without a teacher


def slot_type(world: World) -> np.dtype:
    """The layout of one slot."""
    return np.dtype(
        [
            ("frame", np.uint8 if len(world.frame_shape) == 2 else np.float32, world.frame_shape),
            ("action", np.int32),
            ("reward", np.float32),
            ("discount", np.float32),
            ("return", np.float32),
            ("before", np.int32),  # earlier frames in the same episode
            ("after", np.int32),  # later frames in the same episode
        ]
    )


class Replay:
    """Whole episodes, oldest overwritten first. An episode's final frame has a slot of its own."""

    def __init__(self, config: Config, world: World) -> None:
        self.slots = np.zeros(config.replay_size, slot_type(world))
        self.history, self.n_step = world.history, config.n_step
        self.written = 0  # slots ever filled; the nth is at n modulo the capacity

    def __len__(self) -> int:
        return min(self.written, len(self.slots))

    def append(self, episode: Episode, discounts: np.ndarray, returns: np.ndarray) -> None:
        """Store a finished episode, with the discount and the return y of each step."""
        steps = len(episode.actions)
        for t, frame in enumerate(episode.frames):
            taken = (0, 0, 0, 0)
            if t < steps:
                taken = (episode.actions[t], episode.rewards[t], discounts[t], returns[t])  # type: ignore[assignment]
            self.slots[self.written % len(self.slots)] = (frame, *taken, t, steps - t)
            self.written += 1

    def sample(self, size: int, random: np.random.Generator) -> Batch:
        """Draw transitions uniformly, with replacement."""
        oldest = self.written - len(self)
        at = np.zeros(0, np.int64)
        while len(at) < size:
            drawn = random.integers(oldest, self.written, size - len(at))
            whole = drawn - np.minimum(self._read("before", drawn), self.history - 1) >= oldest
            at = np.append(at, drawn[whole & (self._read("after", drawn) > 0)])

        ahead = np.minimum(self._read("after", at), self.n_step)
        window = np.arange(ahead.max())
        inside = window < ahead[:, None]
        rewards = np.where(inside, self._read("reward", at[:, None] + window), 0)
        discounts = np.where(inside, self._read("discount", at[:, None] + window), 1).cumprod(1)
        rewards[:, 1:] *= discounts[:, :-1]
        return Batch(
            states=self._states(at),
            actions=self._read("action", at),
            returns=self._read("return", at),
            rewards=rewards.sum(axis=1),
            discounts=discounts[:, -1],
            next_states=self._states(at + ahead),
            teacher_share=np.zeros((), np.float32),
        )

    def state(self) -> State:
        filled = self.slots[: len(self)]
        starts = range(0, len(filled), _SAVED_TOGETHER)
        parts = {str(start): filled[start : start + _SAVED_TOGETHER] for start in starts}
        return {"written": self.written, "slots": parts}

    def restore(self, state: State) -> None:
        self.written = state["written"]
        for start, part in state["slots"].items():
            self.slots[int(start) : int(start) + len(part)] = part

    def _read(self, column: str, at: np.ndarray) -> np.ndarray:
        return self.slots[column][at % len(self.slots)]

    def _states(self, at: np.ndarray) -> np.ndarray:
        """Stack each slot's history. An episode's first frame stands in for any before it."""
        back = np.minimum(np.arange(self.history)[::-1], self._read("before", at)[:, None])
        return self._read("frame", at[:, None] - back)
