"""Train one agent. The same command again resumes."""

import argparse
from collections.abc import Sequence

from nec2dqn_tf import api
from nec2dqn_tf.cli import flags
from nec2dqn_tf.config import Config


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    parser.usage = "%(prog)s [--agent AGENT] [--preset PRESET] [settings]"
    flags.add_settings(parser, flags.agents_in(words))


def run(arguments: argparse.Namespace) -> None:
    api.train(Config(**flags.given(arguments)))
