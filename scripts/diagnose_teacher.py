"""Train up to the hand-over, and show at each evaluation what the teacher has to offer its student.

It takes the flags of `nec2dqn train`, prints a table, and writes no run folder.
"""

import argparse
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from nec2dqn_tf import Config, backend, envs
from nec2dqn_tf.agents import Agent
from nec2dqn_tf.cli import flags
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.task import survey
from nec2dqn_tf.evaluation import Evaluation
from nec2dqn_tf.training import Training

KEPT_EVERY = 100  # steps between the states that are kept, to be looked at again


def score(agent: Agent, games: Sequence[Environment], step: int) -> float:
    """The mean evaluation score of an agent that plays by itself."""
    evaluation = Evaluation(games, agent.config, step)
    for _ in evaluation.steps(agent.q_values):
        pass
    return fmean(evaluation.scores)


def each(function: Any, states: np.ndarray) -> np.ndarray:
    """Apply a network to one state at a time, which is the shape it is compiled for."""
    return np.concatenate([function(state[None]) for state in states])


def examine(training: Any, kept: list[Any], games: Sequence[Environment]) -> dict[str, float]:
    """Measure both halves, given earlier states with the key and the Q that each had then."""
    agent, config = training.agent, training.config
    teacher, student = agent.teacher, agent.student
    states, old_keys, old_values = map(np.array, zip(*kept, strict=True))
    keys = each(teacher.embed, states)
    moved_values = each(agent.q_values, states).max(axis=1) - old_values
    return {
        "Teacher's score": score(teacher, games, training.step),
        "Student's score": score(student, games, training.step),
        "Neighbour distance": fmean(
            dictionary.lookup(keys).squared_distances.mean() for dictionary in teacher.dictionaries
        ),
        "Key drift": np.square(keys - old_keys).sum(axis=1).mean(),
        "Target drift": config.gamma**training.n_step * np.abs(moved_values).mean(),
        "Teacher's spread": each(teacher.q_values, states).std(axis=1).mean(),
        "Student's spread": each(student.q_values, states).std(axis=1).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    flags.add_settings(parser)
    config = Config(**flags.given(parser.parse_args()))
    if not config.applies("change_step"):
        parser.error("this needs a teacher, and --handover linear")
    backend.start(config.threads)
    threadpool_limits(1, "blas")
    game, *games = (envs.make(config) for _ in range(1 + config.eval_episodes))
    training = Training(config, game, survey(game, config))

    kept: list[Any] = []
    state = None
    for _ in training.steps():
        episode = training.episode
        if training.step % KEPT_EVERY == 0 and episode and state is not None:
            kept.append((state, episode.keys[-1], episode.values[-1]))
        state = episode.state if episode else None
        coming = training.step + 1  # a step early, since the teacher is gone at CS itself
        if coming % config.eval_every == 0:
            row = examine(training, kept, games)
            if coming == config.eval_every:
                print(f"| Step | {' | '.join(row)} |\n|{'---|' * (len(row) + 1)}")
            print(f"| {coming:,} | {' | '.join(f'{x:.3g}' for x in row.values())} |", flush=True)
        if coming >= config.change_step:
            break


if __name__ == "__main__":
    main()
