"""Convolutions that compute each distinct patch of a minibatch once.

A game's screens are mostly background and a few sprites. Of the 12,800 patches that the first
layer meets in 32 states of Pong, about 700 differ; of the last layer's 1,568, under half. Finding
them costs far less than the products that it saves, and the function is the same.
"""

import keras
import numpy as np
from keras import ops
from numpy.lib.stride_tricks import sliding_window_view

from nec2dqn_tf import backend
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.layers import Wrapper


class DistinctPatches(Wrapper):
    """Standardisation and convolutions: `model`, by a shorter way where the backend has one.

    `fold` turns states into (batch, rows, columns, depth) cells, as `mean` and `scale` are.
    """

    def __init__(
        self, model: keras.Sequential, fold: keras.Model, mean: np.ndarray, scale: np.ndarray
    ) -> None:
        super().__init__(model)
        self.fold = backend.fused(lambda states: fold(states))
        _, *self.sides, self.depth = fold.output_shape
        both = np.concatenate([np.broadcast_to(x, fold.output_shape[1:]) for x in (mean, scale)], 2)
        # Two cells are equal if their pixels are, and are standardised alike.
        scalings, self.kinds = np.unique(
            both.reshape(-1, 2 * self.depth), axis=0, return_inverse=True
        )
        self.mean, self.scale = np.split(scalings, 2, axis=1)

    def call(self, states: Tensor) -> Tensor:
        if not backend.shapes_may_vary():
            return self.model(states)
        pixels = ops.reshape(self.fold(states), (-1, self.depth))
        kinds = np.tile(self.kinds, states.shape[0])
        firsts, numbers = backend.distinct_rows(pixels, kinds)
        cells = ops.cast(ops.take(pixels, firsts, axis=0), "float32")
        mean, scale = (backend.rows(x, ops.take(kinds, firsts)) for x in (self.mean, self.scale))
        cells, sides = (cells - mean) / scale, self.sides

        # `cells` holds each distinct cell of a layer once, and `numbers` says which is where.
        for layer in self.model.layers:
            if isinstance(layer, keras.layers.Conv2D):
                windows, stride = _windows(sides, layer.kernel_size), layer.strides[0]
                *sides, size = (windows := windows[::stride, ::stride]).shape
                numbers = ops.reshape(numbers, (states.shape[0], -1))
                patches = ops.reshape(backend.rows(numbers, windows, axis=1), (-1, size))
                firsts, numbers = backend.distinct_rows(patches)
                kernel = ops.reshape(layer.kernel, (-1, layer.filters))
                inputs = backend.rows(cells, backend.rows(patches, firsts))
                cells = ops.matmul(ops.reshape(inputs, (-1, kernel.shape[0])), kernel)
                cells = layer.activation(cells + layer.bias if layer.use_bias else cells)
        return ops.reshape(
            backend.rows(cells, numbers), (states.shape[0], self.model.output_shape[1])
        )


def _windows(sides: list[int], size: tuple[int, int]) -> np.ndarray:
    """Return the cells under each position of a filter, (rows, columns, cells)."""
    windows = sliding_window_view(np.arange(np.prod(sides), dtype=np.int32).reshape(sides), size)
    return windows.reshape(*windows.shape[:2], -1)
