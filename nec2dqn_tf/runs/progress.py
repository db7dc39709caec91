"""Showing a run to whoever is watching: a bar in a terminal, occasional lines in a log file."""

import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 60
_SHOWN = {"score": "score", "epsilon": "ε", "lambda": "λ"}


def say(message: str) -> None:
    """Print a line above the bar."""
    tqdm.write(message, file=sys.stderr)


class Progress:
    """Steps, rate, time left, the last score, ε and λ."""

    def __init__(self, step: int, steps: int) -> None:
        self.first, self.steps = step, steps
        self.bar = tqdm(total=steps, initial=step, unit="step", smoothing=0.02, disable=None)
        self.figures: dict[str, float] = {}
        self.began = self.shown = time.monotonic()

    def show(self, step: int, figures: Mapping[str, float]) -> None:
        """Take in one step."""
        self.figures.update(figures)
        now = time.monotonic()
        if now - self.shown < (SECONDS_BETWEEN_LINES if self.bar.disable else 0.5):
            return
        self.shown = now
        text = ", ".join(
            f"{s} {self.figures[n]:.4g}" for n, s in _SHOWN.items() if n in self.figures
        )
        if self.bar.disable:
            rate = (step - self.first) / (now - self.began)
            left = tqdm.format_interval((self.steps - step) / rate)
            say(f"step {step:,} of {self.steps:,}, {rate:.0f} steps/s, {left} left, {text}")
        else:
            self.bar.set_postfix_str(text, refresh=False)
            self.bar.update(step - self.bar.n)

    def close(self, step: int) -> None:
        """Leave the bar at the step that was reached."""
        self.bar.update(step - self.bar.n)
        self.bar.close()
