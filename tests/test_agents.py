import weakref

import numpy as np
import pytest
import small_tasks
from helpers import TRACES, plain, small, trained, training_of
from numpy.testing import assert_allclose

from nec2dqn_tf import backend, checkpoint, equations
from nec2dqn_tf.catalogue import AGENTS, LEARNERS
from nec2dqn_tf.replay import Batch

STATES = np.eye(2, dtype="f")[:, None]
TASKS = {"Ending-v0": small_tasks.Ending.Q, "Limited-v0": small_tasks.Endless.Q}
DISTINCT = [agent for agent in AGENTS if agent != "nec2nstep-dqn"]


@pytest.mark.parametrize("env", TASKS)
@pytest.mark.parametrize("agent", ["nec2dqn", "nec", *LEARNERS, "nec2double-dqn", "nec2ndqfn"])
def test_every_agent_finds_a_known_q(agent, env):
    config = small(
        agent,
        env=env,
        gamma=0.5,
        n_step=1,
        fresh_targets=False,
        steps=1_200,
        change_step=600,
        replay_size=100,
        replay_period=1,
        epsilon_final=1,
        learning_rate=2e-3,
        dnd_gradient_rate=0.02,
    )
    assert_allclose(trained(config).agent.q_values(STATES), TASKS[env], atol=0.1)


def test_fresh_targets_and_dueling_find_it_too():
    config = small(
        "nstep-dqn",
        env="Limited-v0",
        gamma=0.5,
        n_step=1,
        dueling=True,
        steps=4_000,
        epsilon_final=1,
    )
    assert_allclose(trained(config).agent.q_values(STATES), small_tasks.Endless.Q, atol=0.1)


@pytest.mark.parametrize("learner", [*sorted({*LEARNERS} - {"dqn"}), "nec2dqn_tf.agents.dqn:DQN"])
def test_with_no_time_to_teach_an_agent_equals_its_learner(learner):
    alone = plain(trained(small(learner)).state())
    taught = plain(trained(small(f"nec2{learner}", change_step=0)).state())
    assert taught | {"agent": taught["agent"]["student"]} == alone


def test_with_lambda_fixed_at_one_nec2dqn_equals_nec(monkeypatch):
    monkeypatch.setattr(equations, "teacher_share", lambda *_: 1.0)
    alone, taught = (plain(trained(small(agent)).state()) for agent in ("nec", "nec2dqn"))
    assert taught | {"agent": taught["agent"]["teacher"]} == alone


@pytest.mark.parametrize("agent", DISTINCT)
def test_every_agent_resumes_exactly(agent, tmp_path):
    whole = training_of(small(agent))
    for _ in whole.steps():
        if whole.step == 123:
            checkpoint.save(tmp_path / "saved.npz", whole.state())
    resumed = training_of(small(agent))
    with checkpoint.opened(tmp_path / "saved.npz") as state:
        assert resumed.restore(state)
    assert next(resumed.steps()).diagnostics["epsilon"] == 0.01
    for _ in resumed.steps():
        pass
    assert plain(resumed.state()) == plain(whole.state())


def test_a_dictionary_with_a_tree_and_gaps_resumes_exactly(tmp_path):
    config = small("nec", steps=11_500, dnd_size=4_200, replay_period=50, epsilon_final=1)
    whole = training_of(config)
    for _ in whole.steps():
        if whole.step == 10_000:
            assert all(d.leaves and len(d.keys) > len(d) for d in whole.agent.dictionaries)
            checkpoint.save(tmp_path / "saved.npz", whole.state())
    resumed = training_of(config)
    with checkpoint.opened(tmp_path / "saved.npz") as state:
        resumed.restore(state)
    for _ in resumed.steps():
        pass
    assert plain(resumed.state()) == plain(whole.state())


def test_a_checkpoint_keeps_no_old_keys_alive(tmp_path, no_automatic_collection):
    training = trained(small("nec", steps=50))
    dictionary = training.agent.dictionaries[0]
    keys = weakref.ref(dictionary.keys)
    checkpoint.save(tmp_path / "saved.npz", training.state())
    dictionary.rebuild()
    assert keys() is None


def test_the_agent_acts_on_equation_24_and_frees_its_teacher_at_cs(no_automatic_collection):
    training = training_of(small(change_step=200))
    agent, steps = training.agent, training.steps()
    while training.step < 150:
        next(steps)
    state = training.episode.state[None]
    teacher, student = agent.teacher.q_values(state), agent.student.q_values(state)
    assert_allclose(agent.q_values(state), 0.25 * teacher + 0.75 * student, rtol=1e-6)
    dictionary = weakref.ref(agent.teacher.dictionaries[0])
    while training.step < 200:
        next(steps)
    assert dictionary() is None and agent.state()["teacher"] is None


def test_a_taught_learner_blends_the_stored_return_with_its_own_target():
    learner = training_of(small("dqn")).agent
    learner.next_values = lambda _: 10.0
    figures = dict(returns=4.0, rewards=1.0, discounts=0.5, teacher_share=0.25)
    assert learner.targets(Batch(None, None, next_states=None, **figures)) == 0.25 * 4 + 0.75 * 6


def test_the_target_network_is_copied_on_time():
    training = training_of(small("dqn", steps=110, target_period=50, max_episode_steps=5))
    online, target = training.agent.online, training.agent.target
    equal = [
        training.step
        for _ in training.steps()
        if all(map(np.array_equal, online.get_weights(), target.get_weights()))
    ]
    assert [step for step in equal if step > 45] == [50, 51, 52, 100]


def test_nothing_is_traced_again_as_the_dictionaries_grow(monkeypatch):
    traces, compiled = [], backend.compiled

    def counting(function, **options):
        return compiled(lambda *x: traces.append(function) or function(*x), **options)

    monkeypatch.setattr(backend, "compiled", counting)
    training = training_of(small(neighbours=50, dnd_size=1_000))
    counts = [len(traces) for _ in training.steps()]
    assert len(set(traces)) == 4  # acting and updating, for the teacher and the student
    assert counts[80] == counts[-1] == 4 * TRACES
