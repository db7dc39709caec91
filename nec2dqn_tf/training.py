"""Algorithm 1 of the paper, line by line. It reads and writes no files."""

import math
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.agents import handover
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.handover import ABSENT
from nec2dqn_tf.checkpoint import State, random_state, restore_random
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment, Episode
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import EnvironmentFailed, UserError
from nec2dqn_tf.memory.demonstrations import Demonstrations
from nec2dqn_tf.memory.replay import Replay
from nec2dqn_tf.memory.samplers import sampler_for
from nec2dqn_tf.streams import draw_seed, stream
from nec2dqn_tf.updates import Updates


class Report(NamedTuple):
    """What happened in one step."""

    diagnostics: dict[str, float]
    score: float | None  # of the episode, if this step ended it


class Training:
    """A run's whole state, and the loop that advances it. Comments give Algorithm 1's lines."""

    def __init__(self, config: Config, environment: Environment, task: Task) -> None:
        self.config, self.environment = config, environment
        self.step = 0  # 1: S. Line 2's CS is `config.change_step`.
        self.replay = Replay(config, environment.observations, sampler_for(config))  # 3: D
        self.agent = handover.build(config, task)  # 4, 5: the dictionaries and both networks
        self.exploring = stream(config.seed, "exploring")
        self.sampling = stream(config.seed, "sampling")
        self.episodes = 0
        self.episode: Episode | None = None
        self.demonstrations: Demonstrations | None = None  # a teacher that is not in the paper

    def _algorithm_1(self, updates: Updates) -> Iterator[tuple[Diagnostics, Episode]]:
        config, agent, replay = self.config, self.agent, self.replay
        while self.step < config.steps:  # 6, 8
            episode = self.episode = self.episode or self._new_episode()  # 7: G
            state = episode.state  # 9
            student = agent.student.estimate(state) if agent.student else ABSENT  # 10
            teacher = agent.teacher.estimate(state) if agent.teacher else ABSENT  # 11 to 15
            q = equations.blend(agent.share, teacher.q, student.q)  # 16
            action = equations.epsilon_greedy(q + student.bonus, self.epsilon, self.exploring)  # 17
            episode.take(action)  # 18, 19
            episode.note(float(q.max()), teacher.key, agent.forecasts(teacher, student, action))
            figures = agent.diagnostics(teacher=teacher, student=student)
            figures["epsilon"] = self.epsilon
            if updates.due(self.step):
                figures |= updates.make(self.step)  # 20
            self.step += 1  # 21
            agent.advance(self.step)  # λ falls, and at CS the teacher leaves

            if waiting := self._steps_to_store(episode):  # 22, 23
                updates.drop_plan()
                discounts = np.where(episode.terminals[episode.stored :], 0.0, config.gamma)
                returns = self._returns(episode, discounts)[:waiting]  # 24
                places = replay.append(episode, discounts, returns)  # 25
                if agent.teacher:  # 26
                    keys, actions, steps = episode.next_to_store(waiting, now=self.step)
                    agent.teacher.remember(keys, actions, returns, np.c_[steps, places])  # 27
                    agent.judge(episode.forecasts[episode.stored :][:waiting], returns)
                episode.stored += waiting
            if episode.over:  # 30
                self.episode, self.episodes = None, self.episodes + 1
            updates.plan_next(self.step)
            yield figures, episode

    def steps(self) -> Iterator[Report]:
        """Train, pausing after each step.

        The state may be saved at any pause, and after `EnvironmentFailed`.
        """
        for _ in self.pretraining():
            pass
        unused = self.exploring.bit_generator.state
        updates = Updates(self.config, self.agent, self.replay, self.sampling, self.demonstrations)
        try:
            for figures, episode in self._algorithm_1(updates):
                if self.step >= self.config.change_step:
                    self.demonstrations = updates.demonstrations = None
                unused = self.exploring.bit_generator.state
                yield Report(self._means(figures), episode.score if episode.over else None)
        except EnvironmentFailed:
            self.exploring.bit_generator.state = unused  # that action was never taken
            raise
        finally:
            updates.drop_plan()

    def be_shown(self, frames: int) -> Demonstrations:
        """Make room for demonstrations."""
        seen, student = self.environment.observations, self.agent.halves["student"]
        self.demonstrations = Demonstrations(self.config, seen, student, frames)
        return self.demonstrations

    def pretraining(self) -> Iterator[None]:
        """Before the first step, learn from demonstrations alone, pausing after each update."""
        while (shown := self.demonstrations) and shown.pretrained < self.config.pretraining:
            self._means(shown.pretrain(self.sampling) or {})
            yield

    @property
    def epsilon(self) -> float:
        config = self.config
        return equations.linear_schedule(
            config.epsilon_start, config.epsilon_final, config.epsilon_steps, self.step
        )

    @property
    def n_step(self) -> int:
        """N of the stored returns y. A teacher's own N leaves with it, unless y is imitated."""
        longer = self.agent.student and (self.agent.teacher or self.config.imitation)
        return (self.config.teacher_n_step if longer else 0) or self.config.n_step

    def _new_episode(self) -> Episode:
        seed = draw_seed(stream(self.config.seed, "episode", self.episodes))
        return Episode(self.environment, seed, self.config.max_episode_steps)

    def _steps_to_store(self, episode: Episode) -> int:
        """All of an episode once it is over. Before that, the steps whose returns are known may go.

        They do so after each update if the agent is `stepwise`, or once they have waited too long.
        """
        config, waiting = self.config, len(episode.actions) - episode.stored
        if episode.over:
            return waiting
        ahead = max(self.n_step, config.n_step) + 1
        if waiting <= ahead or ahead > config.replay_size // 4:
            return 0
        if config.stepwise and not self.agent.teacher:
            return waiting - ahead if (self.step - 1) % config.replay_period == 0 else 0
        return waiting - ahead if waiting - ahead >= self.environment.longest_wait else 0

    def _returns(self, episode: Episode, discounts: np.ndarray) -> np.ndarray:
        # A time limit is not the end of the world: the last state still has a value.
        cut_short = episode.over and discounts[-1]
        last_value = self.agent.q_values(episode.state[None]).max() if cut_short else 0.0
        next_values = np.array([*episode.values[episode.stored + 1 :], last_value])
        rewards = np.array(episode.rewards[episode.stored :])
        return equations.n_step_returns(rewards, discounts, next_values, self.n_step)

    def _means(self, figures: Diagnostics) -> dict[str, float]:
        means = {name: _mean(figure) for name, figure in figures.items()}
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise UserError(
                    f"training diverged: {name} is {mean} at step {max(self.step - 1, 0):,}"
                )
        return means

    def state(self) -> State:
        episode = self.episode and {
            "actions": self.episode.actions,
            "values": self.episode.values,
            "keys": np.array(self.episode.keys, np.float32),
            "forecasts": self.episode.forecasts,
            "stored": self.episode.stored,
            "fingerprint": _fingerprint(self.episode),
        }
        return {
            "step": self.step,
            "episodes": self.episodes,
            "exploring": random_state(self.exploring),
            "sampling": random_state(self.sampling),
            "episode": episode,
            "agent": self.agent.state(),
            "replay": self.replay.state(),
            "demonstrations": self.demonstrations and self.demonstrations.state(),
        }

    def restore(self, state: State) -> bool:
        """Take back a state, and say whether the episode in progress could be taken up again.

        The environment is put back by repeating the episode's actions from its seed. One that then
        does something else starts a new episode, and the unfinished one is not learnt from.
        """
        self.step, self.episodes, self.episode = state["step"], state["episodes"], None
        restore_random(self.exploring, state["exploring"])
        restore_random(self.sampling, state["sampling"])
        self.agent.restore(state["agent"], self.step)
        self.replay.restore(state["replay"])
        if shown := state.get("demonstrations"):
            self.be_shown(shown["replay"]["written"]).restore(shown)
        if (saved := state["episode"]) is None:
            return True
        episode = self._new_episode()
        for action in saved["actions"]:
            if not episode.over:
                episode.take(action)
        if episode.over or _fingerprint(episode) != saved["fingerprint"]:
            return False
        episode.values, episode.keys = list(saved["values"]), list(saved["keys"])
        episode.forecasts = list(saved.get("forecasts", ()))
        self.episode, episode.stored = episode, saved["stored"]
        return True


def _mean(figure: Any) -> float:
    if isinstance(figure, np.ndarray):
        return float(figure.sum()) / figure.size
    return float(figure)


def _fingerprint(episode: Episode) -> int:
    checksum = 0
    for frame in episode.frames:
        checksum = zlib.crc32(frame.tobytes(), checksum)
    return checksum
