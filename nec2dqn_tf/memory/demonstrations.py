"""Demonstrations as a teacher: DQfD (Hester et al., 2018), fading out as NEC does."""

from collections.abc import Iterable

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.agents.base import Agent, Diagnostics
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Trajectory
from nec2dqn_tf.envs.observations import Observations
from nec2dqn_tf.memory.replay import Batch, Replay

PART = 0.25  # of each minibatch


class Demonstrations:
    """A replay buffer that is never overwritten. Its samples carry a margin loss, weighted by λ."""

    def __init__(self, config: Config, seen: Observations, student: Agent, frames: int) -> None:
        self.config, self.student = config, student
        self.replay = Replay(config, seen, capacity=frames)
        self.pretrained = 0  # updates on the demonstrations alone

    def add(self, trajectories: Iterable[Trajectory]) -> None:
        """Take in whole episodes."""
        for each in trajectories:
            discounts = np.where(each.terminals, 0.0, self.config.gamma)
            self.replay.append(each, discounts, np.zeros(len(discounts)))

    def pretrain(self, random: np.random.Generator) -> Diagnostics:
        """Make one update on the demonstrations alone."""
        figures = self.student.learn(self._sample(self.config.batch_size, random, 1.0))
        period, self.pretrained = self.config.replay_period, self.pretrained + 1
        for step in range((self.pretrained - 1) * period, self.pretrained * period):
            self.student.advance(step + 1)  # so that the target network keeps its pace
        return figures

    def mixed_with(self, replay: Replay, random: np.random.Generator, step: int) -> Batch:
        """Draw a minibatch: the agent's own transitions first, which alone have `indices`."""
        size, share = self.config.batch_size, equations.teacher_share(step, self.config.change_step)
        shown = self._sample(max(round(PART * size), 1), random, share)
        own = replay.sample(max(size - len(shown.actions), 1), random)
        own = own._replace(demonstrated=np.zeros_like(own.rewards))
        joined = (
            np.concatenate(pair) if pair[0].ndim else pair[0]
            for pair in zip(own, shown, strict=True)
        )
        return Batch(*joined)._replace(indices=own.indices)

    def state(self) -> State:
        return {"pretrained": self.pretrained, "replay": self.replay.state()}

    def restore(self, state: State) -> None:
        self.pretrained = state["pretrained"]
        self.replay.restore(state["replay"])

    def _sample(self, size: int, random: np.random.Generator, share: float) -> Batch:
        batch = self.replay.sample(size, random)
        # Nobody recorded a Q with these steps, so y bootstraps from the student as it is now.
        ahead = self.student.q_values(batch.next_states).max(axis=1)
        returns = (batch.rewards + batch.discounts * ahead).astype(np.float32)
        return batch._replace(returns=returns, demonstrated=np.full_like(returns, share))
