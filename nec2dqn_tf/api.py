"""The functions that users call. Each checks what it can before it imports Keras."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError, require, require_backend
from nec2dqn_tf.naming import refuse_untrusted
from nec2dqn_tf.quiet import import_keras

if TYPE_CHECKING:
    import pandas as pd

    from nec2dqn_tf.envs.base import Environment
    from nec2dqn_tf.runs.folder import Folder
    from nec2dqn_tf.runs.run import Event
    from nec2dqn_tf.runs.saved import SavedAgent

    Callback = Callable[[Event], object] | None

Place = str | os.PathLike[str]


def train(config: Config, callback: Callback = None, *, stop_signals: Sequence[int] = ()) -> Path:
    """Start or resume a run, and return its folder when it has finished.

    `callback` hears each episode and evaluation, as an `Event`, and stops the run by returning
    True. Ctrl-C, SIGTERM and any other `stop_signals` save the run and raise KeyboardInterrupt.
    """
    from nec2dqn_tf import envs
    from nec2dqn_tf.envs.fitting import fitted
    from nec2dqn_tf.runs.folder import Folder

    _require_libraries(config)
    with envs.make(config) as environment:
        folder = Folder(fitted(config, environment), config.folder)
        return _run(folder, environment, callback, stop_signals)


def resume(
    folder: Place,
    callback: Callback = None,
    *,
    steps: int | None = None,
    threads: int | None = None,
    trust: bool = False,
) -> Path:
    """Go on with the run in a folder, with the settings that it has. More `steps` extend it."""
    from nec2dqn_tf import envs
    from nec2dqn_tf.runs import format, migrations
    from nec2dqn_tf.runs.folder import Folder

    path = Path(folder).expanduser()
    record = format.any_record(path)
    refuse_untrusted(record["env"], trust)
    changes = {n: v for n, v in dict(steps=steps, threads=threads).items() if v is not None}
    config = format.config_of(record | changes, trust)
    _require_libraries(config)
    saved = format.checkpoints(path) if record["format"] == 1 else []
    migrated = migrations.environment_settings(config, saved[0]) if saved else {}
    config = config.replace(**migrated)
    with envs.make(config) as environment:
        return _run(Folder(config, path, migrated), environment, callback)


def load(folder: Place, best: bool = False, *, trust: bool = False) -> SavedAgent:
    """Return a run's last agent, or the one with the best evaluation. No replay buffer is read.

    An agent or an environment from outside the package is named as `module:name`. Importing that
    runs code which the folder's author chose, so it takes `trust`.
    """
    from nec2dqn_tf.runs import format

    path = Path(folder).expanduser()
    config = format.config_of(format.any_record(path), trust)
    file = format.agent_file(path, best)
    import_keras()
    from nec2dqn_tf.runs.saved import SavedAgent

    return SavedAgent(config, file, trust)


def evaluate(
    agent: SavedAgent,
    episodes: int = 30,
    sticky: float | None = None,
    *,
    seed: int = 0,
    env: str | Callable[..., Any] | None = None,
) -> list[float]:
    """Return the scores of some episodes, in the run's environment unless `env` gives another."""
    with ExitStack() as stack:
        games = agent.evaluation(episodes, stack, sticky=sticky, seed=seed, env=env)
        for _ in games.steps(agent.agent.q_values):
            pass
    return games.scores


def sweep(
    study: Place | None = None,
    *,
    agents: Sequence[str | type] | None = None,
    seeds: Sequence[int] | None = None,
    envs: Sequence[Any] | None = None,
    replay_sizes: Sequence[int] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Path:
    """Train every combination, or the runs of a study file, plot them, and return their folder.

    `vary` gives the values of any setting. Further keywords are settings that the runs share.
    """
    from nec2dqn_tf.studies import plan, sweep

    lists = dict(agent=agents, seed=seeds, env=envs, replay_size=replay_sizes)
    return sweep.run(plan.of(study, settings, lists, vary or {}), jobs)


def plot(folder: Place = "results", **options: Any) -> Path:
    """Draw and summarise the runs under a folder, and return the folder of the figures.

    The options are those of `nec2dqn plot`: x, scores, thresholds, smooth, runs and labels.
    """
    from nec2dqn_tf.analysis.report import report

    return report(Path(folder), **options)


def results(folder: Place = "results") -> pd.DataFrame:
    """Return a row per evaluation episode under a folder: the settings, step, frames and score."""
    from nec2dqn_tf.analysis.runs import evaluations

    return evaluations(Path(folder).expanduser())


def _require_libraries(config: Config) -> None:
    require_backend()
    if config.tensorboard:
        require("tensorboard", extra="tensorboard")


def _run(
    folder: Folder,
    environment: Environment,
    callback: Callback,
    stop_signals: Sequence[int] = (),
) -> Path:
    from nec2dqn_tf import envs
    from nec2dqn_tf.runs import datasets, format, resources

    config, path = folder.config, folder.path
    if callback is not None and not callable(callback):
        raise UserError(f"callback must be a function of one event, got {callback!r}")
    resources.check(resources.needs(config, environment))
    if config.init_from and not format.checkpoints(path):
        format.agent_file(Path(config.init_from).expanduser())
    if config.applies("demonstrations") and not format.checkpoints(path):
        datasets.Dataset(config, environment)
    with ExitStack() as stack:
        evaluators = envs.copies(config, config.eval_episodes, stack, "give --eval-episodes 0")
        stack.enter_context(folder.claimed())
        import_keras()
        from nec2dqn_tf.runs.run import Run

        Run(folder, environment, evaluators, callback, stop_signals).finish()
    return path
