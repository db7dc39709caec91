"""IQN: a network that takes the fraction τ as an input."""

import numpy as np
from keras import ops

from nec2dqn_tf import distributions, networks
from nec2dqn_tf.agents.quantile import QuantileLearner, QuantileNetwork
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config

# Over N midpoints, cos(πkτ) averages to its true 0 unless k is a multiple of 2N, where it is ±1.
FEWEST_MIDPOINTS = distributions.COSINES // 2 + 1


class ImplicitQuantiles(QuantileNetwork):
    """Two dense layers on ψ(x) ⊙ φ(τ)."""

    def add_head(self, config: Config, actions: int, random: np.random.Generator) -> None:
        # Q averages over midpoints, not random fractions, so that acting needs no random stream.
        self.acting_taus = distributions.midpoints(max(config.quantiles, FEWEST_MIDPOINTS))[None]
        self.phi = networks.dense(self.features, random, "relu", name="phi")
        self.hidden = networks.dense(config.hidden_size, random, "relu", name="hidden")
        self.top = networks.dense(actions, random, name="top")

    def call(self, states: Tensor) -> Tensor:
        return ops.mean(self.quantiles(states, self.acting_taus), axis=-1)

    def quantiles(self, states: Tensor, taus: Tensor) -> Tensor:
        return self.head(self.torso(states), taus)

    def head(self, psi: Tensor, taus: Tensor) -> Tensor:
        """Return the quantiles, given the torso's features."""
        phi = self.phi(distributions.cosines(taus))
        return ops.swapaxes(self.top(self.mixed(self.hidden, psi, phi)), 1, 2)


class IQN(QuantileLearner):
    """Dabney, Ostrovski, Silver and Munos (2018), with NDQFN's N-step double Q-learning."""

    def network(self, random: np.random.Generator) -> QuantileNetwork:
        return ImplicitQuantiles(self.config, self.task, random)
