"""All that is particular to TensorFlow."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
import tensorflow as tf

from nec2dqn_tf.backend.defaults import standard_keras
from nec2dqn_tf.errors import UserError

Tensor = Any
_VARYING = ContextVar("varying", default=False)

# TensorFlow counts traces by line of code, so it takes several networks for one traced too often.
tf.get_logger().addFilter(
    lambda record: "triggered tf.function retracing" not in record.getMessage()
)


def start(threads: int = 0) -> str:
    """Prepare TensorFlow, and return the device that it will use, in words."""
    if threads:
        try:
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
        except RuntimeError as error:
            raise UserError(
                f"--threads cannot become {threads} once TensorFlow has started; "
                "threads=0 takes it as it is"
            ) from error
    if not (gpus := tf.config.get_visible_devices("GPU")):  # the caller may have hidden some
        return "CPU"
    limits = [tf.config.get_logical_device_configuration(gpu) for gpu in gpus]
    if not any(limits):
        with suppress(RuntimeError):  # the calling program has started TensorFlow its own way
            for gpu in gpus:
                tf.config.experimental.set_memory_growth(gpu, True)
    # Or a GPU would multiply with 10 bits of float32's 23, and add in any order.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.experimental.enable_op_determinism()
    name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
    limit = limits[0] and limits[0][0].memory_limit
    return f"GPU ({name}, limited to {limit:,.0f} MB)" if limit else f"GPU ({name})"


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of tensors with XLA, for use inside a compiled function."""
    return tf.function(function, jit_compile=True, autograph=False)


def compiled(
    function: Callable[..., Any], *, xla: bool = True, on_device: bool = False
) -> Callable[..., Any]:
    """Turn a function of tensors into a compiled function of arrays.

    It is traced once for each set of shapes, so callers keep to a few. XLA is quickest for small
    work. Without it a function may hold `on_host` and, on a CPU, shapes that depend on the data.
    With `on_device` its results stay tensors, which another compiled function takes as they are.
    """
    by_shape: dict[tuple[Any, ...], Any] = {}

    def call(*arrays: np.ndarray) -> Any:
        shapes = tuple((*array.shape, array.dtype) for array in arrays)
        if shapes not in by_shape:
            by_shape[shapes] = _traced(function, arrays, xla)
        # The public call checks each argument's type again, which costs more than a small network.
        traced = by_shape[shapes]
        result = traced._call_flat(list(map(tf.constant, arrays)), traced.captured_inputs)
        if on_device:
            return result
        if isinstance(result, dict):
            return {name: tensor.numpy() for name, tensor in result.items()}
        return result.numpy()

    return call


def _traced(function: Callable[..., Any], arrays: Sequence[np.ndarray], xla: bool) -> Any:
    token = _VARYING.set(not xla and not tf.config.get_visible_devices("GPU"))
    try:
        with standard_keras():
            traced = tf.function(function, jit_compile=xla, autograph=False)
            return traced.get_concrete_function(*map(tf.constant, arrays))
    finally:
        _VARYING.reset(token)


def shapes_may_vary() -> bool:
    """Say whether the function being traced gains by skipping work that its data makes needless."""
    return _VARYING.get()


def distinct_rows(table: Tensor, kinds: Tensor = 0) -> tuple[Tensor, Tensor]:
    """Return where each distinct row first stands, and which of those each row equals.

    Rows are compared by their 64-bit fingerprints. Rows of different `kinds` are distinct.
    The first result may be padded with places that nothing refers to.
    """
    prints = tf.bitcast(tf.fingerprint(table), tf.int64) + kinds
    found, numbers = tf.unique(prints)
    places = tf.range(tf.size(numbers))
    firsts = tf.math.unsorted_segment_min(places, numbers, _rounded(tf.size(found)))
    return tf.minimum(firsts, places[-1]), numbers


def live_columns(table: Tensor) -> Tensor:
    """Return the columns that are not all zeros, and a few that are."""
    dead = tf.reduce_all(table == 0, axis=0)
    order = tf.concat([tf.where(~dead), tf.where(dead)], axis=0)[:, 0]
    return order[: _rounded(tf.math.count_nonzero(~dead, dtype=tf.int32) + 1)]


def _rounded(count: Tensor) -> Tensor:
    """oneDNN compiles a product for each shape that it meets, so the shapes are kept few."""
    return (count + 63) // 64 * 64


def rows(table: Tensor, numbers: Tensor, axis: int = 0) -> Tensor:
    """`ops.take`, without its work for negative numbers."""
    return tf.gather(table, numbers, axis=axis)


def gradients(loss: Callable[[], tuple[Tensor, Any]], variables: Sequence[Any]) -> tuple[Any, Any]:
    """Given a function of (a loss, anything else), return the else and the loss's gradients."""
    with tf.GradientTape() as tape:
        value, rest = loss()
    slopes = tape.gradient(value, variables)
    return rest, [tf.convert_to_tensor(s) if isinstance(s, tf.IndexedSlices) else s for s in slopes]


def on_host(method: Callable[..., np.ndarray], like: Tensor, *others: Tensor) -> Tensor:
    """Call a NumPy method from a compiled update. Its result is a constant, shaped as `like`."""
    result = tf.numpy_function(method, [like, *others], like.dtype)
    return tf.stop_gradient(tf.ensure_shape(result, like.shape))
