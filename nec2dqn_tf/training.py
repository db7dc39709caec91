"""Algorithm 1 of the paper, line by line. It reads and writes no files."""

import math
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nec2dqn_tf import agents, equations
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.checkpoint import State, random_state, restore_random
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.replay import Replay
from nec2dqn_tf.streams import draw_seed, stream
from nec2dqn_tf.world import Episode, World


class Report(NamedTuple):
    """What happened in one step."""

    diagnostics: Diagnostics
    score: float | None  # of the episode, if this step ended it


class Training:
    """A run's whole state, and the loop that advances it. Comments give Algorithm 1's lines."""

    def __init__(self, config: Config, world: World, task: Task) -> None:
        self.config, self.world = config, world
        self.step = 0  # 1: S. Line 2's CS is `config.change_step`.
        self.replay = Replay(config, world)  # 3: D
        self.agent = agents.build(config, task)  # 4, 5: the dictionaries and both networks
        self.exploring = stream(config.seed, "exploring")
        self.sampling = stream(config.seed, "sampling")
        self.episodes = 0
        self._begin_episode()

    def steps(self) -> Iterator[Report]:
        """Train, pausing after each step. The state may be saved at any pause."""
        config, agent, replay = self.config, self.agent, self.replay
        while self.step < config.steps:  # 6, 8
            state = self.episode.state  # 9
            q, diagnostics, bonus = agent.estimate(state)  # 10 to 16, in `Handover.estimate`
            self.values.append(float(q.max()))
            epsilon = equations.linear_schedule(
                config.epsilon_start, config.epsilon_final, config.epsilon_steps, self.step
            )
            action = equations.epsilon_greedy(q + bonus, epsilon, self.exploring)  # 17
            self.episode.take(action)  # 18, 19
            ready = self.step >= config.learning_starts and len(replay) >= config.batch_size
            if ready and self.step % config.replay_period == 0:
                diagnostics |= agent.learn(replay.sample(config.batch_size, self.sampling))  # 20
            self._check(diagnostics | {"Q": self.values[-1], "the score": self.episode.score})
            self.step += 1  # 21
            agent.advance(self.step)

            score = None
            if self.episode.over:  # 22
                score = self.episode.score
                self._end_episode()  # 23 to 29
                self._begin_episode()  # 30, 6, 7
            yield Report(diagnostics | {"epsilon": epsilon}, score)

    def _begin_episode(self) -> None:
        seed = draw_seed(stream(self.config.seed, "episode", self.episodes))
        self.episode = Episode(self.world, seed, self.config.max_episode_steps)  # 7: G
        self.values: list[float] = []  # max_a Q_N2D(sₜ, a), as it was when acting

    def _end_episode(self) -> None:
        episode = self.episode
        discounts = np.where(episode.terminals, 0.0, self.config.gamma)
        # A time limit is not the end of the world: the last state still has a value.
        last_value = self.agent.q_values(episode.state[None]).max() if discounts[-1] else 0.0
        next_values = np.array([*self.values[1:], last_value])
        returns = equations.n_step_returns(  # 23, 24
            np.array(episode.rewards), discounts, next_values, self.config.stored_n_step
        )
        self.replay.append(episode, discounts, returns)  # 25
        self.agent.remember(np.array(episode.actions), returns)  # 26 to 28
        self.episodes += 1

    def _check(self, figures: Diagnostics) -> None:
        for name, value in figures.items():
            if not math.isfinite(value):
                raise UserError(f"training diverged: {name} is {value} at step {self.step:,}")

    def state(self) -> State:
        return {
            "step": self.step,
            "episodes": self.episodes,
            "exploring": random_state(self.exploring),
            "sampling": random_state(self.sampling),
            "actions": self.episode.actions,
            "values": self.values,
            "fingerprint": self._fingerprint(),
            "agent": self.agent.state(),
            "replay": self.replay.state(),
        }

    def restore(self, state: State) -> bool:
        """Take back a state, and say whether the episode in progress could be taken up again.

        The environment is put back by repeating the episode's actions from its seed. One that then
        does something else starts a new episode, and the unfinished one is not learnt from.
        """
        self.step, self.episodes = state["step"], state["episodes"]
        restore_random(self.exploring, state["exploring"])
        restore_random(self.sampling, state["sampling"])
        self.agent.restore(state["agent"])
        self.replay.restore(state["replay"])
        self._begin_episode()
        for action in state["actions"]:
            if not self.episode.over:
                self.episode.take(action)
        if self.episode.over or self._fingerprint() != state["fingerprint"]:
            self.agent.remember(np.zeros(0, int), np.zeros(0))
            self._begin_episode()
            return False
        self.values = list(state["values"])
        return True

    def _fingerprint(self) -> int:
        return zlib.crc32(b"".join(frame.tobytes() for frame in self.episode.frames))
