"""The Keras models of Table III, made of Keras's own layers, and the optimiser that trains one."""

import math
from collections.abc import Callable

import keras
import numpy as np
from keras import layers, ops

from nec2dqn_tf import backend, variables
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.blobs import Blobs
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.layers import Fused
from nec2dqn_tf.patches import DistinctPatches
from nec2dqn_tf.streams import draw_seed


def folding(task: Task, block: int) -> keras.Model:
    """A picture with its channels last, and each block×block patch folded into them.

    A convolution of size 8 and stride 4 is one of size 2 and stride 1 on the picture folded by 4:
    the same function, which a CPU computes faster.
    """
    states = keras.Input(task.shape, dtype=task.dtype)
    return keras.Model(states, _folded(states, block), name="fold")


def _folded(states: Tensor, block: int) -> Tensor:
    if len(states.shape) == 3:
        return states[:, 0]
    channels, rows, columns = states.shape[1], states.shape[2] // block, states.shape[3] // block
    patches = ops.reshape(states, (-1, channels, rows, block, columns, block))
    patches = ops.transpose(patches, (0, 2, 4, 1, 3, 5))
    return ops.reshape(patches, (-1, rows, columns, channels * block * block))


def _constant(frame: np.ndarray, task: Task, block: int) -> np.ndarray:
    """Lay out a figure that each frame has as a folded state is, unless it is one number."""
    if (frame == frame.flat[0]).all():
        return np.array(frame.flat[0])
    return ops.convert_to_numpy(_folded(np.resize(frame, (1, *task.shape)), block))[0]


def standardise(task: Task, block: int = 1) -> keras.Model:
    """(state − mean) / scale, folded."""
    mean, scale = (_constant(each, task, block) for each in (task.mean, task.scale))
    states = keras.Input(task.shape, dtype=task.dtype)
    inputs = (ops.cast(_folded(states, block), "float32") - mean) / scale
    return keras.Model(states, inputs, name="standardise")


def dense(
    units: int,
    random: np.random.Generator,
    activation: str | None = None,
    bias: bool = True,
    name: str | None = None,
) -> layers.Dense:
    """A dense layer with Keras's usual initial weights, drawn from our own stream."""
    initial = keras.initializers.GlorotUniform(draw_seed(random))
    return layers.Dense(units, activation, use_bias=bias, kernel_initializer=initial, name=name)


def torso(
    config: Config, task: Task, random: np.random.Generator, bias: bool = True
) -> keras.Sequential:
    """States to flat features: Table III's convolutions for pictures, dense layers for vectors."""
    model = keras.Sequential([keras.Input(task.shape, dtype=task.dtype)])
    if not task.images:
        model.add(Fused(standardise(task)))
        for i, width in enumerate(config.dense_layers, 1):
            model.add(dense(width, random, "relu", bias, f"dense{i}"))
        return model

    depth = task.shape[0]
    folded_by = block = math.gcd(config.kernels[0], config.strides[0], *task.shape[1:])
    model.add(Fused(standardise(task, block)))
    shapes = zip(config.channels, config.kernels, config.strides, strict=True)
    for i, (filters, size, stride) in enumerate(shapes, 1):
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
                name=f"conv{i}",
            )
        )
        depth, block = filters, 1
    model.add(layers.Flatten())
    if not task.large or task.dtype != "uint8":
        return model
    scaling = (_constant(each, task, folded_by) for each in (task.mean, task.scale))
    quicker = DistinctPatches(model, folding(task, folded_by), *scaling)
    return keras.Sequential([keras.Input(task.shape, dtype=task.dtype), quicker])


def q_network(config: Config, task: Task, random: np.random.Generator) -> keras.Sequential:
    """States to one Q per action."""
    model = torso(config, task, random)
    model.add(dense(config.hidden_size, random, "relu", name="hidden"))
    model.add(dense(task.actions + 1 if config.dueling else task.actions, random, name="top"))
    if config.dueling:
        outputs = keras.Input((task.actions + 1,))
        value, advantages = outputs[:, :1], outputs[:, 1:]
        q = value + advantages - ops.mean(advantages, axis=1, keepdims=True)
        model.add(keras.Model(outputs, q, name="dueling"))
    return model


def key_network(config: Config, task: Task, random: np.random.Generator) -> keras.Sequential:
    """States to NEC's keys h. Without biases, an update cannot shift all the keys at once."""
    if config.keys == "blobs" and task.large:
        blobs = Blobs(config.key_size, name="blobs")
        mixing = layers.Dense(
            config.key_size, use_bias=False, kernel_initializer="identity", name="key"
        )
        model = keras.Sequential([keras.Input(task.shape, dtype=task.dtype), blobs, mixing])
        if task.film is not None:
            blobs.adapt(task.film)
        return model
    model = torso(config, task, random, bias=config.plain_pixels)
    model.add(dense(config.key_size, random, bias=config.plain_pixels, name="key"))
    return model


class Optimiser:
    """Gradient descent on one model. The rate falls linearly to a tenth over `decay` updates."""

    def __init__(self, model: keras.Model, config: Config, rate: float, decay: int = 0) -> None:
        falling = keras.optimizers.schedules.PolynomialDecay
        learning_rate = falling(rate, decay, rate / 10) if decay else rate
        self.weights = model.trainable_variables
        self.further_loss: Callable[[], Tensor] | None = None  # set while an update is traced
        self.combine = ops.mean if config.loss == "mean" else ops.sum
        shared = dict(
            epsilon=config.optimizer_epsilon, global_clipnorm=config.gradient_norm or None
        )
        if config.optimizer == "adam":
            rule = keras.optimizers.Adam(learning_rate, **shared)
        else:
            rule = keras.optimizers.RMSprop(
                learning_rate, config.rho, config.momentum, centered=True, **shared
            )
        rule.build(self.weights)
        self.variables = rule.variables
        self.names = [self._name_of(variable.name) for variable in self.variables]
        self.apply = backend.fused(lambda gradients: rule.apply(list(gradients), self.weights))
        # The same from outside a compiled function, with gradients that one has returned.
        self.step = backend.compiled(lambda *x: rule.apply(list(x), self.weights), on_device=True)

    def descend(self, loss: Callable[[], Tensor], weights: Tensor = 1.0) -> Tensor:
        """Take one step down the samples' losses, inside a compiled function, and return them."""
        losses, gradients = self.gradients(loss, weights)
        self.apply(gradients)
        return losses

    def gradients(self, loss: Callable[[], Tensor], weights: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the samples' losses, and the gradients of their weighted sum or mean."""

        def objective() -> tuple[Tensor, Tensor]:
            losses = loss()
            further = self.further_loss() if self.further_loss else 0.0
            return self.combine(weights * losses + further), losses

        return backend.gradients(objective, self.weights)

    def _name_of(self, slot: str) -> str:
        """Name an average after its weight, which Keras does by a path that can change."""
        for weight in self.weights:
            if slot.startswith(prefix := weight.path.replace("/", "_") + "_"):
                return f"{variables.name_of(weight)}.{slot.removeprefix(prefix)}"
        return slot
