"""Neural Episodic Control: an encoder, and one differentiable dictionary per action."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, equations, layers, networks
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.episodic import EpisodicControl
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.dictionary import Dictionary
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import stream


class NEC(EpisodicControl):
    """Pritzel et al. (2017): the encoder, the keys and the values all follow the gradient."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task, [Dictionary(config) for _ in range(task.actions)])
        self.encoder = networks.key_network(config, task, stream(config.seed, "encoder"))
        self.optimiser = networks.Optimiser(self.encoder, config, config.nec_learning_rate)
        self.parts.update(encoder=self.encoder, optimiser=self.optimiser)
        self._embed = backend.compiled(self.encoder)
        self.descends = bool(config.nec_learning_rate or config.dnd_gradient_rate)
        # A CPU searches in the middle of the update, so that one pass of the encoder serves both.
        self.one_pass = task.large and config.search != "device"
        self._gradients = backend.compiled(self._gradients_of, xla=not task.large, on_device=True)

    def embed(self, states: np.ndarray) -> np.ndarray:
        return self._embed(states)

    def key_network(self) -> keras.Model:
        return self.encoder

    def layer(self, capacity: int) -> layers.DND:
        return layers.DND(capacity, self.config.neighbours, self.config.kernel_delta)

    def learn(self, batch: Batch) -> Diagnostics:
        return self.plan(batch)() if self.descends else {}

    def can_plan(self, now: int, step: int) -> bool:
        return (
            self.descends and self.one_pass and type(self) is NEC
        )  # a subclass may have side effects

    def plan(self, batch: Batch) -> Callable[[], Diagnostics]:
        given = [batch.actions, batch.returns, batch.weights * np.ones_like(batch.returns)]
        if not self.one_pass:
            given = [self._search(self.embed(batch.states), *given)]
        slopes = self._gradients(batch.states, *given)
        losses, gradients = self._found

        def update() -> Diagnostics:
            self.optimiser.step(*slopes)
            for action, gradient in gradients.items():
                self.dictionaries[action].descend(gradient)
            return {"loss": losses}

        return update

    def _gradients_of(self, states: Tensor, *given: Tensor) -> list[Tensor]:
        """The encoder's gradients, given ∂L/∂h or, for `one_pass`, what `_search` takes."""

        def surrogate() -> Tensor:  # its gradient is ∂L/∂h · ∂h/∂θ: the chain rule
            keys = self.encoder(states)
            by_key = backend.on_host(self._search, keys, *given) if self.one_pass else given[0]
            return ops.sum(keys * by_key, axis=1)

        return self.optimiser.gradients(surrogate, 1.0)[1]

    def _search(
        self, keys: np.ndarray, actions: np.ndarray, returns: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return ∂L/∂h of equation 27. The rest cannot pass through a graph, and is `_found`."""
        by_key, losses, gradients = np.zeros_like(keys), np.zeros_like(returns), {}
        for action in np.unique(actions).tolist():
            rows, dictionary = actions == action, self.dictionaries[action]
            lookup = dictionary.lookup(keys[rows])
            losses[rows], by_q = equations.huber_and_slope(lookup.q - returns[rows])
            gradients[action] = dictionary.gradient(lookup, weights[rows] * by_q)
            by_key[rows] = gradients[action].by_query
        self._found = losses, gradients
        return by_key
