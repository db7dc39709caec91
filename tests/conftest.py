import gc
import os

import pytest

# The tests run side by side, on one thread each. These must be set before Keras is imported.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["PJRT_NPROC"] = "1"
# The networks here are tiny, so XLA takes longer to optimise them than they take to run.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")

import small_tasks  # noqa: E402, F401
import user_envs  # noqa: E402, F401


def pytest_collection_finish():
    gc.freeze()  # or each collection would walk through all of TensorFlow's objects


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
