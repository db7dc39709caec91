"""Keys for screens that need no training: where the moving things are, and where they are going.

In pixels, two balls 3 apart are as distant as two 30 apart, and the score's digits outweigh both.
Here the digits are left out, every object has about the same mass, and distance grows smoothly.
"""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from nec2dqn_tf.backend import Tensor

BLOB = 6.0  # σ, in pixels, of the neighbourhood whose mass an object is divided by
FAINT = 0.3  # a neighbourhood with less mass than this is not raised to 1
REGION = 3.0  # σ of the neighbourhood over which a pixel's pace is judged
SLOWEST = 0.05  # changes per step; what is slower than this is taken for a counter
MOTION = 3.0  # the weight of the change since the frame before
SCALE = 20.0  # makes the squared distance between near keys comparable with δ


@keras.saving.register_keras_serializable("nec2dqn_tf")
class Blobs(keras.layers.Layer):
    """(batch, frames, side, side) in, and (batch, size) out. `adapt` it to some play first.

    The output is the lowest cosine frequencies of the newest frame's objects, and their change.
    """

    def __init__(self, size: int, **options: Any) -> None:
        super().__init__(**options)
        self.size = size

    def build(self, input_shape: tuple[int, ...]) -> None:
        side = input_shape[-1]
        self.background = self.add_weight((side, side), "zeros", trainable=False, name="background")
        self.gain = self.add_weight((side, side), "ones", trainable=False, name="gain")
        self.blur, self.waves = _gaussian(side, BLOB), _waves(side, math.ceil(self.size / 2))

    def adapt(self, frames: np.ndarray) -> None:
        """Find the background and the regions where things move, in consecutive frames."""
        background = np.median(frames, axis=0).astype(np.float32)
        contrast = (float(frames.max()) - float(frames.min())) / 2 or 1.0
        apart, changes = np.zeros((2, *background.shape))
        for before, frame in zip(frames, frames[1:], strict=False):
            apart += abs(frame - background)
            changes += abs(frame.astype(np.float32) - before)
        blur = _gaussian(len(background), REGION)
        blur /= blur.sum(axis=1, keepdims=True)
        lead = blur @ (changes - SLOWEST * apart) @ blur.T / len(frames) / contrast
        moving = lead > 2e-5
        self.background.assign(background)
        self.gain.assign((moving if moving.any() else ~moving) / contrast)

    def call(self, states: Tensor) -> Tensor:
        frames = ops.cast(states[:, -2:], "float32")
        objects = ops.abs(frames - self.background) * self.gain
        objects /= ops.matmul(ops.matmul(self.blur, objects), self.blur) + FAINT
        spectra = ops.matmul(
            ops.reshape(objects, (-1, frames.shape[1], len(self.waves))), self.waves
        )
        newest, before = spectra[:, -1], spectra[:, 0]
        return ops.concatenate([newest, MOTION * (newest - before)], axis=1)[:, : self.size]

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[0], self.size

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"size": self.size}


def _gaussian(side: int, sigma: float) -> np.ndarray:
    """The matrix that blurs along one axis, with a peak of 1."""
    places = np.arange(side, dtype=np.float32)
    blur = np.exp(-(((places[:, None] - places) / sigma) ** 2) / 2)
    return np.where(blur > 1e-6, blur, 0)  # denormal numbers are slow to multiply


def _waves(side: int, count: int) -> np.ndarray:
    """The cosine transform's lowest patterns, (pixels, count), the lower ones weighted more."""
    cosines = np.cos(np.pi * np.outer(np.arange(side), np.arange(side) + 0.5) / side)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    lengths = np.hypot(*np.indices((side, side))).ravel()
    lowest = np.argsort(lengths, kind="stable")[:count]
    patterns = cosines[lowest // side, :, None] * cosines[lowest % side, None, :]
    return (patterns.reshape(count, -1).T * SCALE / (1 + lengths[lowest])).astype(np.float32)
