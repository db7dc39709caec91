"""Our Keras layers. Each takes plain arguments, so that a model which holds it can be saved."""

from typing import Any

import keras
import numpy as np
from keras import ops

from nec2dqn_tf import backend, equations
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.blobs import Blobs as Blobs


def nearest(queries: Tensor, keys: Tensor, held: Tensor, count: int) -> Tensor:
    """The exact nearest keys to each query among those `held`, as (queries, count) slots."""
    # Measured from a query, not from the origin, since float32 loses small gaps in large numbers.
    keys, queries = keys - queries[0], queries - queries[0]
    closeness = ops.matmul(queries, ops.transpose(keys)) - ops.sum(keys * keys, axis=1) / 2
    return ops.top_k(ops.where(held, closeness, -np.inf), count)[1]


@keras.saving.register_keras_serializable("nec2dqn_tf")
class DND(keras.layers.Layer):
    """NEC's differentiable neural dictionary: (batch, key size) in, and (batch,) values out.

    The value is equations 9 to 11, over the nearest keys of those written. Gradients reach the
    input, and the keys and values that were read, which are this layer's trainable weights.

    Args:
        capacity: the most keys that it holds.
        neighbours: p, the keys read by a lookup.
        delta: δ of equation 11.
        alpha: α of equation 12, by which `write` moves the value of a key that it already holds.
    """

    def __init__(
        self,
        capacity: int,
        neighbours: int = 50,
        delta: float = 1e-3,
        alpha: float = 0.1,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        if min(capacity, neighbours) < 1 or delta <= 0:
            raise ValueError(
                f"capacity, neighbours and delta must be above 0, "
                f"got {capacity}, {neighbours} and {delta}"
            )
        self.capacity, self.neighbours, self.delta, self.alpha = capacity, neighbours, delta, alpha

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.keys = self.add_weight((self.capacity, input_shape[-1]), "zeros", name="keys")
        self.values = self.add_weight((self.capacity,), "zeros", name="values")
        # 0 marks an empty slot. These are floats because TensorFlow keeps no int32 on a GPU.
        clocks = dict(initializer="zeros", dtype="float32", trainable=False, autocast=False)
        self.last_used = self.add_weight((self.capacity,), name="last_used", **clocks)

    def call(self, queries: Tensor, training: bool = False) -> Tensor:
        held, count = self.last_used > 0, min(self.neighbours, self.capacity)
        slots = nearest(ops.stop_gradient(queries), ops.stop_gradient(self.keys.value), held, count)
        offsets = queries[:, None] - ops.take(self.keys, slots, axis=0)
        kernels = self.kernel(queries, ops.sum(offsets * offsets, axis=-1))
        # An empty slot gets no weight; in an empty dictionary, all have the value 0.
        kernels = ops.where(ops.take(held, slots), kernels, 1e-20)
        if training:
            read = ops.segment_sum(ops.ones_like(ops.ravel(slots)), ops.ravel(slots), self.capacity)
            now = ops.max(self.last_used) + 1
            self.last_used.assign(ops.where(held & (read > 0), now, self.last_used.value))
        return equations.dictionary_q(equations.weights(kernels), ops.take(self.values, slots))

    def kernel(self, queries: Tensor, squared_distances: Tensor) -> Tensor:
        return equations.kernel(squared_distances, self.delta)

    def write(self, keys: Any, values: Any) -> None:
        """Update equal keys by equation 12, and put the rest in the least recently used slots."""
        keys = ops.convert_to_numpy(ops.convert_to_tensor(keys, self.variable_dtype))
        values = ops.convert_to_numpy(values)
        if not self.built:
            self.build(keys.shape)
        if keys.shape[1:] != self.keys.shape[1:] or values.shape != keys.shape[:1]:
            raise ValueError(
                f"write takes keys of shape (n, {self.keys.shape[1]}) and values of shape (n,), "
                f"got {keys.shape} and {values.shape}"
            )
        stored, held, used = (np.array(w) for w in (self.keys, self.values, self.last_used))
        # In order of use, so that the first entry is the one to evict.
        slots = {stored[i].tobytes(): i for i in np.argsort(used, kind="stable") if used[i]}
        empty = np.flatnonzero(used == 0)[::-1].tolist()
        for key, value in zip(keys, values, strict=True):
            if (slot := slots.pop(key.tobytes(), None)) is not None:
                value = equations.rewritten_value(held[slot], value, self.alpha)
            else:
                slot = empty.pop() if empty else slots.pop(next(iter(slots)))
            slots[key.tobytes()], stored[slot], held[slot] = slot, key, value
        used[list(slots.values())] = np.arange(1, len(slots) + 1)
        for weight, array in ((self.keys, stored), (self.values, held), (self.last_used, used)):
            weight.assign(array)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[:1]

    def get_config(self) -> dict[str, Any]:
        names = ("capacity", "neighbours", "delta", "alpha")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("nec2dqn_tf")
class MatchingDND(DND):
    """MFEC's lookup, for an export."""

    def kernel(self, queries: Tensor, squared_distances: Tensor) -> Tensor:
        return equations.matching_kernel(queries, squared_distances)


class Wrapper(keras.layers.Layer):
    """A quicker way to compute a model. An export holds the model itself."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(autocast=False, name=model.name)
        self.model = model

    def compute_output_spec(self, inputs: Tensor) -> Tensor:
        return keras.KerasTensor(self.model.output_shape, "float32")


class Fused(Wrapper):
    """A model without weights, compiled as one operation."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(model)
        self.apply = backend.fused(lambda inputs: model(inputs))

    def call(self, inputs: Tensor) -> Tensor:
        return self.apply(inputs)
