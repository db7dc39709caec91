"""A trained agent, as a user's program sees it."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nec2dqn_tf import backend, checkpoint, envs
from nec2dqn_tf.agents import handover
from nec2dqn_tf.config import SETTINGS, Config
from nec2dqn_tf.envs import spaces
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.evaluation import Evaluation, in_batches
from nec2dqn_tf.naming import refuse_untrusted
from nec2dqn_tf.runs import export, format, migrations, resources

if TYPE_CHECKING:
    import keras
    import pandas as pd


class SavedAgent:
    """An agent from a run folder, with the run's `config` and the `step` that it had reached.

    Its methods take an observation as the environment gives it, or a batch of them. An Atari
    state is four grey frames, oldest first: uint8 of shape (4, 84, 84), or (84, 84, 4).
    """

    def __init__(self, config: Config, path: Path, trust: bool) -> None:
        self.config, self.folder, self.trust = config, path.parent, trust
        backend.start()
        with format.open_checkpoint(path) as state:
            with checkpoint.reading(path):
                self.task = Task.from_state(state["task"])
            sizes = resources.network_sizes(config, self.task.shape, self.task.actions)
            resources.check({"the networks' widths": sum(sizes)})
            self.step, self.agent = state["training"]["step"], handover.build(config, self.task)
            self.agent.restore(state["training"]["agent"], self.step)
            interface = state["interface"] or self._format_1_interface(path)
        with checkpoint.reading(path):
            self.observations, self.first_action = spaces.read_interface(interface)

    def act(self, observation: Any) -> Any:
        """Return the greedy action, in the environment's own numbering; for a batch, an array."""
        if self.first_action is None:
            raise UserError("to number its actions, this run needs trust=True and its environment")
        actions = self.q_values(observation).argmax(axis=-1) + self.first_action
        return actions if np.ndim(actions) else int(actions)

    def q_values(self, observation: Any) -> np.ndarray:
        """Return Q for each action: (actions,), or (batch, actions)."""
        return self._each(self.agent.q_values, observation)

    def quantiles(self, observation: Any, taus: ArrayLike) -> np.ndarray:
        """Return the return's quantiles at fractions between 0 and 1: (actions, taus) for each."""
        fractions = np.array(taus, np.float32, ndmin=1)
        if fractions.ndim != 1 or not ((fractions >= 0) & (fractions <= 1)).all():
            raise UserError(f"taus must be a list of fractions between 0 and 1, got {taus!r}")
        return self._each(lambda states: self.agent.quantiles(states, fractions), observation)

    def memories(self, observation: Any) -> pd.DataFrame:
        """Return the past moments that the teacher's Q rests on, each action's weightiest first.

        The columns are action, weight, return, and the step at which the key was last written.
        """
        import pandas as pd

        states, batch = self.observations.states(observation)
        if batch:
            raise UserError("memories takes one observation, not a batch")
        tables = []
        for action in range(self.task.actions):
            found = self.agent.memories(states[0], action)
            columns = {"weight": found.weights, "return": found.returns, "step": found.steps}
            tables.append(pd.DataFrame({"action": action + (self.first_action or 0), **columns}))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def model(self) -> keras.Model:
        """The Keras model from a batch of observations to Q."""
        return export.model_of(self.agent, self.task, self.observations)

    def evaluation(
        self, episodes: int, stack: ExitStack, *, render: bool = False, **changes: Any
    ) -> Evaluation:
        """Set up episodes to play, in environments that `stack` closes."""
        changes = {name: value for name, value in changes.items() if value is not None}
        if not 1 <= episodes <= (most := SETTINGS["eval_episodes"].high):
            raise UserError(f"--episodes must be at least 1 and at most {most:,}, got {episodes}")
        if "env" not in changes:
            refuse_untrusted(self.config.env, self.trust)
        config = self.config.replace(**changes)
        first = stack.enter_context(envs.make(config, render=render))
        self._check_fits(first, changes)
        others = envs.copies(config, episodes - 1, stack, "play one episode")
        return Evaluation([first, *others], config, self.step)

    def _check_fits(self, environment: Environment, changes: dict[str, Any]) -> None:
        if "sticky" in changes and not environment.stock_game:
            raise UserError("--sticky applies only to Atari games under their stock ids")
        if mismatch := self.task.mismatch(environment):
            raise UserError(f"the environment is not the one that this agent knows: {mismatch}")

    def _each(self, function: Any, observation: Any) -> np.ndarray:
        states, batch = self.observations.states(observation)
        results = in_batches(function, states)
        return results if batch else results[0]

    def _format_1_interface(self, path: Path) -> str:
        with suppress(UserError):
            refuse_untrusted(self.config.env, self.trust)
            self.config = self.config.replace(**migrations.environment_settings(self.config, path))
            with envs.make(self.config) as environment:
                return spaces.describe_interface(environment)
        return migrations.flat_interface(self.task.shape)
