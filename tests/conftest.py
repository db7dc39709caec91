import gc
import os

import pytest

# The tests run side by side, on one thread each. These must be set before Keras is imported.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["PJRT_NPROC"] = "1"

import small_tasks  # noqa: E402, F401
import user_envs  # noqa: E402, F401


@pytest.fixture
def no_automatic_collection():
    """As in a long run, where Python may not look for old reference cycles for hours."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def drawn(monkeypatch):
    """Each figure that would have been saved, by its file's stem. Not rendering them saves time."""
    from matplotlib.figure import Figure

    figures = {}
    monkeypatch.setattr(Figure, "savefig", lambda f, path, **_: figures.update({path.stem: f}))
    return figures
