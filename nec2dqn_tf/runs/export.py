"""An agent as one Keras model, and that model as a .keras file."""

import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
from gymnasium import spaces
from keras import ops

from nec2dqn_tf import backend, equations
from nec2dqn_tf.agents.handover import ABSENT, Handover
from nec2dqn_tf.backend import Tensor
from nec2dqn_tf.envs.observations import Observations
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.layers import Wrapper


def model_of(agent: Handover, task: Task, observations: Observations) -> keras.Model:
    """Return the model from observations to Q. All but a dictionary is plain Keras."""
    with backend.standard_keras():
        inputs, states = _input(task, observations)
        q = {role: _plain(half.q_network(), task)(states) for role, half in agent.halves.items()}
        if len(q) == 1:
            return keras.Model(inputs, *q.values(), name="q")
        blended = equations.blend(agent.share, q.get("teacher", ABSENT.q), q["student"])
        return keras.Model(inputs, blended, name="q")


def write(model: keras.Model, path: Path) -> None:
    """Save a model, once the file has been seen to give the same Q."""
    probe = (np.random.default_rng(0).random((2, *model.input_shape[1:])) * 2).astype(
        model.inputs[0].dtype
    )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, backend.standard_keras():
        draft = Path(folder, "agent.keras")
        try:
            model.save(draft)
            same = np.allclose(keras.saving.load_model(draft)(probe), model(probe), 1e-3, 1e-5)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise UserError(
                "this agent's network cannot be saved; register each layer of your own with "
                f"keras.saving.register_keras_serializable ({str(error).splitlines()[0][:200]})"
            ) from error
        if not same:
            raise UserError("this agent's network gives other values once it has been saved")
        draft.replace(path)


def _input(task: Task, seen: Observations) -> tuple[Tensor, Tensor]:
    """A vector or a grid goes in as the environment gives it, and a screen as its state."""
    boxed = isinstance(seen.space, spaces.Box | spaces.MultiBinary)
    if seen.screen:
        inputs = keras.Input(task.shape, dtype=task.dtype)
        return inputs, inputs
    shape = seen.box.shape if boxed or seen.picture else seen.frame_shape
    states = inputs = keras.Input((seen.stack, *shape) if seen.stack else shape)
    if seen.picture and seen.channels_last:
        states = ops.moveaxis(inputs, -1, -3)
    return inputs, ops.cast(ops.reshape(states, (-1, *task.shape)), task.dtype)


def _plain(model: keras.Model, task: Task) -> keras.Model:
    """Return the same layers as a graph of Keras's own operations."""
    if not isinstance(model, keras.Sequential | keras.Function):
        states = keras.Input(task.shape, dtype=task.dtype)
        model = keras.Model(states, model.call(states))

    return _unwrapped(model)


def _unwrapped(layer: Any) -> Any:
    if isinstance(layer, Wrapper):
        return _unwrapped(layer.model)
    if isinstance(layer, keras.Sequential | keras.Function):
        return keras.models.clone_model(layer, clone_function=_unwrapped)
    return layer
