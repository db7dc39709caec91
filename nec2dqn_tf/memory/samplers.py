"""Which transitions a minibatch is drawn from."""

import numba
import numpy as np

from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError

LEAST_ERROR = 1e-6  # so that no transition is never drawn again


class Uniform:
    """Every place is as likely as any other."""

    def add(self, slots: np.ndarray, usable: np.ndarray) -> None:
        """Hear that some slots were written, and which of them are transitions."""

    def draw(self, first: int, end: int, count: int, random: np.random.Generator) -> np.ndarray:
        """Draw places from `first` up to `end`."""
        return random.integers(first, end, count)

    def weights(self, slots: np.ndarray) -> np.ndarray:
        """Return the weight of each drawn slot's loss."""
        return np.ones(len(slots), np.float32)

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """Take back a state."""


class Prioritised(Uniform):
    """Schaul et al. (2016): P ∝ |δ|^α, with losses weighted by (N·P)^−β over the batch's largest.

    Node i of the tree is the sum of nodes 2i and 2i + 1, and the second half are the slots.
    """

    def __init__(self, config: Config) -> None:
        self.config, self.leaves = config, 1 << (config.replay_size - 1).bit_length()
        self.tree = np.zeros(2 * self.leaves)
        self.largest, self.updates = 1.0, 0

    def add(self, slots: np.ndarray, usable: np.ndarray) -> None:
        _set(self.tree, self.leaves + slots, self.largest * usable)

    def draw(self, first: int, end: int, count: int, random: np.random.Generator) -> np.ndarray:
        shares = (np.arange(count) + random.random(count)) / count  # one from each equal part
        slots = _find(self.tree, shares * self.tree[1]) - self.leaves
        return first + (slots - first) % self.config.replay_size

    def weights(self, slots: np.ndarray) -> np.ndarray:
        config = self.config
        progress = min(self.updates * config.replay_period / config.importance_steps, 1)
        beta = config.importance_start + (1 - config.importance_start) * progress
        weights = self.tree[self.leaves + slots] ** -beta
        return (weights / weights.max()).astype(np.float32)

    def update(self, slots: np.ndarray, errors: np.ndarray) -> None:
        """Hear the errors |δ| that an update found. Training stops by itself at one that is NaN."""
        if np.shape(errors) != slots.shape:
            raise UserError("--prioritised needs the agent to return a `loss` for each sample")
        priorities = (np.abs(errors, dtype=float) + LEAST_ERROR) ** self.config.priority_exponent
        if np.isfinite(priorities).all():
            _set(self.tree, self.leaves + slots.astype(np.int64), priorities)
            self.largest = max(self.largest, float(priorities.max()))
        self.updates += 1

    def state(self) -> State:
        priorities = self.tree[self.leaves :]
        return {"priorities": priorities, "largest": self.largest, "updates": self.updates}

    def restore(self, state: State) -> None:
        self.largest, self.updates = state["largest"], state["updates"]
        level = state["priorities"].reshape(self.leaves)
        while len(level):
            self.tree[len(level) : 2 * len(level)] = level
            level = level[:-1:2] + level[1::2]


def sampler_for(config: Config) -> Uniform:
    """Return the sampler that a run's settings ask for."""
    return Prioritised(config) if config.applies("priority_exponent") else Uniform()


@numba.njit(cache=True)
def _set(tree: np.ndarray, leaves: np.ndarray, priorities: np.ndarray) -> None:
    for i in range(len(leaves)):
        node = leaves[i]
        tree[node] = priorities[i]
        while node > 1:  # sums are made anew, so that no rounding builds up
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@numba.njit(cache=True)
def _find(tree: np.ndarray, masses: np.ndarray) -> np.ndarray:
    nodes = np.ones(len(masses), np.int64)
    for i in range(len(masses)):
        node, mass = 1, masses[i]
        while 2 * node < len(tree):
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:
                mass, node = mass - tree[node], node + 1
        nodes[i] = node
    return nodes
