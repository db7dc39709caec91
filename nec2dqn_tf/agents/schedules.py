"""How a teacher leaves: its share λ of the blended Q, step by step."""

from collections.abc import Sequence

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.checkpoint import State


class Schedule:
    """A share that never changes: 1 for a teacher alone, and 0 for a learner alone."""

    judges = False

    def __init__(self, share: float) -> None:
        self.share = share

    def advance(self, step: int) -> None:
        """Hear that `step` steps have been taken."""

    def judge(self, forecasts: Sequence[Sequence[float]], returns: np.ndarray) -> None:
        """Hear some new returns y, and the Q that the teacher and the student had given each."""

    def state(self) -> State:
        return {"share": self.share}

    def restore(self, state: State) -> None:
        self.share = state["share"]


class Linear(Schedule):
    """Equation 25: from 1 at the start to 0 at the change step CS."""

    def __init__(self, change_step: int) -> None:
        super().__init__(equations.teacher_share(0, change_step))
        self.change_step = change_step

    def advance(self, step: int) -> None:
        self.share = equations.teacher_share(step, self.change_step)
