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


class Auto(Schedule):
    """λ starts at 1, and moves towards whichever half predicted the newest returns better.

    It moves in proportion to that half's lead, and to the new steps' share of all so far, so that
    no length has to be guessed. Once it reaches 0 the teacher has gone.
    """

    judges = True
    PACE = 10.0  # a steady lead of 10% takes λ from 1 to 0 while the run grows e-fold
    FEWEST = 10_000  # steps that a run counts as having, so that its first episodes decide little

    def __init__(self) -> None:
        super().__init__(1.0)
        self.judged = 0

    def judge(self, forecasts: Sequence[Sequence[float]], returns: np.ndarray) -> None:
        teacher, student = np.square(np.subtract(forecasts, returns[:, None])).sum(axis=0).tolist()
        lead = (student - teacher) / (student + teacher or 1)
        self.judged += len(returns)
        moved = self.share + self.PACE * lead * len(returns) / max(self.judged, self.FEWEST)
        self.share = min(max(moved, 0.0), 1.0)

    def state(self) -> State:
        return {**super().state(), "judged": self.judged}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.judged = state["judged"]
