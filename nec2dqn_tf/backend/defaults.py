"""Keeping a user's keras.json, and their program's own choices, out of our networks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from keras import config

_IN_USE = threading.RLock()


@contextmanager
def standard_keras() -> Iterator[None]:
    """Build or trace with float32 and channels last, and then put Keras back as it was."""
    with _IN_USE:
        before = config.floatx(), config.image_data_format(), config.dtype_policy()
        _set("float32", "channels_last", "float32")
        try:
            yield
        finally:
            _set(*before)


def _set(floatx: str, data_format: str, policy: object) -> None:
    config.set_floatx(floatx)
    config.set_image_data_format(data_format)
    config.set_dtype_policy(policy)
