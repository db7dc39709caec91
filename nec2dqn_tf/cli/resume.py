"""Go on with a run. Every setting comes from its folder."""

import argparse
from collections.abc import Sequence

from nec2dqn_tf import api
from nec2dqn_tf.cli import flags


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    flags.add_run(parser)
    parser.add_argument("--steps", type=int, metavar="N", help="a larger number extends the run")
    parser.add_argument("--threads", type=int, metavar="N", help="CPU threads; 0 uses every core")


def run(arguments: argparse.Namespace) -> None:
    flags.heed_trust(arguments)
    api.resume(**vars(arguments))
