"""Importing Keras without TensorFlow's greeting, which it prints before it reads its log level."""

import importlib
import os
import re
import sys
import tempfile

from nec2dqn_tf.errors import require_backend

_GREETING = re.compile(rb"^(WARNING: All log messages before absl|I0000 ).*\n", re.MULTILINE)


def import_keras() -> None:
    """Import Keras, and pass on whatever else its libraries have to say."""
    require_backend()
    if "keras" in sys.modules:
        return
    with tempfile.TemporaryFile() as said, open(os.dup(2), "wb") as standard_error:
        os.dup2(said.fileno(), 2)
        try:
            importlib.import_module("keras")
        finally:
            os.dup2(standard_error.fileno(), 2)
            said.seek(0)
            standard_error.write(_GREETING.sub(b"", said.read()))
