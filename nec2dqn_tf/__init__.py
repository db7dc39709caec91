"""NEC2DQN in TensorFlow and Keras. Start with `Config`, `train` and `load`."""

import importlib
import os
from types import ModuleType

from nec2dqn_tf.api import evaluate, load, plot, results, resume, sweep, train
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.settings import setting

__all__ = [
    "Config",
    "UserError",
    "evaluate",
    "load",
    "plot",
    "results",
    "resume",
    "setting",
    "sweep",
    "train",
]
__version__ = "0.2.0"

# Keras and its backends read these when they are first imported, which is as late as possible.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # so that runs can share a GPU


def __getattr__(name: str) -> ModuleType:
    """Import `nec2dqn_tf.layers`, and so Keras, when it is first used."""
    if name != "layers":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.layers")
