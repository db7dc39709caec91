"""The frames of a teacher's memories, from the replay buffer in its run's checkpoint."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory.replay import SAVED_TOGETHER
from nec2dqn_tf.runs import format

if TYPE_CHECKING:
    from nec2dqn_tf.runs.saved import SavedAgent

SHOWN = 6


class Moment(NamedTuple):
    """One memory, as a recording shows it."""

    weight: float
    value: float
    step: int
    picture: np.ndarray | None  # grey; None once the replay buffer has overwritten it


class Recollection(ExitStack):
    """While entered, it finds the weightiest memories behind a decision."""

    def __init__(self, saved: SavedAgent) -> None:
        super().__init__()
        if not saved.task.images:
            raise UserError("--memories draws past frames, and this agent sees vectors")
        saved.agent.memories(np.zeros(saved.task.shape, saved.task.dtype), 0)  # or it has none
        self.agent, self.capacity = saved.agent, saved.config.replay_size
        state = self.enter_context(format.open_checkpoint(saved.folder / format.CHECKPOINT))
        self.replay = state["training"]["replay"]
        self.parts: dict[int, np.ndarray] = {}

    def of(self, state: np.ndarray, action: int) -> list[Moment]:
        found = self.agent.memories(state, action)
        rows = zip(*(column[:SHOWN].tolist() for column in found), strict=True)
        return [Moment(weight, value, step, self._picture(at)) for weight, value, step, at in rows]

    def _picture(self, place: int) -> np.ndarray | None:
        if place < max(self.replay["written"] - self.capacity, 0):
            return None
        part, row = divmod(place % self.capacity, SAVED_TOGETHER)
        if part not in self.parts:
            self.parts[part] = self.replay["slots"][str(part * SAVED_TOGETHER)]["frame"]
        frame = self.parts[part][row].astype(np.float32)
        if frame.ndim == 3:  # a grid: each channel gets a shade of its own
            frame = np.tensordot(np.arange(1, len(frame) + 1), frame, axes=1)
        return (255 * (frame - frame.min()) / (np.ptp(frame) or 1)).astype(np.uint8)
