"""Score a saved agent, and record it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf.cli import flags


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    flags.add_run(parser)
    add = parser.add_argument
    add("--best", action="store_true", help="the agent with the best evaluation, not the last")
    add("--episodes", type=int, default=5, help="episodes to score [5]")
    add("--seed", type=int, default=0, help="chooses the episodes' starts [0]")
    add("--sticky", type=float, help="Atari: chance of a repeated action [the run's]")
    add("--video", type=Path, help="record the first episode, as .gif or .mp4")
    add("--video-steps", type=int, default=1_000, help="most steps to record [1000]")
    add("--memories", action="store_true", help="record the teacher's nearest memories too")
    add("--distribution", type=Path, help="draw a state's returns, as .png or .pdf")
    add("--at", type=int, default=0, help="that state's step in the first episode")
    add("--dataset", type=Path, help="record every episode, as a Minari dataset in a new folder")


def run(arguments: argparse.Namespace) -> None:
    from nec2dqn_tf.runs.play import play

    flags.heed_trust(arguments)
    play(**vars(arguments))
