"""Line 20 of Algorithm 1, with the next update worked out while the actor plays.

D and the dictionaries' keys change only in an update or when steps are stored. So the next
minibatch and its gradients are known as soon as either is done. A plan changes nothing until its
step comes, and is dropped if steps are stored first. The numbers are therefore those of doing
everything in order.
"""

import copy
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.agents.handover import Handover, by_role
from nec2dqn_tf.config import Config
from nec2dqn_tf.memory.demonstrations import Demonstrations
from nec2dqn_tf.memory.replay import Batch, Replay
from nec2dqn_tf.memory.samplers import Prioritised


class _Plan(NamedTuple):
    step: int
    batch: Batch
    halves: dict[str, Future[Callable[[], Diagnostics]]]


class Updates:
    """Makes each update when asked. Nothing here needs saving."""

    def __init__(
        self,
        config: Config,
        agent: Handover,
        replay: Replay,
        sampling: np.random.Generator,
        demonstrations: Demonstrations | None = None,
    ) -> None:
        self.config, self.agent, self.replay, self.sampling = config, agent, replay, sampling
        self.ahead = copy.deepcopy(sampling)  # where the generator will be once the plan is used
        # On vectors, an update takes less time than handing it to another thread.
        worthwhile = all(half.task.images for half in agent.halves.values())
        self.helpers = ThreadPoolExecutor(2) if worthwhile and config.threads != 1 else None
        self.plan: _Plan | None = None
        self.demonstrations = demonstrations

    def due(self, step: int) -> bool:
        config = self.config
        ready = step >= config.learning_starts and len(self.replay) >= config.batch_size
        return ready and step % config.replay_period == 0

    def make(self, step: int) -> Diagnostics:
        """Train each half on one random minibatch from D."""
        plan, share = self.drop_plan(), np.float32(self.agent.share)
        if plan and (plan.step, plan.batch.teacher_share) == (step, share):
            self.sampling.bit_generator.state = self.ahead.bit_generator.state
        else:
            plan = _Plan(step, self._sample(self.sampling, step, self.agent.share), {})
        updates = {
            role: plan.halves[role].result()
            if role in plan.halves
            else partial(half.learn, plan.batch)
            for role, half in self.agent.halves.items()
        }
        if self.helpers and len(updates) == 2:  # the halves share nothing
            updates["student"] = self.helpers.submit(updates["student"]).result
        figures = by_role({role: update() for role, update in updates.items()})
        if isinstance(self.replay.sampler, Prioritised) and self.agent.student:
            errors = self.agent.student.errors(np.atleast_1d(figures.get("student_loss", 0.0)))
            self.replay.sampler.update(plan.batch.indices, errors[: len(plan.batch.indices)])
        return figures

    def drop_plan(self) -> _Plan | None:
        """Wait until nothing is being worked out, so that the agent and D may change."""
        plan, self.plan = self.plan, None
        for future in plan.halves.values() if plan else ():
            future.result()
        return plan

    def plan_next(self, now: int) -> None:
        """Set the helpers to work on the next update, once `now` steps have been taken."""
        step = now + -now % self.config.replay_period
        if self.plan or not (self.helpers and self.due(step)):
            return
        able = {role: half for role, half in self.agent.halves.items() if half.can_plan(now, step)}
        if not able:
            return
        schedule = copy.copy(self.agent.schedule)
        schedule.advance(step)
        if schedule.share or not self.agent.teacher:  # it must not keep one that leaves
            self.ahead.bit_generator.state = self.sampling.bit_generator.state
            batch = self._sample(self.ahead, step, schedule.share)
            futures = {role: self.helpers.submit(half.plan, batch) for role, half in able.items()}
            self.plan = _Plan(step, batch, futures)

    def _sample(self, random: np.random.Generator, step: int, share: float) -> Batch:
        if self.demonstrations and step < self.config.change_step:
            return self.demonstrations.mixed_with(self.replay, random, step)
        return self.replay.sample(self.config.batch_size, random).taught(share)
