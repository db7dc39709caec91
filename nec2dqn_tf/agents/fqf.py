"""FQF: IQN with fractions of its own choosing."""

from typing import Any

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import distributions, equations, networks
from nec2dqn_tf.agents.iqn import ImplicitQuantiles
from nec2dqn_tf.agents.quantile import QuantileLearner, QuantileNetwork
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import draw_seed


class ProposedQuantiles(ImplicitQuantiles):
    """IQN's network, and a linear layer on its features that proposes the fractions."""

    def add_head(self, config: Config, actions: int, random: np.random.Generator) -> None:
        super().add_head(config, actions, random)
        nearly_even = keras.initializers.VarianceScaling(
            1e-4, "fan_avg", "uniform", draw_seed(random)
        )
        self.proposer = keras.layers.Dense(
            config.quantiles, kernel_initializer=nearly_even, name="proposer"
        )

    @property
    def trainable_variables(self) -> list[Any]:
        """All but the proposer's, which has a loss and an optimiser of its own."""
        return [v for part in (self.torso, self.phi, self.hidden, self.top) for v in part.weights]

    def call(self, states: Tensor) -> Tensor:
        psi = self.torso(states)
        taus = self.propose(psi)
        widths, middles = taus[:, 1:] - taus[:, :-1], distributions.middles(taus)
        return ops.sum(widths[:, None] * self.head(psi, middles), axis=-1)

    def propose(self, psi: Tensor) -> Tensor:
        """Return τ₀ = 0 to τ_N = 1, (batch, N + 1). No gradient passes into the features."""
        ends = ops.cumsum(ops.softmax(self.proposer(ops.stop_gradient(psi))), axis=1)
        return ops.pad(ends, [[0, 0], [1, 0]])


class FQF(QuantileLearner):
    """Yang et al. (2019): the fractions move to where a staircase best fits the distribution."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        rmsprop = Config(optimizer_epsilon=1e-5, loss=config.loss)
        self.fraction_optimiser = self.parts["fraction_optimiser"] = networks.Optimiser(
            self.online.proposer, rmsprop, config.fraction_learning_rate
        )

    def network(self, random: np.random.Generator) -> QuantileNetwork:
        return ProposedQuantiles(self.config, self.task, random)

    def fractions(self, states: Tensor) -> Tensor:
        taus = self.online.propose(self.online.torso(states))
        return ops.stop_gradient(distributions.middles(taus))

    def update(self, batch: Batch) -> dict[str, Tensor]:
        psi = self.online.torso(batch.states)
        taus = self.online.propose(psi)
        at_ends, at_middles = (
            equations.of_actions(self.online.head(psi, each), batch.actions)
            for each in (taus[:, 1:-1], distributions.middles(taus))
        )
        slopes = distributions.wasserstein_slopes(at_ends, at_middles)
        losses = super().update(batch)

        def surrogate() -> Tensor:  # its gradient is that of the Wasserstein distance
            return ops.sum(slopes * self.online.propose(psi)[:, 1:-1], axis=1)

        self.fraction_optimiser.descend(surrogate, batch.weights)
        return losses
