"""A trained agent, as a user's program sees it."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from nec2dqn_tf import agents, backend, checkpoint
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.errors import UserError


class SavedAgent:
    """An agent from a checkpoint, with the run's `config` and the `step` it had reached.

    An observation is 84×84×4 uint8 for images, oldest frame first, and otherwise a flat vector.
    """

    def __init__(self, config: Config, path: Path) -> None:
        backend.start()
        with checkpoint.opened(path) as state:
            self.agent = agents.build(config, Task.from_state(state["task"]))
            self.agent.restore(state["training"]["agent"])
        self.config, self.step = config, self.agent.step

    def q_values(self, observation: ArrayLike) -> np.ndarray:
        """Return Q for each action."""
        return self.agent.q_values(self._states(observation))[0]

    def quantiles(self, observation: ArrayLike, taus: ArrayLike) -> np.ndarray:
        """Return the return's quantiles at fractions between 0 and 1: (actions, taus)."""
        fractions = np.array(taus, np.float32, ndmin=1)
        if fractions.ndim != 1 or not ((fractions >= 0) & (fractions <= 1)).all():
            raise UserError(f"taus must be a list of fractions between 0 and 1, got {taus!r}")
        return self.agent.quantiles(self._states(observation), fractions)[0]

    def _states(self, observation: ArrayLike) -> np.ndarray:
        task, array = self.agent.task, np.asarray(observation)
        history, *frame = task.shape
        if task.images and (array.shape, array.dtype) == ((*frame, history), np.uint8):
            return np.moveaxis(array, -1, 0)[None]
        if not task.images and array.shape == tuple(frame):
            return array.astype(np.float32)[None, None]
        wanted = f"uint8 of shape {(*frame, history)}" if task.images else f"of shape {(*frame,)}"
        raise UserError(f"the observation must be {wanted}, got {array.dtype} {array.shape}")
