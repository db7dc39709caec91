"""Test episodes. They have their own environments and random streams, and change nothing."""

from collections.abc import Iterator, Sequence

import numpy as np

from nec2dqn_tf import equations
from nec2dqn_tf.agents import Agent
from nec2dqn_tf.streams import draw_seed, stream
from nec2dqn_tf.world import Episode, World


def test_steps(
    agent: Agent, worlds: Sequence[World], seed: int
) -> Iterator[tuple[list[Episode], np.ndarray]]:
    """Play one episode in each world, side by side, pausing before each step.

    Yields the episodes and their Q-values. When it is exhausted, the episodes are all over.
    """
    config = agent.config
    first = draw_seed(stream(seed, "test", agent.step))
    episodes = [Episode(w, first + i, config.max_episode_steps) for i, w in enumerate(worlds)]
    randoms = [stream(first + i, "test actions") for i in range(len(worlds))]
    while not all(episode.over for episode in episodes):
        # Finished episodes stay in the batch, so that the network is compiled for one shape.
        q = agent.q_values(np.stack([episode.state for episode in episodes]))
        yield episodes, q
        for episode, values, random in zip(episodes, q, randoms, strict=True):
            if not episode.over:
                episode.take(equations.epsilon_greedy(values, config.eval_epsilon, random))
                episode.frames.clear()  # nothing learns from them
