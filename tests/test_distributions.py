import numpy as np
import pytest
from helpers import small, trained, training_of
from numpy.testing import assert_allclose

from nec2dqn_tf import distributions as d

VALUES = np.array([1, 2, 2, 4, 5], "f")


def test_quantile_loss_matches_rlax():
    predictions, targets = np.array([[-1, 3]], "f"), np.array([[-3, 4, 2]], "f")
    assert_allclose(d.quantile_loss(predictions, np.array([0.2, 0.7], "f"), targets, 2), [1.25])


def test_knots_by_hand():
    assert_allclose(d.knot_values(np.array([1], "f"), np.array([[4, 0, 8, 4]], "f")), [VALUES])
    assert_allclose(d.mean(VALUES), 2.744, atol=1e-5)
    assert_allclose(d.interpolate(VALUES, np.array([0, 0.625, 1], "f")), [[1, 3, 5]])
    assert_allclose(d.distribution_error(VALUES, np.full(5, 3, "f")), 1.122, atol=1e-5)
    assert d.distribution_error(VALUES, VALUES) == 0


@pytest.mark.parametrize("seed", range(10))
def test_bonus_matches_numerical_integration(seed):
    first, second = np.sort(np.random.default_rng(seed).normal(size=(2, 33)).astype("f"))
    knots = [0.001, *np.arange(1, 32) / 32, 0.999]
    taus = np.linspace(0.001, 0.999, 100_001)
    gap = np.interp(taus, knots, first) - np.interp(taus, knots, second)
    assert_allclose(d.distribution_error(first, second), np.trapezoid(abs(gap), taus), rtol=1e-4)
    assert_allclose(d.value_error(first, second), abs(np.trapezoid(gap, taus)), atol=1e-5)


@pytest.mark.parametrize("increments", ["concat", "mult"])
def test_quantiles_never_cross_whatever_the_weights(increments):
    agent = training_of(small("ndqfn", increments=increments, quantiles=32)).agent.student
    random = np.random.default_rng(0)
    for _ in range(10):
        agent.online.set_weights([random.normal(0, 0.5, w.shape) for w in agent.online.weights])
        taus = np.sort(random.random(100)).astype("f")
        quantiles = agent.quantiles(random.normal(size=(16, 1, 4)).astype("f"), taus)
        assert np.diff(quantiles).min() >= 0 < np.diff(quantiles).max()


def test_the_split_layer_equals_one_layer_on_the_concatenated_input():
    net = training_of(small("ndqfn")).agent.student.online
    state = np.ones((1, 1, 4), "f")
    psi = np.array(net.torso(state))[0]
    knots = np.array([0.001, *np.arange(1, 8) / 8, 0.999])
    (w_phi, b_phi), (w_top, b_top) = net.phi.get_weights(), net.g_top.get_weights()
    phi = np.maximum(np.cos(np.pi * np.outer(knots, np.arange(1, 65))) @ w_phi + b_phi, 0)
    w = np.concatenate([net.g_state.get_weights()[0], net.g_knots.get_weights()[0]])
    hidden = np.maximum(np.hstack([psi * phi[1:], phi[1:] - phi[:-1]]) @ w, 0)
    increments = np.maximum(hidden @ w_top + b_top, 0)
    assert_allclose(8 * np.diff(net.knot_values(state)[0]), increments.T, atol=1e-4)


@pytest.mark.parametrize("agent", ["iqn", "qr-dqn", "ndqfn"])
def test_a_two_humped_return_is_recovered(agent):
    config = small(
        agent,
        env="TwoHumps-v0",
        steps=1_200,
        replay_size=4_000,
        replay_period=1,
        epsilon_final=1,
        learning_rate=2e-3,
        kappa=0.05,
        quantiles=16,
        fractions=32,
    )
    taus = np.array([0.15, 0.3, 0.7, 0.85], "f")
    quantiles = trained(config).agent.quantiles(np.array([[[1, 0]]], "f"), taus)[0]
    assert_allclose(quantiles, [[-2.08, -1.96, 1.96, 2.08], [1, 1, 1, 1]], atol=0.3)


def test_at_kappa_one_a_narrow_return_is_learnt_as_hubers_minimiser_and_not_its_quantiles():
    settings = dict(steps=1_500, replay_size=4_000, replay_period=1, epsilon_final=1)
    training = trained(small("ndqfn", env="Even-v0", learning_rate=3e-4, **settings))
    taus, grid = np.array([0.1, 0.3, 0.7, 0.9], "f"), np.linspace(-1, 1, 801)
    errors = grid - grid[:, None]
    slopes = (abs(taus[:, None, None] - (errors < 0)) * errors.clip(-1, 1)).mean(axis=2)
    best = grid[abs(slopes).argmin(axis=1)]
    assert abs(best - (2 * taus - 1)).max() > 0.25
    assert_allclose(
        training.agent.quantiles(np.array([[[1, 0]]], "f"), taus)[0, 0], best, atol=0.12
    )


@pytest.mark.parametrize("quantiles", [2, 8, 16, 32, 33, 200])
def test_no_cosine_is_aliased_in_iqns_q(quantiles):
    taus = training_of(small("iqn", quantiles=quantiles)).agent.student.online.acting_taus
    assert abs(np.cos(np.pi * np.outer(taus, range(1, 65))).mean(axis=0)).max() < 1e-4


@pytest.mark.parametrize("agent", ["iqn", "qr-dqn", "ndqfn"])
def test_each_sample_may_have_fractions_of_its_own(agent):
    net, random = training_of(small(agent)).agent.student.online, np.random.default_rng(0)
    states, taus = random.normal(size=(3, 1, 4)).astype("f"), random.random((3, 5), "f")
    apart = [net.quantiles(states[i : i + 1], taus[i : i + 1])[0] for i in range(3)]
    assert_allclose(net.quantiles(states, taus), apart, atol=1e-5)


def test_the_bonus_fades_where_the_agent_has_been_and_stays_out_of_q():
    config = small(
        "ndqfn-dpe", env="TwoHumps-v0", steps=600, replay_period=1, predictor_learning_rate=3e-3
    )
    agent = trained(config).agent.student
    seen, unseen = np.array([[1, 0]], "f"), np.random.default_rng(0).normal(0, 4, (9, 1, 2))
    elsewhere = np.mean([agent.estimate(state).bonus[1] for state in unseen.astype("f")])
    assert agent.estimate(seen).bonus[1] < elsewhere / 2
    assert_allclose(agent.estimate(seen).q, agent.q_values(seen[None])[0], atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_fqfs_slopes_match_finite_differences_of_the_wasserstein_distance(seed):
    taus = np.array([0, *np.sort(np.random.default_rng(seed).uniform(0.05, 0.95, 4)), 1])

    def inverse(tau):
        return np.exp(3 * tau) + np.sin(9 * tau) / 4

    def distance(taus):
        grids = np.linspace(taus[:-1], taus[1:], 20_001, axis=1)
        return np.trapezoid(abs(inverse(grids) - inverse(grids[:, 10_000, None])), grids).sum()

    nudges = 1e-5 * np.eye(6)[1:-1]
    expected = [(distance(taus + nudge) - distance(taus - nudge)) / 2e-5 for nudge in nudges]
    slopes = d.wasserstein_slopes(inverse(taus[1:-1]), inverse(d.middles(taus)))
    assert_allclose(slopes, expected, atol=1e-4)
