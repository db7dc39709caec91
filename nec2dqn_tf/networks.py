"""The Keras models of Table III, and the optimiser that trains one."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from nec2dqn_tf import backend
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.streams import draw_seed


class Standardise(layers.Layer):
    """(state − mean) / scale. An image is also folded, each block×block patch into channels.

    A convolution of size 8 and stride 4 is one of size 2 and stride 1 on the image folded by 4:
    the same function, which a CPU computes faster.
    """

    def __init__(self, task: Task, block: int = 1) -> None:
        super().__init__(autocast=False)
        self.block, self.images = block, task.images
        self.mean, self.scale = (
            ops.convert_to_numpy(self._fold(np.broadcast_to(each, (1, *task.shape))))
            for each in (task.mean, task.scale)
        )
        self.apply = backend.fused(
            lambda states: (ops.cast(self._fold(states), "float32") - self.mean) / self.scale
        )

    def call(self, states: Tensor) -> Tensor:
        return self.apply(states)

    def compute_output_spec(self, states: Tensor) -> Tensor:
        return keras.KerasTensor((None, *self.mean.shape[1:]))

    def _fold(self, states: Tensor) -> Tensor:
        if not self.images:
            return states[:, 0]
        history, block, side = states.shape[1], self.block, states.shape[2] // self.block
        patches = ops.reshape(states, (-1, history, side, block, side, block))
        patches = ops.transpose(patches, (0, 2, 4, 1, 3, 5))
        return ops.reshape(patches, (-1, side, side, history * block * block))


def dense(
    units: int, random: np.random.Generator, activation: str | None = None, bias: bool = True
) -> layers.Dense:
    """A dense layer with Keras's usual initial weights, drawn from our own stream."""
    initial = keras.initializers.GlorotUniform(draw_seed(random))
    return layers.Dense(units, activation, use_bias=bias, kernel_initializer=initial)


def torso(
    config: Config, task: Task, random: np.random.Generator, bias: bool = True
) -> keras.Sequential:
    """States to flat features: Table III's convolutions for images, dense layers for vectors."""
    model = keras.Sequential([keras.Input(task.shape, dtype="uint8" if task.images else "float32")])
    if not task.images:
        model.add(Standardise(task))
        for width in config.dense_layers:
            model.add(dense(width, random, "relu", bias))
        return model

    depth = task.shape[0]
    block = math.gcd(config.kernels[0], config.strides[0], task.shape[1])
    model.add(Standardise(task, block))
    for filters, size, stride in zip(config.channels, config.kernels, config.strides, strict=True):
        limit = math.sqrt(6 / (size * size * (depth + filters)))  # Glorot's, before folding
        initial = keras.initializers.RandomUniform(-limit, limit, draw_seed(random))
        model.add(
            layers.Conv2D(
                filters,
                size // block,
                stride // block,
                activation="relu",
                use_bias=bias,
                kernel_initializer=initial,
            )
        )
        depth, block = filters, 1
    model.add(layers.Flatten())
    return model


def q_network(config: Config, task: Task, random: np.random.Generator) -> keras.Sequential:
    """States to one Q per action."""
    model = torso(config, task, random)
    model.add(dense(config.hidden_size, random, "relu"))
    model.add(dense(task.actions + config.dueling, random))
    if config.dueling:
        model.add(layers.Lambda(_value_plus_advantage))
    return model


def _value_plus_advantage(outputs: Tensor) -> Tensor:
    value, advantages = outputs[:, :1], outputs[:, 1:]
    return value + advantages - ops.mean(advantages, axis=1, keepdims=True)


def key_network(config: Config, task: Task, random: np.random.Generator) -> keras.Sequential:
    """States to NEC's keys h. Without biases, an update cannot shift all the keys at once."""
    model = torso(config, task, random, bias=config.plain_pixels)
    model.add(dense(config.key_size, random, bias=config.plain_pixels))
    return model


class Optimiser:
    """Gradient descent on one model."""

    def __init__(self, model: keras.Model, config: Config, learning_rate: float) -> None:
        self.weights = model.trainable_variables
        if config.optimizer == "adam":
            rule = keras.optimizers.Adam(learning_rate, epsilon=config.optimizer_epsilon)
        else:
            rule = keras.optimizers.RMSprop(
                learning_rate, config.rho, config.momentum, config.optimizer_epsilon, centered=True
            )
        rule.build(self.weights)
        self.variables = rule.variables
        self.apply = backend.fused(lambda gradients: rule.apply(gradients, self.weights))

    def descend(self, loss: Callable[[], Tensor]) -> Tensor:
        """Take one step down a loss, inside a compiled function, and return the loss."""
        value, gradients = backend.gradients(loss, self.weights)
        self.apply(gradients)
        return value


def values_of(variables: Sequence[Any]) -> State:
    """Return variables for a checkpoint. Broken ones must never replace a good checkpoint."""
    values = {str(i): np.asarray(variable.numpy()) for i, variable in enumerate(variables)}
    if not all(np.isfinite(value).all() for value in values.values()):
        raise UserError("training diverged: a weight is not finite")
    return values


def assign(variables: Sequence[Any], values: State) -> None:
    """Put back what `values_of` returned."""
    for i, variable in enumerate(variables):
        variable.assign(values[str(i)])
