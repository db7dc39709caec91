"""DQN, Double DQN and N-step DQN, which differ only in their targets."""

import keras
import numpy as np

from nec2dqn_tf import equations, networks
from nec2dqn_tf.agents.learner import Learner
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.memory.replay import Batch


class DQN(Learner):
    """Mnih et al. (2015): the target network values the next state (equation 4)."""

    def network(self, random: np.random.Generator) -> keras.Model:
        return networks.q_network(self.config, self.task, random)

    def next_values(self, next_states: Tensor) -> Tensor:
        """Return the value to bootstrap from, (batch,)."""
        return equations.max_value(self.target(next_states))

    def targets(self, batch: Batch) -> Tensor:
        """Return the agent's own targets, blended with the stored y while it has a teacher."""
        own = batch.rewards + batch.discounts * self.next_values(batch.next_states)
        return equations.blend(batch.teacher_share, batch.returns, own)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        targets = self.targets(batch)

        def loss() -> Tensor:  # equation 28
            q = equations.of_actions(self.online(batch.states), batch.actions)
            return equations.huber(targets - q)

        return {"loss": self.optimiser.descend(loss, batch.weights)}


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
