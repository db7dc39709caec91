"""Exploration by distributional prediction error."""

import numpy as np

from nec2dqn_tf import backend, distributions, equations, networks
from nec2dqn_tf.agents.base import Estimate
from nec2dqn_tf.agents.ndqfn import NDQFN
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.replay import Batch
from nec2dqn_tf.streams import stream

_ERRORS = {"distribution": distributions.distribution_error, "value": distributions.value_error}


class NDQFNWithDPE(NDQFN):
    """Zhou et al. (2021): a predictor learns the target network's distributions from the replay.

    Where it is still wrong the agent has seldom been, so its error is a bonus for acting there.
    """

    setting_groups = "learner target quantile sampled ndqfn dpe"

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.predictor = self.network(stream(config.seed, "predictor"))
        self.predictor_optimiser = networks.Optimiser(
            self.predictor, config, config.predictor_learning_rate
        )
        self.parts.update(predictor=self.predictor, predictor_optimiser=self.predictor_optimiser)
        self._look = backend.compiled(self._q_and_error)

    def estimate(self, state: np.ndarray) -> Estimate:
        seen = self._look(state[None])
        q, bonus = seen["q"][0], self.config.bonus_weight * seen["error"][0]
        return Estimate(q, {"student_q": float(q.max()), "bonus": float(bonus.mean())}, bonus)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        losses = super().update(batch)
        shown = self.target.quantiles(batch.states, self.fractions())
        targets = equations.of_actions(shown, batch.actions)  # no reward, and no bootstrap
        loss = self.regress(self.predictor, self.predictor_optimiser, batch, targets)
        return {**losses, "predictor_loss": loss}

    def _q_and_error(self, states: Tensor) -> dict[str, Tensor]:
        target, predicted = self.target.knot_values(states), self.predictor.knot_values(states)
        return {"q": self.online(states), "error": _ERRORS[self.config.bonus](target, predicted)}
