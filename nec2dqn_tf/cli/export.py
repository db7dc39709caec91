"""Write an agent as a Keras model, without its replay buffer."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from nec2dqn_tf import api
from nec2dqn_tf.cli import flags
from nec2dqn_tf.errors import UserError


def add_arguments(parser: argparse.ArgumentParser, words: Sequence[str]) -> None:
    flags.add_run(parser)
    add = parser.add_argument
    add("file", type=Path, help="the model's file, ending in .keras")
    add("--best", action="store_true", help="the agent with the best evaluation, not the last")
    add("--student", action="store_true", help="before the hand-over, leave the teacher out")


def run(arguments: argparse.Namespace) -> None:
    from nec2dqn_tf.runs.play import check_output

    flags.heed_trust(arguments)
    check_output(arguments.file, ".keras")
    saved = api.load(arguments.folder, arguments.best, trust=arguments.trust)
    from nec2dqn_tf.runs import export

    if arguments.student:
        if saved.agent.student is None:
            raise UserError(f"{saved.config.declaration.label} has no student")
        saved.agent.teacher = None
    export.write(model := saved.model, arguments.file)
    size = arguments.file.stat().st_size / 1e6
    print(f"{arguments.file} ({size:,.1f} MB) is the agent at step {saved.step:,}.")
    print(f"It maps {model.inputs[0].dtype} {model.input_shape} to Q, {model.output_shape}.")
    if saved.first_action:
        print(f"The environment numbers its actions from {saved.first_action}.")
    if saved.agent.teacher:
        print(
            "It holds the teacher's dictionaries, so import nec2dqn_tf.layers before you load it."
        )
