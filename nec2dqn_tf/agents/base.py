"""What the training loop asks of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nec2dqn_tf import networks
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.replay import Batch

Diagnostics = dict[str, float]


class Estimate(NamedTuple):
    """An agent's view of one state in training."""

    q: np.ndarray  # (actions,)
    diagnostics: Diagnostics
    bonus: np.ndarray | float = 0.0  # steers the choice of action, and enters no target


class Agent(ABC):
    """An agent estimates Q, learns from a batch, remembers an episode and hands over its state."""

    # For agents outside the catalogue: the groups of settings they take, and their own defaults.
    setting_groups: ClassVar[str] = "learner"
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task = config, task
        self.step = 0
        self.parts: dict[str, Any] = {}  # models and optimisers, whose variables are saved

    @abstractmethod
    def q_values(self, states: np.ndarray) -> np.ndarray:
        """Return Q, (batch, actions), and change nothing."""

    @abstractmethod
    def learn(self, batch: Batch) -> Diagnostics:
        """Make one update."""

    def estimate(self, state: np.ndarray) -> Estimate:
        """Look at the state that training is about to act in."""
        q = self.q_values(state[None])[0]
        return Estimate(q, {"student_q": float(q.max())})

    def remember(self, actions: np.ndarray, returns: np.ndarray) -> None:  # noqa: B027
        """Take in the actions and returns y of the states estimated since the last call."""

    def advance(self, step: int) -> None:
        """Hear that `step` steps have been taken."""
        self.step = step

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        """Return quantiles of the return, (batch, actions, taus)."""
        raise UserError(f"{self.config.agent} learns no distribution, so it has no quantiles")

    def state(self) -> State:
        """Return everything that `restore` needs to make a new agent equal to this one."""
        parts = {name: networks.values_of(part.variables) for name, part in self.parts.items()}
        return {"step": self.step, **parts}

    def restore(self, state: State) -> None:
        """Take back a state."""
        self.step = state["step"]
        for name, part in self.parts.items():
            networks.assign(part.variables, state[name])
