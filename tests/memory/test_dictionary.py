import numpy as np
import pytest
from helpers import descend
from numpy.testing import assert_allclose

from nec2dqn_tf import Config
from nec2dqn_tf.memory.dictionary import Dictionary


@pytest.fixture(autouse=True)
def trees_of_4096_keys(monkeypatch):
    monkeypatch.setattr("nec2dqn_tf.memory.neighbours.SMALLEST_TREE", 4_096 * 64)


def dictionary_of(keys, values, **settings):
    keys = np.array(keys, "f")
    dictionary = Dictionary(Config(key_size=keys.shape[1], **settings))
    dictionary.write(keys, np.array(values, "f"))
    return dictionary


def held(dictionary):
    return sorted(dictionary.values[np.isfinite(dictionary.norms)])


def brute_force_q(query, keys, values, p):
    distances = ((keys.astype(float) - query) ** 2).sum(axis=1)
    nearest = np.argsort(distances)[:p]
    return np.average(values[nearest], weights=1 / (distances[nearest] + 1e-3))


def sheet(count, seed=0):
    """Keys near a curved five-dimensional sheet, since real keys do not fill their space."""
    bend = np.random.default_rng(0).normal(size=(5, 64))
    return np.sin(np.random.default_rng(seed + 1).normal(size=(count, 5)) @ bend / 3).astype("f")


def test_an_empty_dictionary_gives_zero_and_no_gradient():
    dictionary = Dictionary(Config(key_size=2))
    lookup = dictionary.lookup(np.ones((3, 2), "f"), touch=True)
    assert lookup.q.tolist() == [0, 0, 0]
    assert descend(dictionary, lookup, np.ones(3, "f")).tolist() == [[0, 0]] * 3


@pytest.mark.parametrize(
    ("count", "search"), [(3, "bounded"), (500, "bounded"), (9000, "exact"), (5000, "device")]
)
def test_lookup_matches_brute_force(count, search):
    random = np.random.default_rng(count)
    keys, values = random.normal(size=(count, 64)).astype("f"), random.normal(size=count)
    queries = random.normal(size=(10, 64)).astype("f")
    q = dictionary_of(keys, values, search=search).lookup(queries).q
    assert_allclose(q, [brute_force_q(query, keys, values, 50) for query in queries], atol=1e-5)


def test_bounded_search_finds_most_true_neighbours():
    keys, queries = sheet(30_000), sheet(50, seed=1)
    dictionary = dictionary_of(keys, np.arange(len(keys)))
    assert dictionary.leaves is not None
    found = dictionary.values[dictionary.nearest(queries)[0]]
    true = [np.argsort(((keys - query) ** 2).sum(axis=1))[:50] for query in queries]
    assert np.mean([np.isin(t, f).mean() for t, f in zip(true, found, strict=True)]) > 0.95


def test_the_index_sees_new_keys_and_never_evicted_ones():
    keys = sheet(6_100)
    dictionary = dictionary_of(keys[:6_000], np.arange(6_000), dnd_size=6_000)
    leaves = dictionary.leaves
    dictionary.write(keys[6_000:], np.arange(6_000, 6_100))
    assert dictionary.leaves is leaves is not None
    assert dictionary.values[dictionary.nearest(keys[:100])[0]].min() >= 100
    assert_allclose(dictionary.lookup(keys[6_000:]).squared_distances.min(axis=1), 0)
    dictionary.rebuild()
    assert held(dictionary) == list(range(100, 6_100)) and dictionary.values.min() == 100


@pytest.mark.parametrize("count", [4_096, 4_097, 5_000])
def test_keys_that_fill_up_the_leaves_are_never_found_or_written(count):
    keys = sheet(count)
    dictionary = dictionary_of(keys, np.arange(count), dnd_learning_rate=1)
    assert dictionary.leaves.covered == len(dictionary.keys)
    found = dictionary.values[dictionary.nearest(keys[:200])[0]]
    assert all(len(set(row)) == 50 for row in found)
    dictionary.write(keys, -np.arange(count, dtype="f"))
    assert held(dictionary) == list(range(1 - count, 1))


def test_moved_keys_are_read_where_they_are_now_and_bring_on_a_rebuild():
    keys = sheet(5_000)
    dictionary = dictionary_of(keys, np.arange(5_000) % 2, dnd_gradient_rate=0.05)
    leaves, queries = dictionary.leaves, sheet(200, seed=2)
    for _ in range(60):
        descend(dictionary, dictionary.lookup(queries), np.full(200, 0.1, "f"))
    real = np.isfinite(dictionary.norms)
    keys, values = dictionary.keys[real], dictionary.values[real]
    expected = [brute_force_q(q, keys, values, 50) for q in queries[:10]]
    assert_allclose(dictionary.lookup(queries[:10]).q, expected, atol=0.02)
    dictionary.write(keys[:0], np.zeros(0))
    assert dictionary.leaves is not leaves


def test_an_equal_key_is_updated_and_any_other_appended():
    dictionary = dictionary_of([[3, 4], [3, 4], [4, 3]], [0, 10, 7])
    assert held(dictionary) == [1, 7]
    dictionary.write(np.array([[3, 4], [3, 4.001]], "f"), np.array([11, 5]))
    assert held(dictionary) == [2, 5, 7]


@pytest.mark.parametrize(("touch", "left"), [(True, [0, 2, 3]), (False, [1, 2, 3])])
def test_the_least_recently_used_key_is_evicted(touch, left):
    dictionary = dictionary_of([[0], [1], [2]], [0, 1, 2], dnd_size=3, neighbours=1)
    dictionary.lookup(np.array([[0.1]], "f"), touch=touch)
    dictionary.write(np.array([[3]], "f"), np.array([3]))
    assert held(dictionary) == left


def test_memory_stays_bounded_under_eviction():
    dictionary = Dictionary(Config(dnd_size=100))
    for i in range(200):
        dictionary.write(sheet(30, seed=i), np.zeros(30))
        assert len(dictionary) <= 100 and len(dictionary.keys) <= 220


@pytest.mark.parametrize("seed", range(5))
def test_gradients_match_finite_differences(seed):
    """Four queries read three of six keys each, so some neighbours are read more than once."""
    random = np.random.default_rng(seed)
    queries, keys, values = (random.normal(size=s).astype("f") for s in ((4, 3), (6, 3), 6))
    by_q = random.normal(size=4).astype("f")
    dictionary = dictionary_of(keys, values, neighbours=3, dnd_gradient_rate=1.0)
    by_query = descend(dictionary, dictionary.lookup(queries), by_q)
    found = (by_query, keys - dictionary.keys, values - dictionary.values)

    arrays = [array.astype(float) for array in (queries, keys, values)]

    def loss():
        return by_q @ [brute_force_q(query, *arrays[1:], 3) for query in arrays[0]]

    for array, gradient in zip(arrays, found, strict=True):
        assert abs(gradient).max() > 1e-3
        for place in np.ndindex(array.shape):
            before = loss()
            array[place] += 1e-7
            assert gradient[place] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


@pytest.mark.parametrize("search", ["exact", "bounded", "device"])
def test_neighbours_are_found_far_from_the_origin(search):
    keys, queries = (300 + sheet(count, seed) / 10 for count, seed in ((5_000, 0), (20, 1)))
    dictionary = dictionary_of(keys, np.arange(5_000), search=search, neighbours=5)
    found = dictionary.values[dictionary.nearest(queries)[0]]
    true = [np.argsort(((keys.astype(float) - query) ** 2).sum(axis=1))[:5] for query in queries]
    recall = np.mean([np.isin(t, f).mean() for t, f in zip(true, found, strict=True)])
    assert recall >= (0.95 if search == "bounded" else 1)


def test_the_device_follows_writes_evictions_and_gradient_steps():
    settings = dict(key_size=64, dnd_size=4_200, neighbours=7, dnd_gradient_rate=0.05)
    here, there = (Dictionary(Config(search=s, **settings)) for s in ("exact", "device"))
    for turn, count in enumerate([3, 4_000, 300, 20]):
        values, queries = np.random.default_rng(turn).normal(size=count), sheet(9, 99 + turn)
        for dictionary in (here, there):
            dictionary.write(sheet(count, turn), values)
            for _ in range(3):
                descend(dictionary, dictionary.lookup(queries, touch=True), np.ones(9, "f"))
        assert_allclose(there.lookup(queries).q, here.lookup(queries).q, atol=1e-4)
    assert_allclose(np.array(there.device.keys)[: len(there.keys)], there.keys)
