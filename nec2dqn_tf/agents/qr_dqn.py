"""QR-DQN: a fixed number of quantiles per action."""

import numpy as np
from keras import ops

from nec2dqn_tf import distributions, networks
from nec2dqn_tf.agents.quantile import QuantileLearner, QuantileNetwork
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config


class FixedQuantiles(QuantileNetwork):
    """DQN's network with N outputs per action. Its quantile function is a staircase."""

    def add_head(self, config: Config, actions: int, random: np.random.Generator) -> None:
        self.count, self.actions = config.quantiles, actions
        self.hidden = networks.dense(config.hidden_size, random, "relu", name="hidden")
        self.top = networks.dense(actions * self.count, random, name="top")

    def call(self, states: Tensor) -> Tensor:
        return ops.mean(self._all(states), axis=-1)

    def quantiles(self, states: Tensor, taus: Tensor) -> Tensor:
        stairs = ops.minimum(ops.cast(taus * self.count, "int32"), self.count - 1)
        return ops.matmul(self._all(states), ops.one_hot(stairs, self.count, axis=1))

    def _all(self, states: Tensor) -> Tensor:
        outputs = self.top(self.hidden(self.torso(states)))
        return ops.reshape(outputs, (-1, self.actions, self.count))


class QRDQN(QuantileLearner):
    """Dabney, Rowland, Bellemare and Munos (2018): the fractions are always the midpoints."""

    def network(self, random: np.random.Generator) -> QuantileNetwork:
        return FixedQuantiles(self.config, self.task, random)

    def fractions(self, states: Tensor) -> Tensor:
        return ops.convert_to_tensor(distributions.midpoints(self.config.quantiles)[None])
