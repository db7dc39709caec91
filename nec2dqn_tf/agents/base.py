"""What the training loop asks of an agent, and of a teacher."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from nec2dqn_tf.errors import UserError

if TYPE_CHECKING:  # `Config` reads the catalogue, so importing this package must be quick
    import numpy as np

    from nec2dqn_tf.checkpoint import State
    from nec2dqn_tf.config import Config
    from nec2dqn_tf.envs.task import Task
    from nec2dqn_tf.memory.replay import Batch

# Figures for the log, by name. An array holds one for each sample, and its mean is logged.
Diagnostics = dict[str, Any]


class Estimate(NamedTuple):
    """An agent's view of one state in training."""

    q: Any  # (actions,)
    diagnostics: Diagnostics
    bonus: np.ndarray | float = 0.0  # steers the choice of action, and enters no target
    key: np.ndarray | None = None  # a teacher's embedding h, which the trajectory keeps


class Agent(ABC):
    """An agent estimates Q, learns from a batch, and hands over its state."""

    # A subclass may declare these, and inherits what it leaves out. `catalogue` has ours.
    label: ClassVar[str]
    setting_groups: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}
    defining: ClassVar[tuple[str, ...]] = ()

    def __init__(self, config: Config, task: Task) -> None:
        self.config, self.task = config, task
        self.parts: dict[str, Any] = {}  # models and optimisers, whose variables are saved

    @abstractmethod
    def q_values(self, states: np.ndarray) -> np.ndarray:
        """Return Q, (batch, actions), and change nothing."""

    @abstractmethod
    def learn(self, batch: Batch) -> Diagnostics:
        """Make one update."""

    def estimate(self, state: np.ndarray) -> Estimate:
        """Look at the state that training is about to act in."""
        return Estimate(self.q_values(state[None])[0], {})

    def errors(self, losses: np.ndarray) -> np.ndarray:
        """Return the |δ| that prioritised replay ranks samples by, given their losses."""
        return losses

    def can_plan(self, now: int, step: int) -> bool:
        """Say whether `plan` may work out now, on another thread, the update of a later step."""
        return False

    def plan(self, batch: Batch) -> Callable[[], Diagnostics]:
        """Work out an update, change nothing, and return the function that makes it."""
        raise NotImplementedError

    def advance(self, step: int) -> None:  # noqa: B027
        """Hear that `step` steps have been taken."""

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        """Return quantiles of the return, (batch, actions, taus)."""
        raise UserError(f"{self.config.declaration.label} learns means, so it has no quantiles")

    def q_network(self) -> Any:
        """Return the Keras model from states to Q."""
        raise UserError(f"{self.config.declaration.label} has no `q_network` method to export")

    def start_from(self, trained: State) -> None:
        """Take the weights of a trained agent of this kind, given its state."""
        from nec2dqn_tf import variables

        for name, part in self.parts.items():
            if name in trained and hasattr(part, "trainable_variables"):
                variables.restore(part, trained[name])

    def state(self) -> State:
        """Return everything that `restore` needs to make a new agent equal to this one."""
        from nec2dqn_tf import variables

        return {name: variables.state(part) for name, part in self.parts.items()}

    def restore(self, state: State) -> None:
        """Take back a state."""
        from nec2dqn_tf import variables

        for name, part in self.parts.items():
            variables.restore(part, state[name])


class Memories(NamedTuple):
    """The past moments behind a teacher's Q for one action, the weightiest first."""

    weights: np.ndarray
    returns: np.ndarray
    steps: np.ndarray  # the step that each was seen at, or -1 where that was not recorded
    places: np.ndarray  # where its frame went in the replay buffer


class Teacher(Agent):
    """An agent that learns at once from the episodes that it is shown."""

    @abstractmethod
    def remember(
        self, keys: np.ndarray, actions: np.ndarray, returns: np.ndarray, origins: np.ndarray
    ) -> None:
        """Take in (hₜ, aₜ, yₜ). Each origin is the step, and its place in the replay buffer."""

    @abstractmethod
    def memories(self, state: np.ndarray, action: int) -> Memories:
        """Return the moments that Q(state, action) rests on."""
