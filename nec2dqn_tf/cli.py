"""The `nec2dqn` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf import api, flags
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    arguments = _parser().parse_args(words)
    try:
        return arguments.command(arguments) or 0
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        return 128 + getattr(stop, "signal_number", signal.SIGINT)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("nec2dqn", description="NEC2DQN and the agents around it.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: object, name: str) -> argparse.ArgumentParser:
        about = function.__doc__
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(command=function)
        return sub

    train = command(_train, "train")
    train.usage = "%(prog)s [--agent AGENT] [--preset PRESET] [settings]"
    flags.add_settings(train)

    plot = command(_plot, "plot")
    plot.add_argument("folder", nargs="?", default="results", type=Path, help="[results]")
    plot.add_argument("--x", choices=("frames", "steps", "hours"), default="frames")
    plot.add_argument("--scores", choices=("test", "training"), default="test")
    plot.add_argument("--thresholds", type=float, nargs="+", default=(10, 18), metavar="SCORE")

    play = command(_play, "play")
    play.add_argument("folder", type=Path, help="a run folder: results/NAME/seed-S")
    play.add_argument("--episodes", type=int, default=5, help="episodes to score [5]")
    play.add_argument("--seed", type=int, default=0, help="chooses the episodes' starts [0]")
    play.add_argument("--sticky", type=float, help="Atari: chance of a repeated action [the run's]")
    play.add_argument("--video", type=Path, help="record the first episode, as .gif or .mp4")
    play.add_argument("--video-steps", type=int, default=1_000, help="most steps to record [1000]")
    play.add_argument("--distribution", type=Path, help="draw a state's returns, as .png or .pdf")
    play.add_argument("--at", type=int, default=0, help="that state's step in the first episode")
    play.add_argument("--trust", action="store_true", help="import the modules that the run names")

    sweep = command(_sweep, "sweep")
    sweep.usage = "%(prog)s --agents AGENT ... --seeds SEED ... [options] [settings]"
    sweep.add_argument("--agents", nargs="+", metavar="AGENT")
    sweep.add_argument("--seeds", nargs="+", type=int, metavar="SEED")
    sweep.add_argument("--envs", nargs="+", metavar="ENV")
    sweep.add_argument("--replay-sizes", nargs="+", type=int, metavar="N")
    sweep.add_argument("--jobs", type=int, help="most runs at once [what cores and memory allow]")
    cluster = sweep.add_argument_group("SLURM")
    cluster.add_argument("--slurm", action="store_true", help="submit the runs as a job array")
    cluster.add_argument("--partition", help="[the cluster's default]")
    cluster.add_argument("--account", help="[the cluster's default]")
    cluster.add_argument("--gpus", type=int, help="per run [0]")
    cluster.add_argument("--memory", type=float, help="GB per run [what the largest run needs]")
    cluster.add_argument("--time", type=int, help="minutes before a job saves and requeues [240]")
    flags.add_settings(sweep)
    return parser


def _find_users_modules(*names: object) -> None:
    """Let `module:Name` mean a file in the current folder, as it does under `python -m`."""
    if ":" in str(names):
        sys.path.append(str(Path.cwd()))


def _train(arguments: argparse.Namespace) -> None:
    """Train one agent. The same command again resumes."""
    _find_users_modules(arguments.agent, arguments.env)
    api.train(Config(**flags.given(arguments)))


def _plot(arguments: argparse.Namespace) -> None:
    """Draw and summarise every run under a folder."""
    from nec2dqn_tf.analysis.report import report

    report(arguments.folder, arguments.x, arguments.scores, arguments.thresholds)


def _play(arguments: argparse.Namespace) -> None:
    """Score a saved agent, and record it."""
    from nec2dqn_tf.play import play

    if arguments.trust:
        sys.path.append(str(Path.cwd()))
    play(**{name: value for name, value in vars(arguments).items() if name != "command"})


def _sweep(arguments: argparse.Namespace) -> int:
    """Train every combination of agents, seeds, environments and replay sizes, and plot them."""
    from nec2dqn_tf import slurm, sweep

    _find_users_modules(arguments.agents, arguments.envs, arguments.agent, arguments.env)
    request = {n: v for n in slurm.Request._fields if (v := getattr(arguments, n)) is not None}
    if request and not arguments.slurm:
        raise UserError(f"--{next(iter(request))} applies only with --slurm")
    lists = {name: getattr(arguments, name + "s") for name in sweep.LISTS}
    configs = sweep.plan(flags.given(arguments), lists)
    return sweep.run(configs, arguments.jobs, slurm.Request(**request) if arguments.slurm else None)
