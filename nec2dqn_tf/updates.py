"""Line 20 of Algorithm 1, with the student's next gradient worked out while the actor plays.

D changes only when an episode is stored, so the next minibatch is known as soon as an update has
been made. A plan changes nothing until its step comes, and is thrown away if D or λ has turned out
otherwise. The numbers are therefore those of doing everything in order.
"""

import copy
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.handover import Handover
from nec2dqn_tf.config import Config
from nec2dqn_tf.memory.replay import Batch, Replay


class _Plan(NamedTuple):
    expects: tuple[int, int, float]  # the step, the places written in D, and λ
    batch: Batch
    update: Future[Callable[[], Diagnostics]]


class Updates:
    """Makes each update when asked. Nothing here needs saving."""

    def __init__(
        self, config: Config, agent: Handover, replay: Replay, sampling: np.random.Generator
    ) -> None:
        self.config, self.agent, self.replay, self.sampling = config, agent, replay, sampling
        self.ahead = copy.deepcopy(sampling)  # where the generator will be once the plan is used
        self.helper = ThreadPoolExecutor(1) if config.threads != 1 else None
        self.plan: _Plan | None = None

    def due(self, step: int) -> bool:
        config = self.config
        ready = step >= config.learning_starts and len(self.replay) >= config.batch_size
        return ready and step % config.replay_period == 0

    def make(self, step: int) -> Diagnostics:
        """Train on a random minibatch from D."""
        agent, plan, self.plan = self.agent, self.plan, None
        # Even a plan that is thrown away must have stopped reading the weights.
        update: Callable[[], Diagnostics] | None = plan.update.result() if plan else None
        if plan and plan.expects == (step, self.replay.written, agent.share):
            self.sampling.bit_generator.state, batch = self.ahead.bit_generator.state, plan.batch
        else:
            batch = self._sample(self.sampling, agent.share)
            update = partial(agent.student.learn, batch) if agent.student else None
        if update and self.helper and agent.teacher and agent.teacher.task.images:
            update = self.helper.submit(update).result  # the two halves share nothing
        figures = agent.learn(batch, update)
        self._plan(step, step + self.config.replay_period)
        return figures

    def _plan(self, now: int, step: int) -> None:
        student = self.agent.student
        if self.helper and student and student.can_plan(now, step):
            schedule = copy.copy(self.agent.schedule)
            schedule.advance(step)
            self.ahead.bit_generator.state = self.sampling.bit_generator.state
            batch = self._sample(self.ahead, schedule.share)
            expects = (step, self.replay.written, schedule.share)
            self.plan = _Plan(expects, batch, self.helper.submit(student.plan, batch))

    def _sample(self, random: np.random.Generator, share: float) -> Batch:
        return self.replay.sample(self.config.batch_size, random).taught(share)
