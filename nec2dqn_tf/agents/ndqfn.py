"""NDQFN: a quantile function built from increments that cannot be negative."""

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import distributions, networks
from nec2dqn_tf.agents.quantile import QuantileLearner, QuantileNetwork
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config


class NonDecreasingQuantiles(QuantileNetwork):
    """A base Δ₀ = f(ψ), and increments Δᵢ = g([ψ ⊙ φ(pᵢ); φ(pᵢ) − φ(pᵢ₋₁)])."""

    def add_head(self, config: Config, actions: int, random: np.random.Generator) -> None:
        self.knots = distributions.knots(config.quantiles)
        self.phi = networks.dense(self.features, random, "relu", name="phi")
        self.f_hidden = networks.dense(config.hidden_size, random, "sigmoid", name="f_hidden")
        self.f_top = networks.dense(actions, random, name="f_top")
        # g's first layer is in two halves. The second sees no state, so a batch computes it once.
        self.g_state = networks.dense(config.hidden_size, random, name="g_state")
        self.g_top = networks.dense(actions, random, "relu", name="g_top")
        # An output ReLU that starts at zero gets no gradient, and the distribution stays a point.
        self.g_top.bias_initializer = keras.initializers.Ones()
        self.f_top.bias_initializer = keras.initializers.Constant(-0.5)  # centres that first spread
        self.g_knots = None
        if config.increments == "concat":
            self.g_knots = networks.dense(config.hidden_size, random, bias=False, name="g_knots")

    def call(self, states: Tensor) -> Tensor:
        return distributions.mean(self.knot_values(states))

    def quantiles(self, states: Tensor, taus: Tensor) -> Tensor:
        return distributions.interpolate(self.knot_values(states), taus)

    def knot_values(self, states: Tensor) -> Tensor:
        """Return q₀ to q_N, (batch, actions, N + 1)."""
        psi, phi = self.torso(states), self.phi(distributions.cosines(self.knots))
        factor = phi[1:] if self.g_knots else phi[1:] * phi[:-1]  # the second is "mult"
        hidden = self.mixed(self.g_state, psi, factor)
        if self.g_knots:
            hidden += self.g_knots(phi[1:] - phi[:-1])
        increments = ops.swapaxes(self.g_top(ops.relu(hidden)), 1, 2)
        return distributions.knot_values(self.f_top(self.f_hidden(psi)), increments)


class NDQFN(QuantileLearner):
    """Zhou, Zhu, Kuang and Zhang (2021): as IQN, but its quantiles never cross."""

    def network(self, random: np.random.Generator) -> QuantileNetwork:
        return NonDecreasingQuantiles(self.config, self.task, random)
