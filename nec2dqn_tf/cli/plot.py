"""Draw and summarise every run under a folder."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf import api


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    add = parser.add_argument
    add("folder", nargs="?", default="results", type=Path, help="[results]")
    add("--x", choices=("frames", "steps", "hours"), help="[frames]")
    add("--scores", choices=("evaluation", "training"), help="[evaluation, once there is one]")
    add("--thresholds", type=float, nargs="+", metavar="SCORE", help="[the task's own]")
    add("--smooth", type=int, metavar="N", help="draw the mean of the last N points [1]")
    add("--runs", nargs="+", metavar="NAME", help="only these names, folders or * patterns")
    add("--labels", nargs="+", metavar="LABEL", help="a label for each of --runs")


def run(arguments: argparse.Namespace) -> None:
    api.plot(**vars(arguments))
