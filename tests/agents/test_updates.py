"""One update of each learner, against its formula in NumPy. Each is taught, with λ = 0.25."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import small
from keras import ops
from numpy.testing import assert_allclose

from nec2dqn_tf.agents import handover
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch
from nec2dqn_tf.updates import Updates

TASK = Task(3, (1, 4), np.zeros(4, "f"), np.ones(4, "f"))
ROWS, SHARE = np.arange(16), 0.25
TAUS = np.array([[0.0625, 0.1875, 0.3125, 0.4375, 0.5625, 0.6875, 0.8125, 0.9375]], "f")


def batch_of(random):
    states, next_states = random.normal(size=(2, 16, 1, 4)).astype("f")
    returns, rewards = 2 * random.normal(size=(2, 16)).astype("f")
    discounts = random.choice([0, 0.5, 0.9], 16).astype("f")
    return Batch(
        states, random.integers(3, size=16, dtype="i"), returns, rewards, discounts, next_states
    )


def taught(agent, random, **settings):
    """Return the hand-over, with networks that all differ from each other."""
    pair = handover.build(small(agent, change_step=4, **settings), TASK)
    pair.advance(3)
    for name, part in pair.student.parts.items():
        if name in ("online", "target", "predictor"):
            part.set_weights([random.normal(0, 0.25, w.shape) for w in part.weights])
    return pair


def learn(pair, batch):
    """Line 20, with this batch."""
    replay = SimpleNamespace(sample=lambda *_: batch, sampler=None)
    return Updates(pair.student.config, pair, replay, np.random.default_rng(0)).make(0)


def huber(errors):
    return np.where(abs(errors) < 1, errors**2 / 2, abs(errors) - 0.5)


def pinball(predictions, targets, taus=TAUS):
    errors = targets[:, None, :] - predictions[:, :, None]
    return (abs(taus[..., None] - (errors < 0)) * huber(errors)).mean(axis=2).sum(axis=1)


@pytest.mark.parametrize("learner", ["dqn", "double-dqn", "fresh", "stored"])
def test_a_scalar_learner(learner):
    random = np.random.default_rng(0)
    name = {"dqn": "nec2nec2dqn_tf.agents.dqn:DQN", "double-dqn": "nec2double-dqn"}.get(learner)
    # With so large an ε, RMSProp is plain gradient descent at a rate of 0.1.
    descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
    pair = taught(name or "nec2dqn", random, fresh_targets=learner == "fresh", **descent)
    batch, student = batch_of(random), pair.student
    online, target = (np.array(net(batch.next_states)) for net in (student.online, student.target))
    assert not name or (online.argmax(1) != target.argmax(1)).any()
    ahead = {"dqn": target.max(1), "double-dqn": target[ROWS, online.argmax(1)]}
    own = batch.rewards + batch.discounts * ahead.get(learner, online.max(1))
    targets = batch.returns if learner == "stored" else SHARE * batch.returns + (1 - SHARE) * own
    errors = targets - np.array(student.online(batch.states))[ROWS, batch.actions]
    before = student.online.get_weights()[-1]

    assert_allclose(learn(pair, batch)["student_loss"], huber(errors), atol=1e-5)
    pushes = np.bincount(batch.actions, errors.clip(-1, 1))  # on the biases of the outputs
    assert_allclose(student.online.get_weights()[-1] - before, 0.1 * pushes, atol=1e-5)


@pytest.mark.parametrize("agent", ["dqn", "qr-dqn", "ndqfn-dpe"])
def test_a_demonstration_adds_the_margin_loss_to_any_learners(agent):
    def step(weight):
        descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
        student = taught(agent, np.random.default_rng(0), **descent).student
        batch = batch_of(np.random.default_rng(1))._replace(demonstrated=weight * shown)
        before = [np.array(weight) for weight in student.parts["online"].weights]
        q = student.q_values(batch.states)
        student.learn(batch)
        (bias,) = (
            i
            for i, w in enumerate(student.parts["online"].weights)
            if re.search("[/_](?<!g_)top/bias", "/" + w.path)
        )
        return np.array(student.parts["online"].weights[bias]) - before[bias], q, batch.actions

    shown = np.arange(16, dtype="f") / 16
    (plain, q, actions), (with_margin, *_) = step(0), step(1)
    rivals = (q + 0.8 * (np.arange(3) != actions[:, None])).argmax(axis=1)
    pushes = np.bincount(actions, shown, 3) - np.bincount(rivals, shown, 3)
    assert_allclose((with_margin - plain).reshape(3, -1).sum(axis=1), 0.1 * pushes, atol=2e-3)


def test_imitation_adds_the_margin_loss_where_y_beat_the_greatest_q():
    random = np.random.default_rng(0)
    descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
    student = taught(
        "nstep-dqn", random, imitation=0.5, margin=0.3, fresh_targets=False, **descent
    ).student
    batch, before = batch_of(random), student.online.get_weights()[-1]
    q = student.q_values(batch.states)
    student.learn(batch)
    better = batch.returns > q.max(axis=1).clip(0)
    rivals = (q + 0.3 * (np.arange(3) != batch.actions[:, None])).argmax(axis=1)
    pushes = np.bincount(batch.actions, (batch.returns - q[ROWS, batch.actions]).clip(-1, 1))
    pushes += 0.5 * (np.bincount(batch.actions, better, 3) - np.bincount(rivals, better, 3))
    assert 0 < np.count_nonzero(better) < 16
    assert_allclose(student.online.get_weights()[-1] - before, 0.1 * pushes, atol=1e-5)


@pytest.mark.parametrize("clip", [0.5, 100.0])
def test_errors_push_in_proportion_up_to_their_clip(clip):
    random = np.random.default_rng(0)
    descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
    student = taught("nstep-dqn", random, error_clip=clip, fresh_targets=False, **descent).student
    batch, before = batch_of(random), student.online.get_weights()[-1]
    errors = batch.returns - student.q_values(batch.states)[ROWS, batch.actions]
    assert abs(errors).min() < 0.5 and abs(errors).max() > 1
    assert_allclose(student.errors(student.learn(batch)["loss"]), abs(errors), atol=1e-4)
    pushes = np.bincount(batch.actions, errors.clip(-clip, clip))
    assert_allclose(student.online.get_weights()[-1] - before, 0.1 * pushes, atol=1e-5)


def test_a_mean_loss_divides_every_step_by_the_batch():
    def steps(loss):
        random = np.random.default_rng(0)
        descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
        pair = taught("nec2dqn", random, loss=loss, batch_size=16, nec_learning_rate=1e4, **descent)
        dictionary = pair.teacher.dictionaries[0]
        dictionary.write(random.normal(size=(9, 16)).astype("f"), random.normal(size=9))

        def values():
            nets = (pair.student.online, pair.teacher.encoder)
            return np.concatenate([dictionary.values, *(n.get_weights()[-1].ravel() for n in nets)])

        before = values()
        learn(pair, batch_of(random))
        return values() - before

    assert_allclose(16 * steps("mean"), steps("sum"), atol=1e-5)


@pytest.mark.parametrize("learner", ["iqn", "qr-dqn", "ndqfn-dpe"])
def test_a_quantile_learner(learner):
    random = np.random.default_rng(0)
    pair = taught(f"nec2{learner}", random)
    batch, student = batch_of(random), getattr(pair.student, "learner", pair.student)
    student.uniform.draw = lambda *_: ops.convert_to_tensor(TAUS)

    def quantiles(network, states, actions):
        return np.array(network.quantiles(states, TAUS))[ROWS, actions]

    best = np.array(student.online(batch.next_states)).argmax(1)
    assert (best != np.array(student.target(batch.next_states)).argmax(1)).any()
    ahead = quantiles(student.target, batch.next_states, best)
    own = batch.rewards[:, None] + batch.discounts[:, None] * ahead
    now = (batch.states, batch.actions)
    to_y, to_own = (
        pinball(quantiles(student.online, *now), x) for x in (batch.returns[:, None], own)
    )
    expected = {"student_loss": SHARE * to_y + (1 - SHARE) * to_own}
    if learner == "ndqfn-dpe":
        predicted = quantiles(pair.student.predictor, *now)
        expected["predictor_loss"] = pinball(predicted, quantiles(student.target, *now))

    losses = learn(pair, batch)
    for name, loss in expected.items():
        assert_allclose(losses[name], loss, rtol=1e-4)


def test_fqf_regresses_at_its_own_fractions_and_moves_them_down_the_wasserstein_distance():
    random = np.random.default_rng(0)
    pair = taught("nec2fqf", random, fraction_learning_rate=1e-3)
    batch, net, target = batch_of(random), pair.student.online, pair.student.target
    kernel, bias = net.proposer.get_weights()
    odds = np.exp(np.array(net.torso(batch.states)) @ kernel + bias)
    widths = odds / odds.sum(axis=1, keepdims=True)
    ends = widths.cumsum(axis=1)
    middles = ends - widths / 2

    def quantiles(network, states, taus):
        return np.array(network.quantiles(states, taus.astype("f")))

    now = quantiles(net, batch.states, middles)
    assert_allclose(net(batch.states), (widths[:, None] * now).sum(axis=2), atol=1e-3)
    best = np.array(net(batch.next_states)).argmax(1)
    ahead = quantiles(target, batch.next_states, middles)[ROWS, best]
    own = batch.rewards[:, None] + batch.discounts[:, None] * ahead
    now = now[ROWS, batch.actions]
    to_y, to_own = (pinball(now, x, middles) for x in (batch.returns[:, None], own))
    loss = SHARE * to_y + (1 - SHARE) * to_own
    at_ends = quantiles(net, batch.states, ends[:, :-1])[ROWS, batch.actions]
    slopes = 2 * at_ends - now[:, 1:] - now[:, :-1]
    # τᵢ is the sum of the first i widths, so ∂τᵢ/∂bⱼ = widthⱼ (1[j ≤ i] − τᵢ).
    by_bias = np.einsum("bi,bj,bij->j", slopes, widths, np.tri(7, 8) - ends[:, :-1, None])

    assert_allclose(learn(pair, batch)["student_loss"], loss, rtol=1e-2)
    step = 1e-3 * by_bias / np.sqrt((0.05 - 0.05**2) * by_bias**2 + 1e-5)
    assert_allclose(bias - net.proposer.get_weights()[1], step, rtol=0.02, atol=1e-4)


def test_prioritised_dqn_weighs_its_samples_clips_its_gradient_and_ranks_by_the_error():
    def steps(**settings):
        random = np.random.default_rng(0)
        descent = dict(optimizer="rmsprop", optimizer_epsilon=1e10, learning_rate=1e4)
        student = taught("nec2prioritised-dqn", random, **descent, **settings).student
        batch = batch_of(random).taught(1)._replace(weights=random.random(16, "f"))
        errors = batch.returns - np.array(student.online(batch.states))[ROWS, batch.actions]
        before = student.online.get_weights()
        assert_allclose(student.errors(student.learn(batch)["loss"]), abs(errors), atol=1e-4)
        changes = map(np.subtract, student.online.get_weights(), before, strict=True)
        return np.concatenate([c.ravel() for c in changes]), batch.weights @ errors.clip(-1, 1)

    (free, push), (clipped, _) = steps(gradient_norm=0), steps(gradient_norm=0.5)
    assert free[-3:].sum() == pytest.approx(0.1 * push, abs=1e-5)  # of the outputs' biases
    assert_allclose(clipped, free * 0.1 * 0.5 / np.linalg.norm(free), atol=1e-6)
