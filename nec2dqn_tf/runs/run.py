"""A run: the training loop, with evaluations, logs and checkpoints around it."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from nec2dqn_tf import backend, envs
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.envs import spaces
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.errors import Damaged, EnvironmentFailed, UserError
from nec2dqn_tf.evaluation import Evaluation
from nec2dqn_tf.runs import format, introduction, logs, starting, tensorboard
from nec2dqn_tf.runs.folder import Folder
from nec2dqn_tf.runs.progress import Progress, say
from nec2dqn_tf.runs.signals import Interrupted, Signals
from nec2dqn_tf.training import Report, Training

STICKY = 0.25  # Machado et al. (2018)
_LOGGED_AS_LAST = ("epsilon", "lambda", "dictionary_size")  # the rest are means over the episode


class Event(NamedTuple):
    """What a callback hears: the end of a training episode, or an evaluation."""

    kind: str  # "episode" or "evaluation"
    step: int
    frames: int
    score: float  # an evaluation's is the mean of its episodes
    diagnostics: dict[str, float]


class Run:
    """A new or resumed run, in a folder that has been claimed."""

    def __init__(
        self,
        folder: Folder,
        environment: Environment,
        evaluators: Sequence[Environment],
        callback: Callable[[Event], object] | None,
        stop_signals: Sequence[int] = (),
    ) -> None:
        self.folder, self.config = folder, folder.config
        self.environment, self.evaluators, self.callback = environment, evaluators, callback
        self.diagnostics: dict[str, list[float]] = defaultdict(list)  # of the current episode
        self.evaluated = 0  # the step of the last scheduled evaluation
        self.closing: State | None = None  # the last step's evaluations, which an extension drops
        self.between_steps = True  # so the state can be saved
        self.signals, self.called_off = Signals(*stop_signals), False
        self.saved_at = self.clock_zero = time.monotonic()
        device = backend.start(self.config.threads)
        resuming = self._resume()
        if not resuming:
            self.task, self.training = starting.begin(self.config, environment)
            for name in (format.EPISODES, format.EVALUATIONS):
                folder.logs[name].begin()
        steps = max(self.config.steps, self.training.step)
        folder.write_record(
            backend.NAME, steps=steps, device=device, reward_threshold=environment.reward_threshold
        )
        if not resuming:
            self._save()
        action = f"Resuming at step {self.training.step:,}" if resuming else "Starting"
        label = self.config.declaration.label
        say(f"{action}: {label} on {folder.record['env']}, using the {device}, in {folder.path}")
        say(introduction.faithfulness(self.config, environment))
        say(introduction.sight(self.config, environment))

    def finish(self) -> None:
        """Train to the last step, or until something stops the run, and save."""
        training = self.training
        with ExitStack() as stack:
            # NumPy's products are small, and its idle threads would spin on the networks' cores.
            stack.enter_context(threadpool_limits(1, "blas"))
            stack.enter_context(self.signals)
            self.board = tensorboard.open_board(self.folder, training.step, stack)
            self.progress = Progress(training.step, self.config.steps)
            stack.callback(lambda: self.progress.close(training.step))
            try:
                if self.closing is None:
                    self._train()
                    self._close(stack)
                    self._save()
            except BaseException as error:
                if self.between_steps:
                    self._save()
                    self._say_saved()
                if self.signals and isinstance(error, EnvironmentFailed | OSError):
                    raise Interrupted(self.signals[0]) from error
                raise
        if self.signals:
            self._say_saved()
            raise Interrupted(self.signals[0])
        say(f"{'Stopped' if self.called_off else 'Finished'} at step {training.step:,}.")

    def _train(self) -> None:
        self._pretrain()
        self._evaluate_if_due()
        steps = self.training.steps()
        while not (self.signals or self.called_off) and self.training.step < self.config.steps:
            self.between_steps = False
            try:
                report = next(steps)
            except EnvironmentFailed:
                self.between_steps = True
                raise
            row = self._log(report)
            self.between_steps = True
            self.progress.show(self.training.step, report.diagnostics | row)
            if row:
                self._tell("episode", row.pop("score"), row)
            self._evaluate_if_due()
            if time.monotonic() - self.saved_at > 60 * self.config.checkpoint_minutes:
                self._save()

    def _pretrain(self) -> None:
        self.between_steps = False
        for _ in self.training.pretraining():
            if self.signals:
                break
        self.between_steps = True

    def _log(self, report: Report) -> dict[str, float]:
        """Gather a step's figures. At an episode's end, log them and return the row."""
        for name, value in report.diagnostics.items():
            if name not in self.diagnostics:
                logs.check_name(name)
            self.diagnostics[name].append(value)
        if report.score is None:
            return {}
        row = {name: fmean(values) for name, values in self.diagnostics.items()}
        row |= {n: self.diagnostics[n][-1] for n in _LOGGED_AS_LAST if n in row}
        row["score"] = report.score
        self._append(format.EPISODES, [row])
        self.diagnostics.clear()
        return row

    def _evaluate_if_due(self) -> None:
        step = self.training.step
        if step % self.config.eval_every or step == self.evaluated:
            return
        if scores := self._scores(self.evaluators):
            if fmean(scores) >= format.best_score(self.folder.path):
                agent = {"step": step, "agent": self.training.agent.state()}
                self.folder.save_best({"score": fmean(scores), **self._described(agent)})
            self.between_steps = False
            self._append(format.EVALUATIONS, [{"score": score} for score in scores])
            self.evaluated, self.between_steps = step, True
            self._announce(scores)

    def _close(self, stack: ExitStack) -> None:
        """Evaluate the last step, if it was not due, and an Atari agent under sticky actions."""
        due = self.training.step != self.evaluated
        scores, sticky = self._scores(self.evaluators if due else []), []
        if self.environment.stock_game and not self.signals:
            config = self.config.replace(sticky=STICKY)
            sticky = self._scores([stack.enter_context(envs.make(config)) for _ in self.evaluators])
        if self.signals:
            return
        self.between_steps = False
        self.closing = {"logs": self.folder.marks(), "score": fmean(scores) if scores else None}
        for log, each in ((format.EVALUATIONS, scores), (format.STICKY, sticky)):
            if each:
                self._append(log, [{"score": score} for score in each])
        self.between_steps = True
        if scores:
            self._announce(scores)
        if sticky:
            say(f"With sticky actions, the mean score is {fmean(sticky):.4g}")

    def _scores(self, environments: Sequence[Environment]) -> list[float]:
        """Play an evaluation. A signal leaves it, with no scores, for the resumed run."""
        evaluation = Evaluation(environments, self.config, self.training.step)
        for _ in evaluation.steps(self.training.agent.q_values):
            if self.signals:
                return []
        return evaluation.scores

    def _announce(self, scores: list[float]) -> None:
        say(f"step {self.training.step:,}: mean evaluation score {fmean(scores):.4g}")
        self._tell("evaluation", fmean(scores), {})

    def _tell(self, kind: str, score: float, diagnostics: dict[str, float]) -> None:
        step = self.training.step
        event = Event(kind, step, step * self.environment.frames_per_step, score, diagnostics)
        if self.callback and self.callback(event):
            self.called_off = True

    def _say_saved(self) -> None:
        with suppress(OSError):  # the terminal may be what has gone
            say(f"Saved at step {self.training.step:,}. To go on: {self.folder.resume_command}")

    def _append(self, log: str, rows: list[dict[str, float]]) -> None:
        step = self.training.step
        seconds = round(time.monotonic() - self.clock_zero, 2)
        when = {"step": step, "frames": step * self.environment.frames_per_step, "seconds": seconds}
        self.folder.logs[log].append([when | row for row in rows])
        if self.board:
            self.board(log, step, rows)

    def _described(self, training: State) -> State:
        """Add all that a saved agent needs to know of its environment."""
        interface = spaces.describe_interface(self.environment)
        return {"task": self.task.state(), "interface": interface, "training": training}

    def _save(self) -> None:
        self.between_steps = False  # a failed save is not tried twice
        with self.signals.waiting():
            self.folder.save(
                {
                    "logs": self.folder.marks(),
                    "closing": self.closing,
                    "seconds": time.monotonic() - self.clock_zero,
                    "evaluated": self.evaluated,
                    "diagnostics": self.diagnostics,
                    **self._described(self.training.state()),
                }
            )
        self.saved_at, self.between_steps = time.monotonic(), True

    def _resume(self) -> bool:
        """Go back to the latest checkpoint that can be read, and say whether there was any."""
        if not (paths := format.checkpoints(self.folder.path)):
            return False
        try:
            self._restore(paths[0])
        except Damaged as error:
            if len(paths) == 1:
                raise
            self._restore(paths[1])
            paths[0].replace(self.folder.path / format.DAMAGED)
            say(f"{error}. It is now {format.DAMAGED}, and the run goes on from the one before.")
        return True

    def _restore(self, path: Path) -> None:
        with format.open_checkpoint(path) as state:
            self.task = Task.from_state(state["task"])
            if mismatch := self.task.mismatch(self.environment):
                raise UserError(f"the environment has changed since this run began: {mismatch}")
            self.training = Training(self.config, self.environment, self.task)
            if self.training.restore(state["training"]):
                self.diagnostics.update(state["diagnostics"])
            else:
                say("The environment did not repeat the unfinished episode, so it starts again.")
            self.evaluated = state["evaluated"]
            self.clock_zero = time.monotonic() - state["seconds"]
            self.closing = state["closing"]
            extended = self.closing and self.training.step < self.config.steps
            self.folder.cut_logs(state["closing"]["logs"] if extended else state["logs"])
            self.closing = None if extended else self.closing
