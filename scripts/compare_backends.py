"""Give every agent the same weights and batches, and compare what two backends make of them.

Run it once to write a file, and then with `--check` under the other backend or on another device.
"""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops

from nec2dqn_tf import Config, agents, backend, catalogue
from nec2dqn_tf.environments import Task
from nec2dqn_tf.replay import Batch

UPDATES = 3
TOLERANCE = 0.01
PONG = Task(6, (4, 84, 84), np.full((84, 84), 128, "f"), np.full((84, 84), 74, "f"))


def replace_draws(agent: Any, random: np.random.Generator) -> None:
    """Keras draws other numbers from one seed on each backend, so draw them with NumPy."""
    for name, part in agent.parts.items():
        if name == "uniform":
            fractions = ops.convert_to_tensor(random.random(agent.config.fractions, np.float32))
            part.draw = lambda count, fixed=fractions: fixed
        elif not name.endswith("optimiser"):
            for weight in part.trainable_variables:
                spread = 1 / math.sqrt(math.prod(weight.shape[:-1])) if weight.ndim > 1 else 0.1
                weight.assign(spread * random.standard_normal(weight.shape, np.float32))


def figures(config: Config) -> dict[str, list[float]]:
    """Return an agent's Q, its losses in a few updates, and the change in Q that those make."""
    random, size = np.random.default_rng(0), config.batch_size

    def states() -> np.ndarray:
        return random.integers(256, size=(size, *PONG.shape), dtype=np.uint8)

    def actions() -> np.ndarray:
        return random.integers(PONG.actions, size=size, dtype=np.int32)

    def numbers() -> np.ndarray:
        return random.standard_normal(size, np.float32)

    agent: Any = agents.build(config, PONG)
    for half in (agent.teacher, agent.student) if hasattr(agent, "teacher") else (agent,):
        replace_draws(half, random)
    if config.applies("change_step"):
        agent.advance(config.change_step // 2 + 1)
    for state in states():
        agent.estimate(state)
    agent.remember(actions(), numbers())

    probe, losses = states(), []
    before = agent.q_values(probe)
    for _ in range(UPDATES):
        batch = Batch(
            states=states(),
            actions=actions(),
            returns=numbers(),
            rewards=numbers(),
            discounts=np.full(size, config.gamma, np.float32),
            next_states=states(),
            teacher_share=np.zeros((), np.float32),
        )
        losses += [loss for _, loss in sorted(agent.learn(batch).items())]
    change = agent.q_values(probe) - before
    return {"Q": before.tolist(), "Losses": losses, "Change in Q": change.tolist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--check", action="store_true", help="compare with the file")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--agents", nargs="+", default=["nec2dqn", "nec", *catalogue.LEARNERS])
    options = parser.parse_args()

    print(f"Using the {backend.start()}")
    ours = {name: figures(Config(agent=name, preset=options.preset)) for name in options.agents}
    if not options.check:
        options.file.write_text(json.dumps(ours))
        return
    theirs, errors = json.loads(options.file.read_text()), []
    print(f"| Agent | Q | Losses | Change in Q |\n|{'---|' * 4}")
    for name, figure in ours.items():
        row = [
            np.linalg.norm(np.subtract(figure[key], wanted)) / np.linalg.norm(wanted)
            for key, wanted in theirs[name].items()
        ]
        print(f"| {name} | {' | '.join(f'{error:.0e}' for error in row)} |")
        errors += row
    if not all(error < TOLERANCE for error in errors):
        sys.exit(f"A relative difference is over {TOLERANCE}.")


if __name__ == "__main__":
    main()
