"""All that is particular to TensorFlow."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from nec2dqn_tf.backend.defaults import standard_keras
from nec2dqn_tf.errors import UserError

Tensor = Any

# TensorFlow counts traces by line of code, so it takes several networks for one traced too often.
tf.get_logger().addFilter(
    lambda record: "triggered tf.function retracing" not in record.getMessage()
)


def start(threads: int = 0) -> str:
    """Prepare TensorFlow, and return the device that it will use, in words."""
    gpus = tf.config.list_physical_devices("GPU")
    try:
        for gpu in gpus:
            tf.config.experimental.set_memory_growth(gpu, True)
        if threads:
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(1)
    except RuntimeError as error:  # the calling program has started TensorFlow its own way
        if threads:
            raise UserError("--threads cannot change once TensorFlow has started") from error
    if gpus:
        return f"GPU ({tf.config.experimental.get_device_details(gpus[0]).get('device_name')})"
    return "CPU"


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of tensors with XLA, for use inside a compiled function."""
    return tf.function(function, jit_compile=True, autograph=False)


def compiled(function: Callable[..., Any], *, xla: bool = True) -> Callable[..., Any]:
    """Turn a function of tensors into a compiled function of arrays.

    It is traced once for each set of shapes, so callers keep to a few. XLA is quickest, except for
    the gradients of convolutions on a CPU, where oneDNN is, and it cannot contain `on_host`.
    """
    traced = tf.function(function, jit_compile=xla, autograph=False)
    by_shape: dict[tuple[Any, ...], Any] = {}

    def call(*arrays: np.ndarray) -> Any:
        tensors = [tf.constant(array) for array in arrays]
        shapes = tuple(array.shape for array in arrays)
        if shapes not in by_shape:  # TensorFlow's own dispatch costs as much as a small network
            with standard_keras():
                by_shape[shapes] = traced.get_concrete_function(*tensors)
        result = by_shape[shapes](*tensors)
        if isinstance(result, dict):
            return {name: tensor.numpy() for name, tensor in result.items()}
        return result.numpy()

    return call


def gradients(loss: Callable[[], tuple[Tensor, Any]], variables: Sequence[Any]) -> tuple[Any, Any]:
    """Given a function of (a loss, anything else), return the else and the loss's gradients."""
    with tf.GradientTape() as tape:
        value, rest = loss()
    return rest, tape.gradient(value, variables)


def on_host(method: Callable[..., np.ndarray], like: Tensor, *others: Tensor) -> Tensor:
    """Call a NumPy method from a compiled update. Its result is a constant, shaped as `like`."""
    result = tf.numpy_function(method, [like, *others], like.dtype)
    return tf.stop_gradient(tf.ensure_shape(result, like.shape))
