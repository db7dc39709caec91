"""Train every combination of some settings, or the runs of a study file, and plot them."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf.cli import flags
from nec2dqn_tf.errors import UserError


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    parser.usage = "%(prog)s [STUDY.toml] [--agents ...] [--seeds ...] [--vary ...] [settings]"
    add = parser.add_argument
    add("study", nargs="?", type=Path, help="a TOML file of runs, labels and figures")
    add("--agents", nargs="+", metavar="AGENT")
    add("--seeds", nargs="+", type=int, metavar="SEED")
    add("--envs", nargs="+", metavar="ENV")
    add("--replay-sizes", nargs="+", type=int, metavar="N")
    add("--vary", nargs="+", action="extend", default=[], metavar="NAME=A,B", help="any setting")
    add("--jobs", type=int, help="most runs at once [what cores and memory allow]")
    add = parser.add_argument_group("SLURM").add_argument
    add("--slurm", action="store_true", help="submit the runs as a job array")
    add("--partition", help="[the cluster's default]")
    add("--account", help="[the cluster's default]")
    add("--gpus", type=int, help="per run [0]")
    add("--memory", type=float, help="GB per run [what the largest run needs]")
    add("--time", type=int, help="minutes before a job saves and requeues [240]")
    flags.add_settings(parser, flags.agents_in(words))


def run(arguments: argparse.Namespace) -> None:
    from nec2dqn_tf.studies import plan, slurm, sweep

    flags.find_users_modules(*([arguments.study.resolve().parent] if arguments.study else []))
    request = {n: v for n in slurm.Request._fields if (v := getattr(arguments, n)) is not None}
    if request and not arguments.slurm:
        raise UserError(f"--{next(iter(request))} applies only with --slurm")
    lists = {n: getattr(arguments, n + "s") for n in ("seed", "env", "replay_size", "agent")}
    vary = dict(flags.values_of(text, arguments.declared) for text in arguments.vary)
    if len(vary) < len(arguments.vary):
        raise UserError("--vary names a setting twice; give all its values at once")
    runs = plan.of(arguments.study, flags.given(arguments), lists, vary)
    sweep.run(runs, arguments.jobs, slurm.Request(**request) if arguments.slurm else None)
