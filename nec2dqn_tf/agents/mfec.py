"""Model-Free Episodic Control: a fixed projection, and a table of the best returns."""

import keras
import numpy as np

from nec2dqn_tf import equations, layers, networks
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.episodic import EpisodicControl
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory.dictionary import Dictionary
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.streams import stream


class Table(Dictionary):
    """Q is the stored value on a match, and else the neighbours' mean. A write keeps the larger."""

    def kernel(self, queries: np.ndarray, squared_distances: np.ndarray) -> np.ndarray:
        return equations.matching_kernel(queries, squared_distances)

    def rewritten(self, value: float, target: float) -> float:
        return max(value, target)


class MFEC(EpisodicControl):
    """Blundell et al. (2016). It takes no gradient steps: it learns only by remembering."""

    def __init__(self, config: Config, task: Task) -> None:
        sizes = config.projection_size, config.mfec_neighbours
        super().__init__(config, task, [Table(config, *sizes) for _ in range(task.actions)])
        shape = (int(np.prod(task.shape)), config.projection_size)
        self.projection = stream(config.seed, "projection").standard_normal(shape, np.float32)
        self.mean, self.scale = (np.resize(each, shape[0]) for each in (task.mean, task.scale))

    def embed(self, states: np.ndarray) -> np.ndarray:
        # One at a time, so that a state's key is the same to the last bit in any batch.
        return np.array(
            [(state.ravel() - self.mean) / self.scale @ self.projection for state in states]
        )

    def learn(self, batch: Batch) -> Diagnostics:
        return {}

    def key_network(self) -> keras.Model:
        flat = self.task._replace(shape=(1, len(self.mean)), mean=self.mean, scale=self.scale)
        model = keras.Sequential([keras.Input(self.task.shape, dtype=self.task.dtype)])
        model.add(keras.layers.Reshape(flat.shape, dtype=self.task.dtype))
        model.add(networks.standardise(flat))
        model.add(keras.layers.Dense(self.projection.shape[1], use_bias=False))
        model.set_weights([self.projection])
        return model

    def layer(self, capacity: int) -> layers.DND:
        return layers.MatchingDND(capacity, self.config.mfec_neighbours)

    def start_from(self, trained: State) -> None:
        super().start_from(trained)
        self._restore_projection(trained)

    def state(self) -> State:
        return {**super().state(), "projection": self.projection}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._restore_projection(state)

    def _restore_projection(self, state: State) -> None:
        if "projection" not in state:
            raise UserError("the saved teacher is not MFEC")
        self.projection = state["projection"]
