"""The differentiable neural dictionary Mₐ of section III: lookup, write, eviction and gradient."""

import math
from typing import NamedTuple

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory import neighbours
from nec2dqn_tf.memory.on_device import DeviceKeys

_COLUMNS = ("keys", "norms", "values", "last_used", "origins")
_COUNTS = ("size", "clock", "written", "moved")
# A rebuild takes time in proportion to the size, and each newer key slows every search. Their sum
# is least when rebuilds come after a multiple of √size writes.
WRITES_PER_ROOT = 6
_MOVES_PER_KEY = 100  # rebuild also when the average key has had this many gradient steps


class Lookup(NamedTuple):
    """Q for a batch of queries h, and the p neighbours behind each."""

    q: np.ndarray  # (queries,)
    queries: np.ndarray
    slots: np.ndarray  # (queries, p), as are the rest
    squared_distances: np.ndarray
    kernels: np.ndarray


class Gradient(NamedTuple):
    """The derivatives of a loss by the queries h, and by their neighbours' keys and values."""

    slots: np.ndarray
    by_query: np.ndarray
    by_key: np.ndarray
    by_value: np.ndarray


class Dictionary:
    """One action's keys and values.

    New keys go at the end, until `rebuild` puts all in leaf order. A slot is a gap if its key was
    evicted, or if it only fills up a leaf.
    """

    def __init__(self, config: Config, key_size: int = 0, count: int = 0) -> None:
        self.config = config
        self.key_size, self.count = key_size or config.key_size, count or config.neighbours
        self.keys = np.zeros((0, self.key_size), np.float32)
        self.norms = np.zeros(0, np.float32)  # as written, to find equal keys; infinite at a gap
        self.values = np.zeros(0, np.float32)
        self.last_used = np.zeros(0, np.int64)
        self.origins = np.zeros((0, 2), np.int64)  # each key's last step, and its place in replay
        self.leaves: neighbours.Leaves | None = None
        self.size = 0  # keys, without the gaps
        self.clock = 0  # counts reads and writes, for eviction
        self.written = self.moved = 0  # since the last rebuild
        self.device = DeviceKeys() if config.search == "device" else None
        self.unsent: np.ndarray | None = None  # the slots that the device lacks; None is all

    def __len__(self) -> int:
        return self.size

    def kernel(self, queries: np.ndarray, squared_distances: np.ndarray) -> np.ndarray:
        """Equation 11."""
        return equations.kernel(squared_distances, self.config.kernel_delta)

    def rewritten(self, value: float, target: float) -> float:
        """Equation 12."""
        return equations.rewritten_value(value, target, self.config.dnd_learning_rate)

    def nearest(self, queries: np.ndarray) -> neighbours.Found:
        """Return each query's p nearest keys, or all if there are fewer."""
        count = min(self.count, self.size)
        if count == 0:
            return np.zeros((len(queries), 0), np.int64), np.zeros((len(queries), 0), np.float32)
        if self.device:
            self._send_to_device(self.device)
            slots = self.device.nearest(queries, count)
            return slots, np.square(queries[:, None] - self.keys[slots]).sum(axis=-1)
        search = self.leaves.search if self.leaves else neighbours.scan
        return search(self.keys, self.norms, queries, count)

    def lookup(self, queries: np.ndarray, *, touch: bool = False) -> Lookup:
        """Equations 9 to 11. With `touch`, the neighbours count as recently used."""
        slots, squared_distances = self.nearest(queries)
        if touch:
            self.touch(slots)
        kernels = self.kernel(queries, squared_distances)
        q = equations.dictionary_q(equations.weights(kernels), self.values[slots])
        return Lookup(q, queries, slots, squared_distances, kernels)

    def touch(self, slots: np.ndarray) -> None:
        """Count some keys as recently used."""
        self.clock += 1
        self.last_used[slots] = self.clock

    def gradient(self, lookup: Lookup, by_q: np.ndarray) -> Gradient:
        """Given ∂L/∂Q, return the loss's derivatives by all that a lookup read."""
        offsets = lookup.queries[:, None] - self.keys.take(lookup.slots, axis=0)
        by_key = equations.dictionary_q_by_key(offsets, lookup.kernels, self.values[lookup.slots])
        by_key *= by_q[:, None, None]
        by_value = by_q[:, None] * equations.weights(lookup.kernels)
        return Gradient(lookup.slots, -by_key.sum(axis=1), by_key, by_value)

    def descend(self, gradient: Gradient) -> None:
        """Step the keys and values that were read, which counts as using them."""
        rate = self.config.dnd_gradient_rate
        rate /= self.config.batch_size if self.config.loss == "mean" else 1
        neighbours.subtract_at(self.keys, gradient.slots, rate * gradient.by_key)
        np.subtract.at(self.values, gradient.slots, rate * gradient.by_value)
        self.touch(gradient.slots)
        self.moved += gradient.slots.size
        if self.unsent is not None and self.device:
            self.unsent = np.union1d(self.unsent, gradient.slots)

    def write(
        self, keys: np.ndarray, values: np.ndarray, origins: np.ndarray | None = None
    ) -> None:
        """Update equal keys by equation 12, append the rest, and evict the least recently used."""
        norms = np.einsum("...i,...i->...", keys, keys) / 2
        maybe_equal = np.flatnonzero(np.isin(self.norms, norms))
        slot_of = {self.keys[slot].tobytes(): slot for slot in maybe_equal.tolist()}
        end = len(self.keys)
        self._resize(end + len(keys))
        origins = np.full((len(keys), 2), -1) if origins is None else origins
        for key, norm, value, origin in zip(keys, norms, values, origins, strict=True):
            slot = slot_of.setdefault(key.tobytes(), end)
            if slot == end:
                self.keys[slot], self.norms[slot], self.values[slot] = key, norm, value
                end, self.size, self.written = end + 1, self.size + 1, self.written + 1
            else:
                self.values[slot] = self.rewritten(self.values[slot], value)
            self.clock += 1
            self.last_used[slot], self.origins[slot] = self.clock, origin
        self._resize(end)
        self.unsent = None

        if (excess := self.size - self.config.dnd_size) > 0:
            age = np.where(np.isinf(self.norms), self.clock + 1, self.last_used)
            self.norms[age.argpartition(excess - 1)[:excess]] = np.inf
            self.size -= excess
        grown = self.written > WRITES_PER_ROOT * math.sqrt(self.size)
        if grown or self.moved > _MOVES_PER_KEY * self.size:
            self.rebuild()

    def rebuild(self) -> None:
        """Drop the evicted keys and, for a bounded search of enough keys, build the tree anew."""
        self._keep(np.flatnonzero(~np.isinf(self.norms)))
        self.leaves, self.unsent, self.written, self.moved = None, None, 0, 0
        if self.config.search == "bounded" and neighbours.worth_a_tree(self.keys):
            order = neighbours.leaf_order(self.keys)
            self._keep(order.ravel())
            centres = self.keys.reshape(*order.shape, -1).mean(axis=1)
            self.leaves = neighbours.Leaves(centres, order.shape[1])
            repeated = np.ones(order.size, bool)
            repeated[np.unique(order, return_index=True)[1]] = False
            self.norms[repeated] = np.inf

    def contents(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the keys and their values, without the gaps."""
        held = ~np.isinf(self.norms)
        return self.keys[held], self.values[held]

    def state(self) -> State:
        if not (np.isfinite(self.keys).all() and np.isfinite(self.values).all()):
            raise UserError("training diverged: a key or value of the dictionary is not finite")
        names = (*_COLUMNS, *_COUNTS)
        leaves = self.leaves and {"centres": self.leaves.centres, "size": self.leaves.size}
        return {"leaves": leaves, **{name: getattr(self, name) for name in names}}

    def restore(self, state: State) -> None:
        unknown = {"origins": np.full((len(state["values"]), 2), -1)}  # format 1 has none
        for name in (*_COLUMNS, *_COUNTS):
            value = state[name] if name in state else unknown[name]
            setattr(self, name, np.array(value) if name in _COLUMNS else value)
        self.leaves = leaves = state["leaves"] and neighbours.Leaves(**state["leaves"])
        self.unsent = None
        # The compiled scans check no bounds.
        covered, centres = (leaves.covered, leaves.centres) if leaves else (0, self.keys)
        widths = {self.keys.shape[1:], centres.shape[1:], (self.key_size,)}
        if len(widths) > 1 or not 0 <= covered <= len(self.keys) == len(self.norms):
            raise UserError("the saved dictionary does not fit these settings")

    def _send_to_device(self, device: DeviceKeys) -> None:
        if self.unsent is None:
            device.load(self.keys, ~np.isinf(self.norms))
        elif len(self.unsent):
            device.move(self.unsent, self.keys[self.unsent])
        self.unsent = np.zeros(0, np.int64)

    def _keep(self, slots: np.ndarray) -> None:
        for column in _COLUMNS:
            setattr(self, column, getattr(self, column).take(slots, axis=0))

    def _resize(self, slots: int) -> None:
        """Make the columns views of `slots` rows, moving them only when their room runs out."""
        for column in _COLUMNS:
            old = getattr(self, column)
            room = old if old.base is None else old.base
            if len(room) < slots:
                room = np.zeros((slots + slots // 8, *old.shape[1:]), old.dtype)
                room[: len(old)] = old
            setattr(self, column, room[:slots])
