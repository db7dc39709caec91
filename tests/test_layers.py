import keras
import numpy as np
import pytest
from helpers import descend
from numpy.testing import assert_allclose

import nec2dqn_tf
from nec2dqn_tf import Config
from nec2dqn_tf.memory.dictionary import Dictionary

DND = nec2dqn_tf.layers.DND


def held(layer):
    return sorted(np.array(layer.values)[np.array(layer.last_used) > 0])


@pytest.mark.parametrize("count", [0, 2, 30])
def test_the_layer_gives_necs_q_and_takes_its_gradient_step(count):
    random = np.random.default_rng(count)
    keys, queries = (random.normal(size=(n, 3)).astype("f") for n in (count, 8))
    values, targets = (random.normal(size=n).astype("f") for n in (count, 8))
    dictionary = Dictionary(Config(key_size=3, neighbours=4, dnd_gradient_rate=0.1))
    model = keras.Sequential([keras.Input((3,)), layer := DND(40, neighbours=4)])
    dictionary.write(keys, values)
    layer.write(keys, values)
    lookup = dictionary.lookup(queries)
    assert_allclose(model(queries), lookup.q, atol=1e-5)

    descend(dictionary, lookup, 2 * (lookup.q - targets) / 8)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.train_on_batch(queries, targets)
    assert_allclose(layer.keys[:count], dictionary.keys, atol=1e-5)
    assert_allclose(layer.values[:count], dictionary.values, atol=1e-5)


def test_writing_updates_equal_keys_and_evicts_the_least_recently_used():
    layer = DND(3, neighbours=1, alpha=0.5)
    layer.write([[0], [1], [2], [1]], [0, 1, 2, 9])
    assert held(layer) == [0, 2, 5]
    layer(np.array([[0.1]], "f"), training=True)
    layer.write([[3]], [3])
    assert held(layer) == [0, 3, 5]
    with pytest.raises(ValueError, match=r"shape \(n, 1\)"):
        layer.write([[1, 2]], [0])


def test_it_trains_an_encoder_inside_a_users_model_and_is_saved(tmp_path):
    keras.utils.set_random_seed(0)
    x = np.random.default_rng(0).normal(size=(300, 6)).astype("f")
    y, encoder, layer = np.sign(x[:, 0]), keras.layers.Dense(4), DND(100, neighbours=10, delta=0.1)
    model = keras.Sequential([keras.Input((6,)), encoder, layer])
    layer.write(encoder(x[:100]), y[:100])
    before = np.mean(np.sign(model(x[200:])) == y[200:])
    model.compile(keras.optimizers.Adam(0.03), "mse")
    for _ in range(60):
        model.train_on_batch(x[100:200], y[100:200])
    model.save(tmp_path / "m.keras")
    after = np.mean(np.sign(keras.saving.load_model(tmp_path / "m.keras")(x[200:])) == y[200:])
    assert after >= 0.9 > before
