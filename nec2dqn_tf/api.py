"""`train` and `load`. Each checks what it can before it imports Keras."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from nec2dqn_tf import layout
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError, require, require_backend

if TYPE_CHECKING:
    from nec2dqn_tf.saved import SavedAgent


def train(config: Config, *, stop_signals: Sequence[int] = ()) -> Path:
    """Start or resume a run, and return its folder when it has finished.

    Ctrl-C, SIGTERM and any other `stop_signals` save the run and then raise KeyboardInterrupt.
    """
    from nec2dqn_tf import environments, memory
    from nec2dqn_tf.folder import Folder

    require_backend()
    if config.tensorboard:
        require("tensorboard", extra="tensorboard")
    folder = Folder(config)
    with closing(environments.make(config)) as world:
        memory.check(config, world)
        with folder.claimed():
            from nec2dqn_tf.run import Run

            Run(folder, world, stop_signals).finish()
    return folder.path


def load(folder: str | os.PathLike[str], *, trust: bool = False) -> "SavedAgent":
    """Return the agent in a run folder's checkpoint, without reading its replay buffer.

    An agent from outside the package is named as `module:Class`. Importing that runs code which
    the folder's author chose, so it takes `trust`.
    """
    path = Path(folder).expanduser()
    record = layout.read_record(path)
    refuse_untrusted(str(record.get("agent")), trust)
    config = layout.config_of(record)
    if not (path / layout.CHECKPOINT).exists():
        raise UserError(f"{path} has no {layout.CHECKPOINT}, so it holds no agent")
    require_backend()
    from nec2dqn_tf.saved import SavedAgent

    return SavedAgent(config, path / layout.CHECKPOINT)


def refuse_untrusted(name: str, trust: bool) -> None:
    """Stop before importing a module that a run folder names."""
    if ":" in name and not trust:
        raise UserError(
            f"this run would import {name!r}; if you trust that code, pass --trust (trust=True)"
        )
