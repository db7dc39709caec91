"""What NEC and MFEC share: a key for each state, and one dictionary per action."""

from abc import abstractmethod

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import equations, layers
from nec2dqn_tf.agents.base import Diagnostics, Estimate, Memories, Teacher
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.dictionary import Dictionary


class EpisodicControl(Teacher):
    """Q is a weighted mean of the returns that followed similar states."""

    def __init__(self, config: Config, task: Task, dictionaries: list[Dictionary]) -> None:
        super().__init__(config, task)
        self.dictionaries = dictionaries

    @abstractmethod
    def embed(self, states: np.ndarray) -> np.ndarray:
        """Return the states' keys h."""

    @abstractmethod
    def key_network(self) -> keras.Model:
        """Return `embed` as a model, for an export."""

    @abstractmethod
    def layer(self, capacity: int) -> layers.DND:
        """Return an empty layer that looks up as the dictionaries do, for an export."""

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
        """Return the keys' network with a copy of each dictionary, as a layer."""
        states = keras.Input(self.task.shape, dtype=self.task.dtype)
        keys, columns = self.key_network()(states), []
        for dictionary in self.dictionaries:
            held, values = dictionary.contents()
            layer = self.layer(max(len(held), 1))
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
