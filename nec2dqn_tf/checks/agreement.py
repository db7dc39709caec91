"""Giving agents the same weights and batches in two processes, and comparing what comes of it."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from keras import ops

from nec2dqn_tf import backend
from nec2dqn_tf.agents import handover
from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch

UPDATES = 3
TOLERANCE = 0.01
PONG = Task(6, (4, 84, 84), np.full((84, 84), 128, "f"), np.full((84, 84), 74, "f"), "uint8")
Figures = dict[str, dict[str, Any]]


def figures(agents: Iterable[str], preset: str = "paper") -> Figures:
    """Return each agent's Q, its losses in a few updates, and the change in Q that those make."""
    shared = dict(preset=preset, handover="linear")  # so that both halves can be given a share
    return {name: _of_agent(Config.where_applicable(shared | {"agent": name})) for name in agents}


def compare(ours: Figures, theirs: Figures) -> bool:
    """Print the relative differences, and say whether all are within the tolerance."""
    print(f"| Agent | Q | Losses | Change in Q |\n|{'---|' * 4}")
    errors = []
    for name, figure in ours.items():
        row = [
            np.linalg.norm(np.subtract(figure[key], wanted)) / np.linalg.norm(wanted)
            for key, wanted in theirs[name].items()
        ]
        print(f"| {name} | {' | '.join(f'{error:.0e}' for error in row)} |")
        errors += row
    return all(error < TOLERANCE for error in errors)


def _of_agent(config: Config) -> dict[str, Any]:
    random, size = np.random.default_rng(0), config.batch_size

    def states() -> np.ndarray:
        return random.integers(256, size=(size, *PONG.shape), dtype=np.uint8)

    def actions() -> np.ndarray:
        return random.integers(PONG.actions, size=size, dtype=np.int32)

    def numbers() -> np.ndarray:
        return random.standard_normal(size, np.float32)

    agent = handover.build(config, PONG)
    for half in agent.halves.values():
        _replace_draws(half, random)
    agent.advance(config.change_step // 2 + 1)
    if teacher := agent.teacher:
        keys = np.array([teacher.estimate(state).key for state in states()])
        teacher.remember(keys, actions(), numbers(), np.zeros((size, 2), int))

    probe, losses = states(), []
    before = agent.q_values(probe)
    for _ in range(UPDATES):
        discounts = np.full(size, config.gamma, np.float32)
        batch = Batch(states(), actions(), numbers(), numbers(), discounts, states())
        for half in agent.halves.values():
            named = sorted(half.learn(batch.taught(agent.share)).items())
            losses += [float(loss.mean()) for _, loss in named]
    change = agent.q_values(probe) - before
    return {"Q": before.tolist(), "Losses": losses, "Change in Q": change.tolist()}


def _replace_draws(agent: Any, random: np.random.Generator) -> None:
    """Keras draws other numbers from one seed on each backend, so draw them with NumPy."""
    for name, part in agent.parts.items():
        if name == "uniform":
            drawn = ops.convert_to_tensor(random.random((1, agent.config.fractions), np.float32))
            part.draw = lambda rows, count, fixed=drawn: fixed
        elif not name.endswith("optimiser"):
            for weight in part.weights:
                spread = 1 / math.sqrt(math.prod(weight.shape[:-1])) if weight.ndim > 1 else 0.1
                weight.assign(spread * random.standard_normal(weight.shape, np.float32))


if __name__ == "__main__":
    backend.start()
    print(json.dumps(figures(sys.argv[1:])))
