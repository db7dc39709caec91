"""The paper's contribution: a teacher that fades out as its student takes over."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.agents.base import Agent, Diagnostics, Estimate
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.replay import Batch


class Handover(Agent):
    """Nishio and Yamane (2018). NEC2DQN is `Handover(NEC, NStepDQN)`.

    At the change step CS the teacher is let go, with its memory, and only the student is left.
    Line numbers are those of Algorithm 1.
    """

    def __init__(self, teacher: Agent, student: Agent) -> None:
        super().__init__(student.config, student.task)
        self.teacher: Agent | None = teacher
        self.student = student
        self.helper = ThreadPoolExecutor(1)
        self._set_share(0)

    def q_values(self, states: np.ndarray) -> np.ndarray:
        q = self.student.q_values(states)
        return equations.blend(self.share, self.teacher.q_values(states), q) if self.teacher else q

    def estimate(self, state: np.ndarray) -> Estimate:
        student = self.student.estimate(state)  # 10
        if self.teacher is None:  # 11, 13, 14
            return student._replace(diagnostics={**student.diagnostics, "lambda": 0.0})
        teacher = self.teacher.estimate(state)  # 12
        q = equations.blend(self.share, teacher.q, student.q)  # 16
        diagnostics = {**teacher.diagnostics, **student.diagnostics, "lambda": self.share}
        return Estimate(q, diagnostics, student.bonus)

    def learn(self, batch: Batch) -> Diagnostics:
        taught = batch._replace(teacher_share=np.array(self.share, np.float32))
        if self.teacher is None:
            return self.student.learn(taught)
        if self.config.threads == 1:
            return self.student.learn(taught) | self.teacher.learn(batch)
        # The two share nothing, so the student's update can fill the time of the teacher's search.
        student = self.helper.submit(self.student.learn, taught)
        return self.teacher.learn(batch) | student.result()

    def remember(self, actions: np.ndarray, returns: np.ndarray) -> None:
        self.student.remember(actions, returns)
        if self.teacher:  # 26
            self.teacher.remember(actions, returns)  # 27

    def advance(self, step: int) -> None:
        self._set_share(step)
        self.student.advance(step)
        if self.teacher:
            self.teacher.advance(step)

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        """Return the student's quantiles: the teacher knows only means."""
        return self.student.quantiles(states, taus)

    def state(self) -> State:
        teacher = self.teacher.state() if self.teacher else None
        return {"step": self.step, "student": self.student.state(), "teacher": teacher}

    def restore(self, state: State) -> None:
        self._set_share(state["step"])
        self.student.restore(state["student"])
        if self.teacher:
            self.teacher.restore(state["teacher"])

    def _set_share(self, step: int) -> None:
        self.step = step
        self.share = equations.teacher_share(step, self.config.change_step)
        if self.share == 0 and self.teacher:
            self.teacher = None
            gc.collect()  # its compiled functions refer back to it, so it is not freed by itself
