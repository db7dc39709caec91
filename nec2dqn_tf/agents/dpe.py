"""Exploration by distributional prediction error."""

import keras
import numpy as np

from nec2dqn_tf import backend, distributions, equations, networks
from nec2dqn_tf.agents.base import Agent, Diagnostics, Estimate
from nec2dqn_tf.agents.ndqfn import NDQFN
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import stream

_ERRORS = {"distribution": distributions.distribution_error, "value": distributions.value_error}


class DPE(Agent):
    """Zhou et al. (2021): a predictor learns the distributions of a learner's target network.

    Where it is still wrong the agent has seldom been, so its error is a bonus for acting there.
    NDQFN+DPE is `DPE(NDQFN)`.
    """

    def __init__(self, learner: NDQFN) -> None:
        super().__init__(config := learner.config, learner.task)
        self.learner = learner
        self.predictor = learner.network(stream(config.seed, "predictor"))
        self.optimiser = networks.Optimiser(self.predictor, config, config.predictor_learning_rate)
        self.parts = learner.parts | dict(
            predictor=self.predictor, predictor_optimiser=self.optimiser
        )
        self._look = backend.compiled(self._q_and_error)
        self._update = learner.compiled(self.update, xla=not self.task.large)

    def estimate(self, state: np.ndarray) -> Estimate:
        seen = self._look(state[None])
        bonus = self.config.bonus_weight * seen["error"][0]
        return Estimate(seen["q"][0], {"bonus": bonus}, bonus)

    def learn(self, batch: Batch) -> Diagnostics:
        return self._update(*batch)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        """Update the learner, and then the predictor, with no reward and no bootstrap."""
        losses = self.learner.update(batch)
        shown = self.learner.target.quantiles(batch.states, self.learner.fractions(batch.states))
        targets = equations.of_actions(shown, batch.actions)
        loss = self.learner.regress(self.predictor, self.optimiser, batch.taught(0), targets)
        return {**losses, "predictor_loss": loss}

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self.learner.q_values(states)

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        return self.learner.quantiles(states, taus)

    def advance(self, step: int) -> None:
        self.learner.advance(step)

    def q_network(self) -> keras.Model:
        return self.learner.q_network()

    def start_from(self, trained: State) -> None:
        super().start_from(trained)
        self.learner.start_from(trained)

    def _q_and_error(self, states: Tensor) -> dict[str, Tensor]:
        shown = self.learner.target.knot_values(states)
        error = _ERRORS[self.config.bonus](shown, self.predictor.knot_values(states))
        return {"q": self.learner.online(states), "error": error}
