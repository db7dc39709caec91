"""One run of a sweep. Its settings come on its input, which the sweep then holds open."""

import os
import pickle
import signal
import sys
import threading

from nec2dqn_tf import Config, train
from nec2dqn_tf.cli.status import status_of
from nec2dqn_tf.quiet import import_keras
from nec2dqn_tf.runs.progress import say


def _stop_with_the_sweep() -> None:
    os.read(0, 1)
    say("The sweep that started this run has gone, so the run stops too.")
    os.kill(os.getpid(), signal.SIGTERM)


def _work() -> None:
    sys.path[:], settings = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_stop_with_the_sweep, daemon=True).start()
    import_keras()
    train(Config(**pickle.loads(settings)))


if __name__ == "__main__":
    sys.exit(status_of(_work))
