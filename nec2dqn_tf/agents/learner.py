"""What every agent that keeps its knowledge in a network has in common."""

from abc import abstractmethod

import keras
import numpy as np

from nec2dqn_tf import backend, networks
from nec2dqn_tf.agents.base import Agent, Diagnostics
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.replay import Batch
from nec2dqn_tf.streams import stream


class Learner(Agent):
    """An online network θ, its optimiser and, where the agent has one, a target network θ⁻."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.online = self.target = self.network(stream(config.seed, "learner"))
        self.optimiser = networks.Optimiser(self.online, config, config.learning_rate)
        self.parts.update(online=self.online, optimiser=self.optimiser)
        if config.applies("target_period"):
            self.target = self.parts["target"] = self.network(stream(config.seed, "learner"))
        self._q = backend.compiled(self.online)
        self._update = backend.compiled(lambda *x: self.update(Batch(*x)), xla=not task.images)

    @abstractmethod
    def network(self, random: np.random.Generator) -> keras.Model:
        """Build a network that maps states to Q, drawing its initial weights from `random`."""

    @abstractmethod
    def update(self, batch: Batch) -> dict[str, Tensor]:
        """Take a gradient step, and return the summed losses. The batch holds tensors."""

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self._q(states)

    def learn(self, batch: Batch) -> Diagnostics:
        return {name: float(x) / len(batch.actions) for name, x in self._update(*batch).items()}

    def advance(self, step: int) -> None:
        super().advance(step)
        if self.target is not self.online and step % self.config.target_period == 0:
            self.target.set_weights(self.online.get_weights())
