"""The replay buffer D: a ring of single frames, from which states are stacked when sampled."""

from typing import Any, NamedTuple

import numpy as np

from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Trajectory
from nec2dqn_tf.envs.observations import Observations
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory.samplers import Uniform

SAVED_TOGETHER = 10_000  # slots per saved array, so that a resume never holds the frames twice


class Batch(NamedTuple):
    """A minibatch: the paper's (s, a, y), and N-step transitions for learners that bootstrap."""

    states: np.ndarray
    actions: np.ndarray
    returns: np.ndarray  # y, as it was stored
    rewards: np.ndarray  # Σ γʲ rₜ₊ⱼ over N steps, or up to the end of the episode
    discounts: np.ndarray  # γᴺ, or 0 after termination
    next_states: np.ndarray
    teacher_share: np.ndarray = np.zeros((), np.float32)  # λ, which a hand-over fills in
    weights: np.ndarray = np.ones((), np.float32)  # of the samples' losses
    indices: np.ndarray = np.zeros((), np.int32)  # the samples' slots
    demonstrated: np.ndarray = np.zeros((), np.float32)  # λ for each demonstration, and else 0

    def taught(self, share: float) -> Batch:
        """Return the batch with the teacher's share λ."""
        return self._replace(teacher_share=np.array(share, np.float32))


def slot_type(observations: Observations) -> np.dtype:
    """The layout of one slot."""
    return np.dtype(
        [
            ("frame", observations.dtype, observations.frame_shape),
            ("action", np.int32),
            ("reward", np.float32),
            ("discount", np.float32),
            ("return", np.float32),
            ("before", np.int32),  # earlier frames in the same episode
            ("after", np.int32),  # later frames in the same episode; 0 if it has no return yet
        ]
    )


class Replay:
    """Episodes in order, oldest overwritten first. An episode's last frame has a slot of its own.

    A *place* counts the slots ever filled, so the slot of place n is n modulo the capacity.
    """

    def __init__(
        self,
        config: Config,
        observations: Observations,
        sampler: Uniform | None = None,
        capacity: int = 0,
    ) -> None:
        self.slots = np.zeros(capacity or config.replay_size, slot_type(observations))
        self.observations, self.n_step = observations, config.n_step
        self.sampler = sampler or Uniform()
        self.written = 0  # the next place

    def __len__(self) -> int:
        return min(self.written, len(self.slots))

    def append(self, episode: Trajectory, discounts: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Store an episode from `episode.stored` on, and return the places of the returns y.

        Steps with no return yet can be looked ahead to, and are written again by the next call.
        """
        first, steps = episode.stored, len(episode.actions)
        if first:
            self.written -= int(self._read("before", np.array(self.written - 1))) + 1 - first
        places = self.written + np.arange(steps + 1 - first)
        for place, frame in zip(places, episode.frames[first:], strict=True):
            self.slots["frame"][place % len(self.slots)] = frame
        columns: dict[str, Any] = {
            "action": episode.actions[first:],
            "reward": episode.rewards[first:],
            "discount": discounts,
            "return": returns,
            "before": np.arange(first, steps + 1),
            "after": steps - first - np.arange(len(returns)),
        }
        kept = slice(-len(self.slots), None)  # of an episode that is longer than the buffer
        for name, values in columns.items():
            padded = np.append(values, np.zeros(len(places) - len(values)))
            self.slots[name][places[kept] % len(self.slots)] = padded[kept]
        slots = places[kept] % len(self.slots)
        self.sampler.add(slots, self.slots["after"][slots] > 0)
        self.written += len(places)
        return places[: len(returns)]

    def sample(self, size: int, random: np.random.Generator) -> Batch:
        """Draw transitions, with replacement."""
        oldest, history = self.written - len(self), self.observations.history
        at = np.zeros(0, np.int64)
        while len(at) < size:
            drawn = self.sampler.draw(oldest, self.written, size - len(at), random)
            whole = drawn - np.minimum(self._read("before", drawn), history - 1) >= oldest
            at = np.append(at, drawn[whole & (self._read("after", drawn) > 0)])

        ahead = np.minimum(self._read("after", at), self.n_step)
        window = np.arange(ahead.max())
        inside = window < ahead[:, None]
        rewards = np.where(inside, self._read("reward", at[:, None] + window), 0)
        discounts = np.where(inside, self._read("discount", at[:, None] + window), 1).cumprod(1)
        rewards[:, 1:] *= discounts[:, :-1]
        indices = (at % len(self.slots)).astype(np.int32)
        return Batch(
            states=self._states(at),
            actions=self._read("action", at),
            returns=self._read("return", at),
            rewards=rewards.sum(axis=1),
            discounts=discounts[:, -1],
            next_states=self._states(at + ahead),
            weights=self.sampler.weights(indices),
            indices=indices,
        )

    def state(self) -> State:
        filled = self.slots[: len(self)]
        starts = range(0, len(filled), SAVED_TOGETHER)
        parts = {str(start): filled[start : start + SAVED_TOGETHER] for start in starts}
        return {"written": self.written, "slots": parts, "sampler": self.sampler.state()}

    def restore(self, state: State) -> None:
        self.written = state["written"]
        self.sampler.restore(state.get("sampler", {}))
        for start in range(0, len(self), SAVED_TOGETHER):
            part = state["slots"][str(start)]
            room = self.slots[: len(self)][start : start + SAVED_TOGETHER]
            if (part.dtype, part.shape) != (room.dtype, room.shape):
                raise UserError("the saved replay buffer does not fit these settings")
            room.view(np.uint8)[:] = part.view(np.uint8)

    def _read(self, column: str, at: np.ndarray) -> np.ndarray:
        return self.slots[column][at % len(self.slots)]

    def _states(self, at: np.ndarray) -> np.ndarray:
        """Stack each slot's history. An episode's first frame stands in for any before it."""
        history = np.arange(self.observations.history)[::-1]
        back = np.minimum(history, self._read("before", at)[:, None])
        return self._read("frame", at[:, None] - back).reshape(-1, *self.observations.state_shape)
