"""NEC2DQN in TensorFlow and Keras: `Config`, `train` and `load`."""

import os

from nec2dqn_tf.api import load, train
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError

__all__ = ["Config", "UserError", "load", "train"]
__version__ = "0.1.0"

# Keras and its backends read these when they are first imported, which is as late as possible.
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # so that runs can share a GPU
