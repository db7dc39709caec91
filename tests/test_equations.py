import numpy as np
import pytest
from numpy.testing import assert_allclose

from nec2dqn_tf import equations as eq


def test_n_step_returns_match_rlax():
    rewards, discounts = np.array([1, 0, -1, 0, 1]), np.array([0.5, 0.9, 1, 0.5, 0.8])
    returns = eq.n_step_returns(rewards, discounts, np.array([3, 1, 5, -5, 3]), 3)
    assert_allclose(returns, [2.8, -3.15, 0.7, 1.7, 3.4])


@pytest.mark.parametrize("seed", range(20))
def test_n_step_returns_match_the_sum_written_out(seed):
    random = np.random.default_rng(seed)
    length, n = random.integers(1, 15, 2)
    rewards, values = random.normal(size=(2, length))
    discounts = random.choice([0, 0.9, 0.9], length)
    expected = []
    for t in range(length):
        end = min(t + n, length)
        total = sum(np.prod(discounts[t:j]) * rewards[j] for j in range(t, end))
        expected.append(total + np.prod(discounts[t:end]) * values[end - 1])
    assert_allclose(eq.n_step_returns(rewards, discounts, values, n), expected)


def test_bootstraps_match_rlax():
    target = np.array([[99, 1, 98], [91, 2, 66]], "f")
    online = np.array([[2, 10, 1], [11, 20, 1]], "f")
    assert_allclose(1 + np.array([0, 1]) * np.array(eq.double_value(online, target)), [1, 3])
    assert_allclose(eq.max_value(target), [99, 91])


def test_equations_9_to_12_by_hand():
    kernels = eq.kernel(np.array([0.5, 3.5]), delta=0.5)
    assert_allclose(kernels, [1, 0.25])
    assert_allclose(eq.weights(kernels), [0.8, 0.2])
    assert eq.dictionary_q(eq.weights(kernels), np.array([10, -5])) == pytest.approx(7)
    assert eq.rewritten_value(2, 12, 0.1) == pytest.approx(3)


def test_equations_24_and_25_by_hand():
    assert [eq.teacher_share(t, 100) for t in (0, 25, 100, 101)] == [1, 0.75, 0, 0]
    assert eq.teacher_share(0, 0) == 0
    assert eq.blend(0.75, 4, 8) == 5


def test_epsilon_greedy_explores_as_often_as_it_should():
    random = np.random.default_rng(0)
    actions = [eq.epsilon_greedy(np.array([0, 2, 1]), 0.3, random) for _ in range(10_000)]
    assert_allclose(np.bincount(actions) / 10_000, [0.1, 0.8, 0.1], atol=0.015)


def test_huber_by_hand():
    errors = np.array([-3, 0.5, 0, 2], "f")
    assert_allclose(eq.huber(errors), [2.5, 0.125, 0, 1.5])
    assert_allclose(eq.huber_and_slope(errors), [[2.5, 0.125, 0, 1.5], [-1, 0.5, 0, 1]])
