"""Whole trainings: on tasks with a known Q, and through a checkpoint."""

import numpy as np
import pytest
import small_tasks
from helpers import plain, run_to, small, trained, training_of
from numpy.testing import assert_allclose

from nec2dqn_tf import checkpoint
from nec2dqn_tf.agents.catalogue import LEARNERS

KNOWN = dict(gamma=0.5, replay_size=100, replay_period=1, epsilon_final=1, epsilon_steps=0)
KNOWN |= dict(learning_rate=3e-3, dnd_gradient_rate=0.02, target_period=25, steps=600)
ALONE = ["mfec", *(agent for agent in LEARNERS if agent != "ndqfn-dpe")]


@pytest.mark.parametrize("agent", ["nec2dqn", "nec", *ALONE, "nec2ndqfn-dpe"])
def test_every_agent_finds_a_known_q_from_n_step_returns_and_resumes_exactly(agent, tmp_path):
    settings = dict(n_step=5 if agent == "mfec" else 3, fresh_targets=False, change_step=560)
    config = small(agent, env="Chain-v0", **settings, **KNOWN)
    whole = training_of(config)
    run_to(whole, 523)
    checkpoint.save(tmp_path / "saved.npz", whole.state())
    run_to(whole, 600)
    states = np.eye(6, dtype="f")[:5, None]
    assert_allclose(whole.agent.q_values(states), small_tasks.Chain.Q, atol=0.1)

    resumed = training_of(config)
    with checkpoint.opened(tmp_path / "saved.npz") as state:
        assert resumed.restore(state)
    run_to(resumed, 600)
    assert plain(resumed.state()) == plain(whole.state())


@pytest.mark.parametrize(
    ("agent", "env", "settings"),
    [
        ("dqn", "Ending", {}),
        ("nec", "Limited", {}),
        ("nstep-dqn", "Limited", dict(fresh_targets=True, dueling=True, learning_rate=1e-3)),
    ],
)
def test_termination_ends_a_return_and_a_time_limit_does_not(agent, env, settings):
    config = small(agent, env=f"{env}-v0", n_step=1, **KNOWN | settings)
    known = small_tasks.Ending.Q if env == "Ending" else small_tasks.Endless.Q
    assert_allclose(trained(config).agent.q_values(np.eye(2, dtype="f")[:, None]), known, atol=0.1)


def test_a_task_without_an_end_is_learnt():
    config = small("nstep-dqn", env="Endless-v0", n_step=1, **KNOWN | dict(steps=1_100))
    training = trained(config)
    assert training.episodes == 0
    q = training.agent.q_values(np.eye(2, dtype="f")[:, None])
    assert_allclose(q, small_tasks.Endless.Q, atol=0.1)


def test_teacher_and_student_both_learn_from_pixels():
    sizes = dict(channels=[4, 8], kernels=[8, 4], strides=[4, 4], batch_size=16, key_size=4)
    config = small(env="Spot-v0", **KNOWN | dict(steps=250, change_step=500), **sizes)
    training = trained(config)
    pictures = [[small_tasks.Spot.picture(side, row)] * 4 for side in (0, 1) for row in (3, 20)]
    states = training.environment.observations.states(pictures)[0]
    for half in training.agent.halves.values():
        assert_allclose(half.q_values(states), [[1, 0], [1, 0], [0, 1], [0, 1]], atol=0.3)


def test_a_dictionary_with_a_tree_and_gaps_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("nec2dqn_tf.memory.neighbours.SMALLEST_TREE", 256)
    config = small("nec", steps=1_600, dnd_size=400, replay_period=20, epsilon_final=1)
    whole = training_of(config)
    run_to(whole, 1_210)
    dictionaries = whole.agent.teacher.dictionaries
    assert all(d.leaves and len(d.keys) > len(d) for d in dictionaries)
    checkpoint.save(tmp_path / "saved.npz", whole.state())
    resumed = training_of(config)
    with checkpoint.opened(tmp_path / "saved.npz") as state:
        resumed.restore(state)
    assert run_to(resumed, 1_600) == run_to(whole, 1_600)
    assert plain(resumed.state()) == plain(whole.state())
