"""An exact neighbour search on the networks' device, over a copy of the keys that stays there."""

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, layers
from nec2dqn_tf.backend import Tensor


class DeviceKeys:
    """One dictionary's keys. Sizes are rounded up to powers of two, so that few are compiled."""

    def __init__(self) -> None:
        self.room = 0

    def load(self, keys: np.ndarray, held: np.ndarray) -> None:
        """Copy all the keys, as after a write."""
        if len(keys) > self.room:
            self.room = _rounded(max(len(keys), 4_096))
            self.keys = keras.Variable(np.zeros((self.room, keys.shape[1]), "f"), dtype="float32")
            self.held = keras.Variable(np.zeros(self.room, bool), dtype="bool", trainable=False)
            self._nearest = backend.compiled(self._top, xla=False)
            self._move = backend.compiled(self._scatter, xla=False)
        if self.room:
            self.keys.assign(np.pad(keys, [(0, self.room - len(keys)), (0, 0)]))
            self.held.assign(np.pad(held, (0, self.room - len(held))))

    def move(self, slots: np.ndarray, keys: np.ndarray) -> None:
        """Copy the few keys that a gradient step has moved. No slot may come twice."""
        repeated = np.resize(np.arange(len(slots)), _rounded(len(slots)))
        self._move(slots[repeated].astype(np.int32), keys[repeated])

    def nearest(self, queries: np.ndarray, count: int) -> np.ndarray:
        """Return the slots of the nearest keys, (queries, count)."""
        padded = np.resize(queries, (_rounded(len(queries)), queries.shape[1]))
        shaped = np.zeros(min(_rounded(count), self.room), bool)  # its length is the count
        return self._nearest(padded, shaped)[: len(queries), :count].astype(np.int64)

    def _top(self, queries: Tensor, shaped: Tensor) -> Tensor:
        return layers.nearest(queries, self.keys.value, self.held.value, shaped.shape[0])

    def _scatter(self, slots: Tensor, keys: Tensor) -> Tensor:
        self.keys.assign(ops.scatter_update(self.keys.value, slots[:, None], keys))
        return slots[0]


def _rounded(count: int) -> int:
    return 1 << (count - 1).bit_length()
