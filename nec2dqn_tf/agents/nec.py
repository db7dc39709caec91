"""Neural Episodic Control: an encoder, and one differentiable dictionary per action."""

import numpy as np
from keras import ops

from nec2dqn_tf import backend, equations, networks
from nec2dqn_tf.agents.base import Agent, Diagnostics, Estimate
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.dnd import Dictionary
from nec2dqn_tf.environments import Task
from nec2dqn_tf.replay import Batch
from nec2dqn_tf.streams import stream


class NEC(Agent):
    """Pritzel et al. (2017): Q is a weighted mean of the returns that followed similar states."""

    setting_groups = "nec"

    def __init__(self, config: Config, task: Task) -> None:
        super().__init__(config, task)
        self.encoder = networks.key_network(config, task, stream(config.seed, "encoder"))
        self.optimiser = networks.Optimiser(self.encoder, config, config.nec_learning_rate)
        self.parts.update(encoder=self.encoder, optimiser=self.optimiser)
        self.dictionaries = [Dictionary(config) for _ in range(task.actions)]
        self.episode_keys: list[np.ndarray] = []  # the hₜ that wait for their returns
        self.embed = backend.compiled(self.encoder)
        self._update = backend.compiled(self._descend, xla=False)
        self._loss = 0.0

    def q_values(self, states: np.ndarray) -> np.ndarray:
        keys = self.embed(states)
        return np.stack([dictionary.lookup(keys).q for dictionary in self.dictionaries], axis=1)

    def estimate(self, state: np.ndarray) -> Estimate:
        key = self.embed(state[None])
        self.episode_keys.append(key[0])
        lookups = [dictionary.lookup(key, touch=True) for dictionary in self.dictionaries]
        q = np.concatenate([lookup.q for lookup in lookups])
        diagnostics = {
            "teacher_q": float(q.max()),
            "dictionary_size": float(sum(map(len, self.dictionaries))),
        }
        if (distances := lookups[q.argmax()].squared_distances).size:
            diagnostics["neighbour_distance"] = float(distances.mean())
        return Estimate(q, diagnostics)

    def learn(self, batch: Batch) -> Diagnostics:
        self._update(batch.states, batch.actions, batch.returns)
        return {"teacher_loss": self._loss / len(batch.actions)}

    def remember(self, actions: np.ndarray, returns: np.ndarray) -> None:
        keys = self._waiting_keys()[: len(actions)]
        for action, dictionary in enumerate(self.dictionaries):
            dictionary.write(keys[actions == action], returns[actions == action])
        self.episode_keys = []

    def state(self) -> State:
        dictionaries = {str(a): each.state() for a, each in enumerate(self.dictionaries)}
        return {**super().state(), "keys": self._waiting_keys(), "dictionaries": dictionaries}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.episode_keys = list(state["keys"])
        for action, dictionary in enumerate(self.dictionaries):
            dictionary.restore(state["dictionaries"][str(action)])

    def _waiting_keys(self) -> np.ndarray:
        return np.array(self.episode_keys, np.float32).reshape(-1, self.config.key_size)

    def _descend(self, states: Tensor, actions: Tensor, returns: Tensor) -> Tensor:
        """One pass of the encoder serves both the search and the gradient."""

        def surrogate() -> Tensor:  # its gradient is ∂L/∂h · ∂h/∂θ: the chain rule
            keys = self.encoder(states)
            return ops.sum(keys * backend.on_host(self._train_dictionaries, keys, actions, returns))

        return self.optimiser.descend(surrogate)

    def _train_dictionaries(
        self, keys: np.ndarray, actions: np.ndarray, returns: np.ndarray
    ) -> np.ndarray:
        """Move the stored keys and values down equation 27, and return ∂L/∂h."""
        by_key = np.zeros_like(keys)
        self._loss = 0.0
        for action in np.unique(actions):
            rows, dictionary = actions == action, self.dictionaries[action]
            lookup = dictionary.lookup(keys[rows], touch=True)
            losses, by_q = equations.huber_and_slope(lookup.q - returns[rows])
            by_key[rows] = dictionary.descend(lookup, by_q)
            self._loss += float(losses.sum())
        return by_key
