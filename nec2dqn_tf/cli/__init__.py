"""The `nec2dqn` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import sys
from collections.abc import Sequence

from nec2dqn_tf import __version__
from nec2dqn_tf.cli import check, export, play, plot, resume, sweep, train
from nec2dqn_tf.cli.status import status_of

_COMMANDS = (train, resume, sweep, plot, play, export, check)


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""

    def command() -> None:
        arguments = parse(sys.argv[1:] if words is None else words)
        vars(arguments).pop("command").run(arguments)

    return status_of(command)


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Read a command line. The agents that it names may add flags of their own."""
    parser = argparse.ArgumentParser("nec2dqn", description="NEC2DQN and the agents around it.")
    parser.add_argument("--version", action="version", version=f"nec2dqn-tf {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in _COMMANDS:
        name, about = module.__name__.rpartition(".")[2], module.__doc__
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(command=module)
        if name in words[:1]:
            module.add_arguments(sub, words[1:])
    return parser.parse_args(words)
