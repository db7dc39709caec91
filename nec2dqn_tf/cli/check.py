"""Check this machine's GPU: agreement with the CPU, exact resume, and steps per second."""

import argparse
from collections.abc import Sequence

from nec2dqn_tf.quiet import import_keras


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    """It has none: KERAS_BACKEND and CUDA_VISIBLE_DEVICES choose what is checked."""


def run(arguments: argparse.Namespace) -> None:
    import_keras()
    from nec2dqn_tf.checks.device import check

    check()
