"""What every agent that keeps its knowledge in a network has in common."""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, equations, networks, variables
from nec2dqn_tf.agents.base import Agent, Diagnostics
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import stream


class Learner(Agent):
    """An online network θ, its optimiser and, if the agent declares one, a target network θ⁻."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.online = self.target = self.network(stream(config.seed, "learner"))
        decay = math.ceil(config.decay_steps / config.replay_period)
        self.optimiser = networks.Optimiser(self.online, config, config.learning_rate, decay)
        self._shared_q: Tensor = None  # of the batch being traced, if the loss has worked it out
        self.parts.update(online=self.online, optimiser=self.optimiser)
        if "target" in config.declaration.groups:
            self.target = self.parts["target"] = self.network(stream(config.seed, "learner"))
        self._q = backend.compiled(self.online)
        self._update = self.compiled(self.update, xla=not task.large)

    @abstractmethod
    def network(self, random: np.random.Generator) -> keras.Model:
        """Build a network that maps states to Q, drawing its initial weights from `random`."""

    @abstractmethod
    def update(self, batch: Batch) -> dict[str, Tensor]:
        """Take a gradient step on a batch of tensors, and return each sample's `loss`."""

    def compiled(self, update: Callable[[Batch], Any], **options: bool) -> Callable[..., Any]:
        """Compile an update. Whatever its loss, `imitation_loss` is added where it applies."""

        def of_tensors(*tensors: Tensor) -> Any:
            batch = Batch(*tensors)
            imitates = self.config.imitation or batch.demonstrated.shape
            self.optimiser.further_loss = partial(self.imitation_loss, batch) if imitates else None
            result = update(batch)
            self.optimiser.further_loss = self._shared_q = None
            return result

        return backend.compiled(of_tensors, **options)

    def batch_q(self, batch: Batch) -> Tensor:
        """The online Q, for use in a loss. Imitation then needs no second pass back through it."""
        self._shared_q = self.online(batch.states)
        return self._shared_q

    def imitation_loss(self, batch: Batch) -> Tensor:
        """The margin loss of demonstrations, and of the steps whose y beats both 0 and Q."""
        q = self.online(batch.states) if self._shared_q is None else self._shared_q
        self._shared_q = None  # a second descent is traced anew
        better = ops.cast(batch.returns > ops.relu(ops.max(q, axis=1)), "float32")
        weights = batch.demonstrated + self.config.imitation * better
        return weights * equations.margin_loss(q, batch.actions, self.config.margin)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        return self._q(states)

    def learn(self, batch: Batch) -> Diagnostics:
        return self._update(*batch)

    def advance(self, step: int) -> None:
        if self.target is not self.online and step % self.config.target_period == 0:
            self.target.set_weights(self.online.get_weights())

    def q_network(self) -> keras.Model:
        return self.online

    def start_from(self, trained: State) -> None:
        for network in (self.online, self.target):
            variables.restore(network, trained["online"])
