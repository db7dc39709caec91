"""DQN with a softer bootstrap: the mellowmax of Asadi and Littman (2017)."""

import math

from keras import ops

from nec2dqn_tf import setting
from nec2dqn_tf.agents.dqn import DQN
from nec2dqn_tf.backend import Tensor


class MellowDQN(DQN):
    label = "Mellow DQN"
    defaults = {"n_step": 3}
    omega = setting(10.0, "ω: the larger, the nearer to the maximum", low=1e-3)

    def next_values(self, next_states: Tensor) -> Tensor:
        q = self.target(next_states)
        return (ops.logsumexp(self.omega * q, axis=1) - math.log(self.task.actions)) / self.omega
