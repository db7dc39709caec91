"""Algorithm 1, mostly with halves whose answers are fixed."""

import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import TABLE, TINY_PONG, TRACES, plain, run_to, small, trained, training_of
from numpy.testing import assert_allclose

from nec2dqn_tf import backend, checkpoint, equations
from nec2dqn_tf.agents.base import Estimate, Teacher
from nec2dqn_tf.agents.dqn import DQN
from nec2dqn_tf.agents.handover import Handover
from nec2dqn_tf.agents.schedules import Auto, Linear


class Fixed(Teacher):
    task = SimpleNamespace(images=False)

    def __init__(self, q, bonus=0.0):
        self.q, self.bonus, self.shares, self.remembered = np.array(q), bonus, [], []

    def estimate(self, state):
        return Estimate(self.q, {}, self.bonus, key=state[0])

    def q_values(self, states):
        return np.tile(self.q, (len(states), 1))

    def learn(self, batch):
        self.shares.append(float(batch.teacher_share))
        return {}

    def remember(self, *columns):
        self.remembered.append(columns)

    memories = None


def with_halves(teacher, student, change_step, **settings):
    greedy = dict(epsilon_start=0, epsilon_final=0, learning_starts=0, batch_size=2)
    training = training_of(small(f"nec2{TABLE}", **greedy, **settings))
    training.agent = Handover(teacher, student, Linear(change_step))
    return training


def test_actions_follow_the_blend_and_then_the_student():
    """λ·[3, 0] + (1 − λ)·[0, 1] favours the second action once λ is below 1/4."""
    training = with_halves(Fixed([3, 0]), Fixed([0, 1]), 10, env="Endless-v0")
    run_to(training, 12)
    assert training.episode.actions == [0] * 8 + [1] * 4
    assert_allclose(training.episode.values, [*np.arange(3, 0.8, -0.3), 0.8, 0.9, 1, 1])


def test_the_bonus_steers_the_action_and_stays_out_of_the_returns():
    training = with_halves(None, Fixed([1, 0], np.array([0, 2])), 0, env="Endless-v0")
    run_to(training, 3)
    assert (training.episode.actions, training.episode.values) == ([1] * 3, [1] * 3)


def test_the_student_is_given_lambda_at_each_update():
    training = with_halves(Fixed([0, 0]), student := Fixed([0, 0]), 16, env="Limited-v0")
    run_to(training, 21)
    assert student.shares == [0.75, 0.5, 0.25, 0, 0]


def test_an_automatic_lambda_follows_the_better_forecasts_by_hand(monkeypatch):
    """Action 0 returns 0, 1, -1, 0, 2 at γ = 0. Always saying 2 errs by 18, and 1 by 7."""
    monkeypatch.setattr(Auto, "FEWEST", 100)

    def shares(teacher, student):
        training = with_halves(Fixed([teacher, 0]), Fixed([student, 0]), 1, env="Chain-v0", gamma=0)
        training.agent.schedule = Auto()
        return [run_to(training, 5 * n) and training.agent.share for n in range(1, 7)], training

    falling, training = shares(2, 1)
    assert_allclose(falling, [0.78, 0.56, 0.34, 0.12, 0, 0])  # 10 · (7 − 18) / 25 · 5 / 100 each
    assert training.agent.teacher is None
    assert shares(1, 2)[0] == [1] * 6


def test_an_automatic_hand_over_resumes_exactly(monkeypatch, tmp_path):
    monkeypatch.setattr(Auto, "FEWEST", 500)
    config = small(f"nec2{TABLE}", handover="auto", env="Blackjack-v1", neighbours=1, steps=800)
    whole, resumed = training_of(config), training_of(config)
    run_to(whole, Auto.FEWEST)  # from here on, λ's pace depends on the steps judged so far
    while not (0 < whole.agent.share < 1 and whole.episode):
        run_to(whole, whole.step + 1)
    checkpoint.save(tmp_path / "saved.npz", whole.state())
    with checkpoint.opened(tmp_path / "saved.npz") as state:
        resumed.restore(state)
    assert run_to(resumed, 800) == run_to(whole, 800)


def test_stored_returns_by_hand_with_the_teachers_n_until_it_leaves():
    teacher, student = Fixed([8, 0]), Fixed([8, 0])
    settings = dict(env="Chain-v0", gamma=0.5, teacher_n_step=3, n_step=1)
    training = with_halves(teacher, student, 8, **settings)
    run_to(training, 10)
    three_step, one_step = [1.25, 1.5, -0.5, 1, 2], [4, 5, 3, 4, 2]  # rewards 0, 1, -1, 0, 2
    assert training.replay.slots["return"][:11].tolist() == [*three_step, 0, *one_step]
    ((keys, actions, returns, origins),) = teacher.remembered
    assert keys.argmax(axis=1).tolist() == [0, 1, 2, 3, 4] and actions.tolist() == [0] * 5
    assert returns.tolist() == three_step and origins.tolist() == [[t, t] for t in range(5)]


def test_a_long_episode_is_stored_in_pieces_with_the_returns_of_a_whole_one():
    def stored(longest_wait):
        settings = dict(env="Endless-v0", max_episode_steps=47, n_step=3, gamma=0.5)
        training = with_halves(teacher := Fixed([0, 1]), Fixed([0, 5]), 99, **settings)
        training.environment.longest_wait = longest_wait
        run_to(training, 47)
        columns = [np.concatenate(each) for each in zip(*teacher.remembered, strict=True)]
        return len(teacher.remembered), [*columns, training.replay.slots["return"]]

    (pieces, ours), (one, whole) = stored(10), stored(np.inf)
    assert (pieces, one) == (5, 1)
    for first, second in zip(ours, whole, strict=True):
        assert_allclose(first, second, atol=1e-9)


@pytest.mark.parametrize("period", [1, 4])
def test_a_stepwise_learner_stores_each_step_once_its_return_is_known(period):
    def run(stepwise):
        settings = dict(env="Endless-v0", max_episode_steps=47, n_step=3, replay_period=period)
        training = with_halves(None, Fixed([0, 5]), 0, stepwise=stepwise, **settings)
        stored = [run_to(training, step) and training.episode.stored for step in range(1, 47)]
        run_to(training, 47)
        return np.arange(1, 47) - stored, training.replay.slots

    (waiting, ours), (waiting_for_the_end, whole) = run(True), run(False)
    assert (waiting.max(), waiting_for_the_end.max()) == (3 + period, 46)
    for column in ("frame", "action", "reward", "discount", "return", "before"):
        assert_allclose(ours[column], whole[column])


def test_pongs_episodes_enter_the_replay_whole():
    training = training_of(small(TABLE, env="ALE/Pong-v5", steps=999, replay_size=2_000))
    run_to(training, 600)
    assert len(training.replay) == 0


def test_planning_ahead_gives_the_numbers_of_doing_everything_in_order(monkeypatch):
    """Episodes end, the target is copied and the teacher leaves while plans are under way."""
    settings = dict(max_episode_steps=18, target_period=30, change_step=70, learning_starts=0)
    config = small("nec2double-dqn", steps=90, batch_size=8, plain_pixels=True, **settings)
    plans, plan = [], DQN.plan
    monkeypatch.setattr(DQN, "plan", lambda *x: plans.append(1) or plan(*x))
    in_order = training_of(config.replace(threads=1, **TINY_PONG))
    reports, updates = run_to(in_order, 90), len(plans)
    ahead = training_of(config.replace(**TINY_PONG))
    assert run_to(ahead, 90) == reports and plain(ahead.state()) == plain(in_order.state())
    assert 2 * updates < len(plans) < 2.5 * updates  # a few were thrown away


def test_with_no_time_to_teach_an_agent_equals_its_learner():
    alone, taught = (small(agent, change_step=0, steps=100) for agent in ("nstep-dqn", "nec2dqn"))
    assert plain(trained(taught).state()) == plain(trained(alone).state())


def test_with_lambda_fixed_at_one_nec2dqn_equals_nec(monkeypatch):
    monkeypatch.setattr(equations, "teacher_share", lambda *_: 1.0)
    alone, taught = (plain(trained(small(a, steps=150)).state()) for a in ("nec", f"nec2{TABLE}"))
    taught["agent"]["student"] = None
    assert taught == alone


def test_memory_is_freed_by_a_checkpoint_and_at_cs(tmp_path, no_automatic_collection):
    training = training_of(small(f"nec2{TABLE}", change_step=100))
    run_to(training, 75)
    agent, state = training.agent, np.ones((1, 1, 4), "f")
    teacher, student = agent.teacher.q_values(state), agent.student.q_values(state)
    assert_allclose(agent.q_values(state), 0.25 * teacher + 0.75 * student, rtol=1e-6)

    dictionary = weakref.ref(agent.teacher.dictionaries[0])
    keys = weakref.ref(dictionary().keys)
    checkpoint.save(tmp_path / "saved.npz", training.state())
    dictionary().rebuild()
    assert keys() is None
    run_to(training, 100)
    assert dictionary() is None and agent.state()["teacher"] is None


def test_the_target_network_is_copied_on_time():
    training = training_of(small("dqn", steps=110, target_period=50, max_episode_steps=5))
    online, target = training.agent.student.online, training.agent.student.target
    equal = [
        training.step
        for _ in training.steps()
        if all(map(np.array_equal, online.get_weights(), target.get_weights(), strict=True))
    ]
    assert [step for step in equal if step > 45] == [50, 51, 52, 100]


def test_nothing_is_traced_again_as_the_dictionaries_grow(monkeypatch):
    traces, compiled = [], backend.compiled

    def counting(function, **options):
        return compiled(lambda *x: traces.append(function) or function(*x), **options)

    monkeypatch.setattr(backend, "compiled", counting)
    training = training_of(small(neighbours=50, dnd_size=1_000))
    counts = [len(traces) for _ in training.steps()]
    assert len(set(traces)) == 5  # acting and updating for each, the teacher in two parts
    assert counts[80] == counts[-1] == 6 * TRACES  # the encoder sees one state, or a minibatch
