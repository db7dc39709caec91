"""The keys for screens, on a made-up game and in a run."""

import keras
import numpy as np
import pytest
from helpers import contents, small
from numpy.testing import assert_allclose
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter
from small_tasks import Spot

import nec2dqn_tf
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.layers import Blobs


def screen(row, column, size=2, count=0):
    """A ball on a chequered ground, under a counter."""
    frame = (60 + 20 * (np.indices((84, 84)).sum(axis=0) % 2)).astype(np.uint8)
    frame[2:8, 10 + 4 * count : 14 + 4 * count] = 200
    frame[row - size // 2 : row + size // 2, column - size // 2 : column + size // 2] = 255
    return frame


@pytest.fixture(scope="module")
def layer():
    places = np.random.default_rng(0).integers([25, 5], [80, 80], (600, 2))
    (blobs := Blobs(18)).build((None, 4, 84, 84))
    blobs.adapt(np.array([screen(*place, count=t // 100) for t, place in enumerate(places)]))
    return blobs


def key(layer, newest, before=None):
    return np.array(
        layer(np.array([[0 * newest] * 2 + [newest if before is None else before, newest]]))
    )[0]


def test_a_key_is_the_cosine_transform_of_the_equalised_objects_and_its_change(layer):
    def spectrum(row, column):
        ball = abs(screen(row, column) - 1.0 * screen(0, 0)) / ((255 - 60) / 2)
        ball /= 2 * np.pi * 36 * gaussian_filter(ball, 6, mode="constant") + 0.3
        rows, columns = np.array([[0, 0, 1, 1, 0, 2, 1, 2, 2], [0, 1, 0, 1, 2, 0, 2, 1, 2]])
        return dctn(ball, norm="ortho")[rows, columns] * 20 / (1 + np.hypot(rows, columns))

    now, before = spectrum(40, 30), spectrum(44, 36)
    expected = np.concatenate([now, 3 * (now - before)])
    assert_allclose(key(layer, screen(40, 30), screen(44, 36)), expected, atol=1e-3)


def test_distance_grows_with_the_gap_and_ignores_the_counter_and_nearly_the_size(layer):
    def distance(frame):
        return np.linalg.norm(key(layer, frame) - key(layer, screen(50, 30)))

    by_gap = [distance(screen(50, 30 + gap)) for gap in (3, 10, 30)]
    assert 2 * by_gap[0] < by_gap[1] < by_gap[2] / 2
    assert distance(screen(50, 30, count=4)) == 0
    assert distance(screen(50, 30, size=4)) < by_gap[1]


def test_a_screen_on_which_nothing_moved_is_watched_whole():
    (blobs := Blobs(8)).build((None, 4, 84, 84))
    blobs.adapt(np.array([screen(0, 0)] * 3))
    assert abs(key(blobs, screen(40, 40))).max() > 0.1


def test_a_run_learns_with_them_resumes_and_exports(tmp_path):
    settings = dict(env="Spot-v0", keys="blobs", steps=120, epsilon_final=1, key_size=12)
    whole = nec2dqn_tf.train(small("nec", out=tmp_path / "whole", **settings))
    parts = nec2dqn_tf.train(small("nec", out=tmp_path / "parts", **settings | dict(steps=70)))
    assert contents(nec2dqn_tf.resume(parts, steps=120)) == contents(whole)

    agent = nec2dqn_tf.load(whole)
    states = agent.observations.states([[Spot.picture(side, 11)] * 4 for side in (0, 1)])[0]
    assert_allclose(agent.q_values(states), np.eye(2), atol=0.1)
    agent.model.save(tmp_path / "agent.keras")
    again = keras.saving.load_model(tmp_path / "agent.keras")
    assert_allclose(again(states), agent.q_values(states), atol=1e-4)


def test_they_are_refused_on_vectors(tmp_path):
    with pytest.raises(UserError, match="--keys applies only to screens"):
        nec2dqn_tf.train(small(keys="blobs", out=tmp_path))
