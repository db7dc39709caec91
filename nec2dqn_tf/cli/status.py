"""How a command ends: with a message and an exit status, not a traceback."""

import os
import signal
import sys
from collections.abc import Callable

from nec2dqn_tf.errors import UserError


def status_of(command: Callable[[], object]) -> int:
    """Run a command, and return its exit status."""
    status, message = 0, ""
    try:
        command()
    except (UserError, OSError) as error:
        status, message = 1, f"error: {error}\n"
    except MemoryError as error:
        status, message = 1, f"error: out of memory. {error}\n"
    except KeyboardInterrupt as stop:
        status = 128 + getattr(stop, "signal_number", signal.SIGINT)
    for stream, text in ((sys.stdout, ""), (sys.stderr, message)):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:  # nobody is reading, and Python would try again as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status
