"""Neural Episodic Control: an encoder, and one differentiable dictionary per action."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, equations, layers, networks
from nec2dqn_tf.agents.base import Diagnostics, Estimate, Memories, Teacher
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.dictionary import Dictionary
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import stream


class NEC(Teacher):
    """Pritzel et al. (2017): Q is a weighted mean of the returns that followed similar states."""

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.encoder = networks.key_network(config, task, stream(config.seed, "encoder"))
        self.optimiser = networks.Optimiser(self.encoder, config, config.nec_learning_rate)
        self.parts.update(encoder=self.encoder, optimiser=self.optimiser)
        self.dictionaries = [Dictionary(config) for _ in range(task.actions)]
        self.embed = backend.compiled(self.encoder)
        # A CPU searches in the middle of the update, so that one pass of the encoder serves both.
        self.one_pass = task.large and config.search != "device"
        self._gradients = backend.compiled(self._gradients_of, xla=not task.large, on_device=True)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        keys = self.embed(states)
        return np.stack([dictionary.lookup(keys).q for dictionary in self.dictionaries], axis=1)

    def estimate(self, state: np.ndarray) -> Estimate:
        key = self.embed(state[None])
        lookups = [dictionary.lookup(key, touch=True) for dictionary in self.dictionaries]
        q = np.concatenate([lookup.q for lookup in lookups])
        diagnostics: Diagnostics = {"dictionary_size": sum(map(len, self.dictionaries))}
        if (distances := lookups[q.argmax()].squared_distances).size:
            diagnostics["neighbour_distance"] = distances
        return Estimate(q, diagnostics, key=key[0])

    def learn(self, batch: Batch) -> Diagnostics:
        return self.plan(batch)()

    def can_plan(self, now: int, step: int) -> bool:
        return self.one_pass and type(self) is NEC  # a subclass may have side effects

    def plan(self, batch: Batch) -> Callable[[], Diagnostics]:
        given = [batch.actions, batch.returns]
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

    def remember(
        self, keys: np.ndarray, actions: np.ndarray, returns: np.ndarray, origins: np.ndarray
    ) -> None:
        for action, dictionary in enumerate(self.dictionaries):
            rows = actions == action
            dictionary.write(keys[rows], returns[rows], origins[rows])

    def memories(self, state: np.ndarray, action: int) -> Memories:
        dictionary = self.dictionaries[action]
        lookup = dictionary.lookup(self.embed(state[None]))
        order = np.argsort(-lookup.kernels[0], kind="stable")
        weights, slots = equations.weights(lookup.kernels[0])[order], lookup.slots[0][order]
        return Memories(weights, dictionary.values[slots], *dictionary.origins[slots].T)

    def q_network(self) -> keras.Model:
        """Return the encoder with a copy of each dictionary, as a layer."""
        config, states = self.config, keras.Input(self.task.shape, dtype=self.task.dtype)
        keys, columns = self.encoder(states), []
        for dictionary in self.dictionaries:
            held, values = dictionary.contents()
            layer = layers.DND(max(len(held), 1), config.neighbours, config.kernel_delta)
            columns.append(layer(keys))
            layer.write(held, values)
        return keras.Model(states, ops.stack(columns, axis=1))

    def start_from(self, trained: State) -> None:
        super().start_from(trained)
        self._restore_dictionaries(trained)
        for dictionary in self.dictionaries:
            dictionary.origins[:] = -1  # they were another run's steps
            dictionary.rebuild()

    def state(self) -> State:
        dictionaries = {str(a): each.state() for a, each in enumerate(self.dictionaries)}
        return {**super().state(), "dictionaries": dictionaries}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._restore_dictionaries(state)

    def _restore_dictionaries(self, state: State) -> None:
        for action, dictionary in enumerate(self.dictionaries):
            dictionary.restore(state["dictionaries"][str(action)])

    def _gradients_of(self, states: Tensor, *given: Tensor) -> list[Tensor]:
        """The encoder's gradients, given ∂L/∂h or, for `one_pass`, the actions and the returns."""

        def surrogate() -> Tensor:  # its gradient is ∂L/∂h · ∂h/∂θ: the chain rule
            keys = self.encoder(states)
            by_key = backend.on_host(self._search, keys, *given) if self.one_pass else given[0]
            return ops.sum(keys * by_key, axis=1)

        return self.optimiser.gradients(surrogate, 1.0)[1]

    def _search(self, keys: np.ndarray, actions: np.ndarray, returns: np.ndarray) -> np.ndarray:
        """Return ∂L/∂h of equation 27. The rest cannot pass through a graph, and is `_found`."""
        by_key, losses, gradients = np.zeros_like(keys), np.zeros_like(returns), {}
        for action in np.unique(actions).tolist():
            rows, dictionary = actions == action, self.dictionaries[action]
            lookup = dictionary.lookup(keys[rows])
            losses[rows], by_q = equations.huber_and_slope(lookup.q - returns[rows])
            gradients[action] = dictionary.gradient(lookup, by_q)
            by_key[rows] = gradients[action].by_query
        self._found = losses, gradients
        return by_key
