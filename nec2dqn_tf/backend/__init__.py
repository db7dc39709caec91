"""Devices, compilation and gradients, from the library that `KERAS_BACKEND` names.

The rest of the package is written in Keras's own operations, and runs on either.
"""

from typing import TYPE_CHECKING, Any

import keras

from nec2dqn_tf.backend.defaults import standard_keras as standard_keras

NAME = keras.backend.backend()
if NAME == "jax" and not TYPE_CHECKING:
    from nec2dqn_tf.backend.with_jax import *  # noqa: F403
else:
    from nec2dqn_tf.backend.with_tensorflow import *  # noqa: F403

Tensor = Any  # type: ignore[misc]
