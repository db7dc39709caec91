"""All that is particular to JAX.

JAX compiles only pure functions, so a compiled function's Keras variables become its arguments,
and those that it assigns become further results.
"""

import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import keras
import numpy as np
from jax.experimental import io_callback

from nec2dqn_tf.backend.defaults import standard_keras

Tensor = Any


def start(threads: int = 0) -> str:
    """Prepare JAX, and return the device that it will use, in words."""
    if threads:
        os.environ["PJRT_NPROC"] = str(threads)
    device = jax.devices()[0]
    return "CPU" if device.platform == "cpu" else f"GPU ({device.device_kind})"


class _Variables(keras.StatelessScope):
    """Stands values in for variables, and notes which variables are read and assigned."""

    def __init__(self, variables: Iterable[Any] = (), values: Iterable[Tensor] = ()) -> None:
        super().__init__(list(zip(variables, values, strict=True)))
        self.read: dict[int, Any] = {}
        self.assigned: dict[int, Any] = {}

    def get_current_value(self, variable: Any) -> Tensor:
        self.read[id(variable)] = variable
        value = super().get_current_value(variable)
        if value is None and self.original_scope:
            return self.original_scope.get_current_value(variable)
        return value

    def add_update(self, update: tuple[Any, Tensor]) -> None:
        self.assigned[id(update[0])] = update[0]
        super().add_update(update)


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """XLA already compiles the whole of a compiled function."""
    return function


def compiled(
    function: Callable[..., Any], *, xla: bool = True, on_device: bool = False
) -> Callable[..., Any]:
    """Turn a function of tensors into a compiled function of arrays. It is always XLA's."""
    by_shape: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def call(*arrays: np.ndarray) -> Any:
        shapes = tuple(array.shape for array in arrays)
        if shapes not in by_shape:
            by_shape[shapes] = _compiled_for(function, arrays)
        result = by_shape[shapes](*arrays)
        return jax.block_until_ready(result) if on_device else jax.tree.map(np.array, result)

    return call


def _compiled_for(function: Callable[..., Any], arrays: Sequence[np.ndarray]) -> Callable[..., Any]:
    with standard_keras(), _Variables() as rehearsal:
        jax.eval_shape(lambda *tensors: function(*tensors), *arrays)
    read, assigned = list(rehearsal.read.values()), list(rehearsal.assigned.values())

    def pure(values: list[Tensor], *tensors: Tensor) -> tuple[Any, list[Tensor]]:
        # A GPU would otherwise multiply with 10 bits of float32's 23.
        with standard_keras(), _Variables(read, values), jax.default_matmul_precision("highest"):
            return function(*tensors), [variable.value for variable in assigned]

    # Without this a GPU adds in any order, and a resumed run differs from one left alone.
    jitted = jax.jit(pure, compiler_options={"xla_gpu_deterministic_ops": True})

    def call(*arrays: np.ndarray) -> Any:
        result, values = jitted([variable.value for variable in read], *arrays)
        for variable, value in zip(assigned, values, strict=True):
            variable.assign(value)
        return result

    return call


def shapes_may_vary() -> bool:
    """XLA needs to know every shape."""
    return False


def gradients(loss: Callable[[], tuple[Tensor, Any]], variables: Sequence[Any]) -> tuple[Any, Any]:
    """Given a function of (a loss, anything else), return the else and the loss's gradients."""
    assigned: list[Any] = []  # by the loss itself, as dropout does to its seed

    def pure(values: list[Tensor]) -> tuple[Tensor, Any]:
        with _Variables(variables, values) as scope:
            value, rest = loss()
            assigned.extend(scope.assigned.values())
            return value, (rest, [variable.value for variable in assigned])

    slopes, (rest, values) = jax.grad(pure, has_aux=True)([v.value for v in variables])
    for variable, new in zip(assigned, values, strict=True):
        variable.assign(new)
    return rest, slopes


def on_host(method: Callable[..., np.ndarray], like: Tensor, *others: Tensor) -> Tensor:
    """Call a NumPy method from a compiled update. Its result is a constant, shaped as `like`."""
    weak: Any = weakref.WeakMethod(method)  # JAX's caches must not keep a teacher that was let go
    return io_callback(
        lambda *tensors: weak()(*map(np.asarray, tensors)),
        jax.ShapeDtypeStruct(like.shape, like.dtype),
        *jax.lax.stop_gradient((like, *others)),
    )
