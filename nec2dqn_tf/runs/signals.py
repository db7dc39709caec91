"""Turning Ctrl-C, SIGTERM and a closed terminal into a request, honoured between two steps."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

GRACE_SECONDS = 5.0  # after a second Ctrl-C, for a step that is only slow
_INSISTENT = (signal.SIGINT, signal.SIGTERM)
_STOPS = (*_INSISTENT, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else []))


class Interrupted(KeyboardInterrupt):
    """A signal ended the work early."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal_number = signal_number


class Signals(list[int]):
    """While entered, this list receives the signals that would have ended the process.

    If Ctrl-C or SIGTERM comes twice, and the work still goes on, `Interrupted` is raised in it.
    """

    def __init__(self, *others: int, patient: bool = False) -> None:
        self.numbers, self.patient = (*_STOPS, *others), patient
        self.before: dict[int, Any] = {}
        self.timer: threading.Timer | None = None
        self.overdue = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in self.numbers:
                if number in _INSISTENT or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                    self.before[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        if self.timer:
            self.timer.cancel()
            self.timer.join()
        for number, handler in self.before.items():
            signal.signal(number, handler)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Raise nothing meanwhile, however many signals come."""
        patient, self.patient = self.patient, True
        try:
            yield
        finally:
            self.patient = patient

    def _receive(self, number: int, _: object) -> None:
        if self.overdue and not self.patient:
            raise Interrupted(number)
        if number in self and number in _INSISTENT and not (self.timer or self.patient):
            self.timer = threading.Timer(GRACE_SECONDS, self._insist, [number])
            self.timer.start()
        self.append(number)

    def _insist(self, number: int) -> None:
        self.overdue = True
        os.kill(os.getpid(), number)
