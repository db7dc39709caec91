"""DQN, Double DQN and N-step DQN, which differ only in their targets."""

from collections.abc import Callable

import keras
import numpy as np

from nec2dqn_tf import equations, networks
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.learner import Learner
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch


class DQN(Learner):
    """Mnih et al. (2015): the target network values the next state (equation 4)."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        # The gradient can be worked out ahead, if no subclass of a user's may have side effects.
        self._in_two_parts = task.large and type(self).__module__ == __name__
        self._gradients = self.compiled(self._gradients_of, xla=False, on_device=True)

    def network(self, random: np.random.Generator) -> keras.Model:
        return networks.q_network(self.config, self.task, random)

    def next_values(self, next_states: Tensor) -> Tensor:
        """Return the value to bootstrap from, (batch,)."""
        return equations.max_value(self.target(next_states))

    def targets(self, batch: Batch) -> Tensor:
        """Return the agent's own targets, blended with the stored y while it has a teacher."""
        own = batch.rewards + batch.discounts * self.next_values(batch.next_states)
        return equations.blend(batch.teacher_share, batch.returns, own)

    def loss(self, batch: Batch) -> Callable[[], Tensor]:
        """Return equation 28, per sample, as a function of the online network's weights."""
        targets = self.targets(batch)
        return lambda: equations.huber(
            targets - equations.of_actions(self.batch_q(batch), batch.actions),
            self.config.error_clip,
        )

    def update(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": self.optimiser.descend(self.loss(batch), batch.weights)}

    def learn(self, batch: Batch) -> Diagnostics:
        return self.plan(batch)() if self._in_two_parts else super().learn(batch)

    def errors(self, losses: np.ndarray) -> np.ndarray:
        inner = np.minimum(np.sqrt(2 * losses), clip := self.config.error_clip)
        return inner + (losses - inner**2 / 2) / clip  # Huber's inverse

    def can_plan(self, now: int, step: int) -> bool:
        period = self.config.target_period
        return self._in_two_parts and (
            self.target is self.online or now // period == step // period
        )

    def plan(self, batch: Batch) -> Callable[[], Diagnostics]:
        losses, gradients = self._gradients(*batch)

        def update() -> Diagnostics:
            self.optimiser.step(*gradients)
            return {"loss": np.asarray(losses)}

        return update

    def _gradients_of(self, batch: Batch) -> tuple[Tensor, list[Tensor]]:
        return self.optimiser.gradients(self.loss(batch), batch.weights)


class DoubleDQN(DQN):
    """Van Hasselt et al. (2016): the online network chooses the next action (equation 8)."""

    def next_values(self, next_states: Tensor) -> Tensor:
        return equations.double_value(self.online(next_states), self.target(next_states))


class NStepDQN(DQN):
    """The paper's student: it has no target network, and learns the stored y (equation 26).

    With `fresh_targets` it has targets of its own, bootstrapped from its current network.
    """

    def targets(self, batch: Batch) -> Tensor:
        return super().targets(batch) if self.config.fresh_targets else batch.returns
