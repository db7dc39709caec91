"""The paper's contribution: a teacher that fades out as its student takes over."""

import gc
from collections.abc import Mapping
from typing import Any

import numpy as np

from nec2dqn_tf import backend, equations
from nec2dqn_tf.agents.base import Agent, Diagnostics, Estimate, Memories, Teacher
from nec2dqn_tf.agents.dpe import DPE
from nec2dqn_tf.agents.schedules import Auto, Linear, Schedule
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.naming import resolve

ABSENT = Estimate(0.0, {})  # line 14's "free values", for a half that has no share


class Handover:
    """Nishio and Yamane (2018). NEC2DQN is `Handover(NEC, NStepDQN, Linear(CS))`.

    Once λ is 0 the teacher is let go, with its memory. An agent alone is a hand-over with one half.
    """

    def __init__(self, teacher: Teacher | None, student: Agent | None, schedule: Schedule) -> None:
        self.teacher, self.student, self.schedule = teacher, student, schedule
        self.taught = bool(teacher and student)
        self._let_go()

    @property
    def share(self) -> float:
        """λ, the teacher's share."""
        return self.schedule.share

    @property
    def halves(self) -> dict[str, Agent]:
        """The teacher and the student, or the one that there is."""
        both = {"teacher": self.teacher, "student": self.student}
        return {role: half for role, half in both.items() if half}

    def q_values(self, states: np.ndarray) -> np.ndarray:
        """Return Q_N2D, (batch, actions), and change nothing."""
        q = {role: half.q_values(states) for role, half in self.halves.items()}
        return equations.blend(self.share, q.get("teacher", ABSENT.q), q.get("student", ABSENT.q))

    def quantiles(self, states: np.ndarray, taus: np.ndarray) -> np.ndarray:
        """Return the student's quantiles: a teacher knows only means."""
        return [*self.halves.values()][-1].quantiles(states, taus)

    def memories(self, state: np.ndarray, action: int) -> Memories:
        """Return the moments that the teacher's Q for an action rests on."""
        if self.teacher is None:
            why = (
                "its teacher has left; the best agent may be older" if self.taught else "no teacher"
            )
            raise UserError(f"this agent has no memories: {why}")
        return self.teacher.memories(state, action)

    def diagnostics(self, **estimates: Estimate) -> Diagnostics:
        """Name the figures of each half's estimate."""
        present = {role: each for role, each in estimates.items() if each is not ABSENT}
        figures = by_role({role: {"q": e.q.max(), **e.diagnostics} for role, e in present.items()})
        return figures | ({"lambda": self.share} if self.taught else {})

    def forecasts(self, teacher: Estimate, student: Estimate, action: int) -> list[float]:
        """Return what each half expects of an action, if the schedule will judge them by that."""
        wanted = self.schedule.judges and self.teacher
        return [float(teacher.q[action]), float(student.q[action])] if wanted else []

    def judge(self, forecasts: list[list[float]], returns: np.ndarray) -> None:
        """Show the schedule what came of the halves' forecasts."""
        self.schedule.judge(forecasts, returns)
        self._let_go()

    def advance(self, step: int) -> None:
        """Hear that `step` steps have been taken."""
        self.schedule.advance(step)
        self._let_go()
        for half in self.halves.values():
            half.advance(step)

    def start_from(self, trained: State) -> None:
        """Take the weights of whichever halves a trained agent shares with this one."""
        shared = [role for role in self.halves if trained[role] is not None]
        if not shared:
            raise UserError(f"--init-from: that run has no {' or '.join(self.halves)}")
        for role in shared:
            self.halves[role].start_from(trained[role])

    def state(self) -> State:
        halves = {role: half.state() for role, half in self.halves.items()}
        return {"schedule": self.schedule.state(), "teacher": None, "student": None} | halves

    def restore(self, state: State, step: int) -> None:
        self.schedule.restore(state["schedule"])
        self.schedule.advance(step)
        self._let_go()
        for role, half in self.halves.items():
            if state[role] is None:
                raise UserError(f"the checkpoint does not fit these settings: it has no {role}")
            half.restore(state[role])

    def _let_go(self) -> None:
        if self.share == 0 and self.teacher:
            self.teacher = None
            gc.collect()  # its compiled functions refer back to it, so it is not freed by itself


def build(config: Config, task: Task) -> Handover:
    """Make a run's agent from its declaration, with its initial weights."""
    declared = config.declaration
    with backend.standard_keras():
        agent = resolve(declared.code, "agent")(config, task)
        if "dpe" in declared.groups:
            agent = DPE(agent)
        if declared.teacher:
            teacher = resolve(declared.teacher.code, "teacher")(config, task)
            automatic = config.handover == "auto"
            return Handover(teacher, agent, Auto() if automatic else Linear(config.change_step))
    if isinstance(agent, Teacher):
        return Handover(agent, None, Schedule(1.0))
    return Handover(None, agent, Schedule(0.0))


def by_role(figures: Mapping[str, Mapping[str, Any]]) -> Diagnostics:
    """Merge the halves' figures. Both have a `loss` and a `q`, so those take the role's name."""
    return {
        f"{role}_{name}" if name in ("loss", "q") else name: value
        for role, named in figures.items()
        for name, value in (named or {}).items()
    }
