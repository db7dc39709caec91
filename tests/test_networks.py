import keras
import numpy as np
import pytest
from helpers import TRACES
from keras import ops
from numpy.testing import assert_allclose

from nec2dqn_tf import Config, backend, networks, variables
from nec2dqn_tf.agents import handover
from nec2dqn_tf.envs.task import Task
from nec2dqn_tf.memory.replay import Batch

RANDOM = np.random.default_rng(0)
PONG = Task(
    6, (4, 84, 84), 255 * RANDOM.random((84, 84), "f"), np.full((84, 84), 100, "f"), "uint8"
)


def test_the_networks_have_table_iiis_weights():
    convolutions = 8 * 8 * 4 * 32 + 4 * 4 * 32 * 64 + 3 * 3 * 64 * 64
    head = 3136 * 512 + 512 * 6
    assert networks.q_network(Config(), PONG, RANDOM).count_params() == convolutions + head + 678
    assert networks.key_network(Config(), PONG, RANDOM).count_params() == convolutions + 200_928
    unbiased = networks.key_network(Config(plain_pixels=False), PONG, RANDOM)
    assert unbiased.count_params() == convolutions + 3136 * 64


def test_the_folded_convolution_is_one_of_size_8_and_stride_4():
    torso = networks.torso(Config(channels=[3], kernels=[8], strides=[4]), PONG, RANDOM)
    state = RANDOM.integers(256, size=(4, 84, 84), dtype=np.uint8)
    folded = torso.get_weights()[0].reshape(2, 2, 4, 4, 4, 3)
    kernel = folded.transpose(2, 0, 3, 1, 4, 5).reshape(4, 8, 8, 3)
    windows = np.lib.stride_tricks.sliding_window_view((state - PONG.mean) / 100, (8, 8), (1, 2))
    expected = np.maximum(np.einsum("cyxij,cijf->yxf", windows[:, ::4, ::4], kernel), 0)
    assert_allclose(torso(state[None])[0], expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("sprites", [1, 400])
def test_sharing_equal_patches_changes_neither_features_nor_gradients(plain, sprites):
    random = np.random.default_rng(sprites)
    states = np.full((6, 4, 84, 84), 87, np.uint8)
    for _ in range(6 * sprites):
        state, frame, row, column = random.integers([6, 4, 82, 82])
        states[state, frame, row : row + 2, column : column + 3] = random.integers(256)
    task = PONG._replace(mean=0 * PONG.mean) if plain else PONG
    torso = networks.torso(Config(channels=[3, 4, 5]), task, random, bias=plain)

    def flat(model, x):
        def loss():
            features = model(x)
            return ops.sum(ops.sin(features)), features

        features, slopes = backend.gradients(loss, torso.trainable_variables)
        return ops.concatenate([ops.ravel(each) for each in (features, *slopes)])

    shared = backend.compiled(lambda x: flat(torso, x), xla=False)(states)
    assert_allclose(shared, flat(torso.layers[0].model, states), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.02)])
def test_a_quantile_head_that_skips_dead_features_is_its_dense_layer(precision, tolerance):
    config = Config(agent="iqn", dense_layers=[200], hidden_size=3, precision=precision)
    net = handover.build(config, Task(2, (1, 3), np.zeros(3, "f"), np.ones(3, "f"))).student.online
    psi = RANDOM.random((4, 200), "f") * (RANDOM.random(200) < 0.4)
    phi, (kernel, bias) = RANDOM.random((1, 5, 200), "f"), net.hidden.get_weights()
    found = backend.compiled(lambda *x: net.mixed(net.hidden, *x), xla=False)(psi, phi)
    assert_allclose(found, np.maximum(psi[:, None] * phi @ kernel + bias, 0), atol=tolerance)


def test_rmsprop_is_centred_with_epsilon_under_the_root():
    layer = networks.dense(1, RANDOM, bias=False)
    layer.build((1, 1))
    optimiser, before = networks.Optimiser(layer, Config(), 2.5e-4), layer.get_weights()[0].item()
    backend.compiled(lambda x: optimiser.descend(lambda: ops.sum(layer(x))))(
        np.full((1, 1), 2, "f")
    )
    step = 2.5e-4 * 2 / np.sqrt(0.05 * 4 - (0.05 * 2) ** 2 + 0.01)
    assert before - layer.get_weights()[0].item() == pytest.approx(step, rel=1e-3)


def test_the_rate_falls_linearly_to_a_tenth_and_stays_there():
    layer = networks.dense(1, RANDOM, bias=False)
    layer.build((1, 1))
    optimiser = networks.Optimiser(layer, Config(optimizer="adam", optimizer_epsilon=1e-9), 1.0, 3)
    update = backend.compiled(lambda x: optimiser.descend(lambda: ops.sum(layer(x))))
    weights = []
    for _ in range(6):
        weights.append(layer.get_weights()[0].item())
        update(np.ones((1, 1), "f"))
    # Under a constant gradient, Adam's step is its rate.
    assert_allclose(-np.diff(weights), [1.0, 0.7, 0.4, 0.1, 0.1], rtol=1e-3)


def test_necs_encoder_follows_the_finite_difference_gradient_of_the_summed_loss():
    """With so large an ε, RMSProp is plain gradient descent at rate 1."""
    config = Config(
        agent="nec",
        plain_pixels=False,
        dense_layers=[4],
        key_size=3,
        dnd_gradient_rate=0,
        optimizer_epsilon=1e8,
        nec_learning_rate=1e4,
    )
    nec = handover.build(config, Task(2, (1, 3), np.zeros(3, "f"), np.ones(3, "f"))).teacher
    random = np.random.default_rng(1)
    for dictionary in nec.dictionaries:
        dictionary.write(random.normal(size=(5, 3)).astype("f"), random.normal(size=5))
    states, returns = random.normal(size=(4, 1, 3)).astype("f"), np.array([0, 3, -1, 0.5], "f")
    actions, weights = np.array([0, 1, 1, 0], "i"), nec.encoder.get_weights()

    def loss(layer, place, nudge):
        nudged = [w.copy() for w in weights]
        nudged[layer][place] += nudge
        nec.encoder.set_weights(nudged)
        errors = abs(nec.q_values(states)[range(4), actions] - returns)
        return np.where(errors < 1, errors**2 / 2, errors - 0.5).sum()

    nec.learn(Batch(states, actions, returns, *[returns] * 2, states))
    steps = [a - b for a, b in zip(weights, nec.encoder.get_weights(), strict=True)]
    for layer, step in enumerate(steps):
        assert abs(step).max() > 0.01
        for place in np.ndindex(step.shape):
            slope = (loss(layer, place, 1e-3) - loss(layer, place, -1e-3)) / 2e-3
            assert step[place] == pytest.approx(slope, abs=2e-3)


def test_weights_are_saved_by_names_that_do_not_depend_on_other_models():
    config = Config(channels=[2], kernels=[8], strides=[8], hidden_size=2)
    for _ in range(2):
        model = networks.q_network(config, PONG, RANDOM)
        model.add(keras.layers.Dense(1, use_bias=False))
        assert " ".join(variables.state(model)) == (
            "conv1.kernel conv1.bias hidden.kernel hidden.bias top.kernel top.bias dense.kernel"
        )
        assert "top.bias.velocity" in variables.state(networks.Optimiser(model, config, 1.0))


def test_a_users_keras_settings_change_nothing():
    def after_an_update():
        config = Config(agent="double-dqn", channels=[2], kernels=[8], strides=[4], hidden_size=4)
        agent, states = handover.build(config, PONG), np.full((2, 4, 84, 84), 9, np.uint8)
        ones = np.ones(2, "f")
        agent.student.learn(Batch(states, ones.astype("i"), ones, ones, ones, states))
        return agent.q_values(states)

    usual = after_an_update()
    keras.config.set_image_data_format("channels_first")
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    try:
        np.testing.assert_array_equal(after_an_update(), usual, strict=True)
        assert (keras.config.floatx(), keras.config.image_data_format()[9]) == ("float64", "f")
    finally:
        keras.config.set_image_data_format("channels_last")
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")


def test_a_function_is_not_traced_again_for_a_shape_that_it_has_seen():
    traces = []
    function = backend.compiled(lambda x: traces.append(x.shape) or x + 1)
    assert [function(np.ones(n, "f")).sum() for n in (1, 2)] == [2, 4]
    assert [function(np.ones(n, "f")).sum() for n in (1, 2, 1)] == [2, 4, 2]
    assert len(traces) == 2 * TRACES


def test_a_loss_may_assign_variables_and_read_those_that_it_does_not_train():
    weight, calls = keras.Variable(3.0), keras.Variable(0.0)

    def loss():
        calls.assign_add(1.0)
        return calls * weight * weight, calls.value

    slope = backend.compiled(lambda x: x * backend.gradients(loss, [weight])[1][0])
    assert [slope(np.ones((), "f")) for _ in range(2)] == [6, 12]
    weight.assign(5.0)
    assert slope(np.ones((), "f")) == 30 and calls.numpy() == 3
