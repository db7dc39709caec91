"""Devices, compilation and gradients, from the library that `KERAS_BACKEND` names.

The rest of the package is written in Keras's own operations, and runs on either.
"""

from typing import Any

import keras

from nec2dqn_tf.backend.defaults import standard_keras

NAME = keras.backend.backend()
if NAME == "jax":
    from nec2dqn_tf.backend.with_jax import compiled, fused, gradients, on_host, start
else:
    from nec2dqn_tf.backend.with_tensorflow import compiled, fused, gradients, on_host, start

__all__ = ["NAME", "Tensor", "compiled", "fused", "gradients", "on_host", "standard_keras", "start"]

Tensor = Any
