"""A run: the training loop, with tests, logs and checkpoints around it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from statistics import fmean

from threadpoolctl import threadpool_limits

from nec2dqn_tf import backend, checkpoint, environments, evaluation, layout, tensorboard
from nec2dqn_tf.agents.base import Diagnostics
from nec2dqn_tf.environments import Task
from nec2dqn_tf.folder import Folder
from nec2dqn_tf.progress import Progress, say
from nec2dqn_tf.stopping import Interrupted, signals_noted
from nec2dqn_tf.training import Training
from nec2dqn_tf.world import World

_LOGGED_AS_LAST = ("epsilon", "lambda", "dictionary_size")  # the rest are means over the episode


class Run:
    """A new or resumed run, in a folder that has been claimed."""

    def __init__(self, folder: Folder, world: World, stop_signals: Sequence[int] = ()) -> None:
        self.stop_signals = stop_signals
        self.folder, self.config, self.world = folder, folder.config, world
        self.diagnostics: dict[str, list[float]] = defaultdict(list)  # of the current episode
        self.tested = 0  # the step of the last finished test
        self.saved_at = self.clock_zero = time.monotonic()
        device = backend.start(self.config.threads)
        resuming = folder.checkpoint.exists()
        if resuming:
            self._resume()
        else:
            self.task = environments.survey(world, self.config)
            self.training = Training(self.config, world, self.task)
            folder.begin_logs()
        folder.write_record(backend.NAME, device, max(self.config.steps, self.training.step))
        if not resuming:
            self._save()
        action = f"Resuming at step {self.training.step:,}" if resuming else "Starting"
        say(f"{action}: {self.config.agent} on {self.config.env}, using the {device}")
        say(f"The run is in {folder.path}")

    def finish(self) -> None:
        """Train to the last step, or until a signal comes, and save."""
        config, training = self.config, self.training
        began = (training.step, self.tested)
        with ExitStack() as stack:
            # NumPy's products are small, and its idle threads would spin on the networks' cores.
            stack.enter_context(threadpool_limits(1, "blas"))
            self.signals = stack.enter_context(signals_noted(*self.stop_signals))
            self.test_worlds = [
                stack.enter_context(closing(environments.make(config)))
                for _ in range(config.eval_episodes)
            ]
            self.board = tensorboard.open_board(config, training.step, stack)
            progress = Progress(training.step, config.steps)
            stack.callback(lambda: progress.close(training.step))

            self._test_if_due()
            steps = training.steps()
            while not self.signals and (report := next(steps, None)):
                self._log(report.diagnostics, report.score)
                score = {} if report.score is None else {"score": report.score}
                progress.show(training.step, report.diagnostics | score)
                self._test_if_due()
                if time.monotonic() - self.saved_at > 60 * config.checkpoint_minutes:
                    self._save()
            if (training.step, self.tested) != began:
                self._save()
        if self.signals:
            say(f"Saved at step {training.step:,}. The same command resumes.")
            raise Interrupted(self.signals[0])
        say(f"Finished at step {training.step:,}.")

    def _log(self, diagnostics: Diagnostics, score: float | None) -> None:
        for name, value in diagnostics.items():
            self.diagnostics[name].append(value)
        if score is not None:
            row = {name: fmean(values) for name, values in self.diagnostics.items()}
            row |= {n: self.diagnostics[n][-1] for n in _LOGGED_AS_LAST if n in row}
            self._append(layout.EPISODES, [row | {"score": score}])
            self.diagnostics.clear()

    def _test_if_due(self) -> None:
        step = self.training.step
        if step % self.config.eval_every or step == self.tested or not self.test_worlds:
            return
        for episodes, _ in evaluation.test_steps(  # noqa: B007
            self.training.agent, self.test_worlds, self.config.seed
        ):
            if self.signals:  # the resumed run does this test again
                return
        self._append(layout.EVALUATIONS, [{"score": episode.score} for episode in episodes])
        self.tested = step
        say(f"step {step:,}: mean test score {fmean(episode.score for episode in episodes):.4g}")

    def _append(self, log: str, rows: list[dict[str, float]]) -> None:
        step = self.training.step
        seconds = round(time.monotonic() - self.clock_zero, 2)
        when = {"step": step, "frames": step * self.world.frames_per_step, "seconds": seconds}
        self.folder.append(log, *(when | row for row in rows))
        if self.board:
            self.board(log, step, rows)

    def _save(self) -> None:
        self.folder.save(
            {
                "seconds": time.monotonic() - self.clock_zero,
                "tested": self.tested,
                "diagnostics": self.diagnostics,
                "task": self.task._asdict(),
                "training": self.training.state(),
            }
        )
        self.saved_at = time.monotonic()

    def _resume(self) -> None:
        with checkpoint.opened(self.folder.checkpoint) as state:
            self.task = Task.from_state(state["task"])
            self.training = Training(self.config, self.world, self.task)
            if self.training.restore(state["training"]):
                self.diagnostics.update(state["diagnostics"])
            else:
                say(f"{self.config.env} did not repeat the unfinished episode, so it starts again.")
            self.tested = state["tested"]
            self.clock_zero = time.monotonic() - state["seconds"]
            self.folder.cut_logs(state)
