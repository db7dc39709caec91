import json

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten
from numpy.testing import assert_array_equal
from user_envs import Noise

from nec2dqn_tf import Config, UserError, envs
from nec2dqn_tf.envs import spaces
from nec2dqn_tf.envs.base import Episode
from nec2dqn_tf.envs.fitting import fitted
from nec2dqn_tf.envs.observations import Observations

SPACES = [
    (Box(0, 255, (40, 60, 3), np.uint8), (4, 84, 84), "uint8"),
    (Box(0, 255, (3, 64, 64), np.uint8), (4, 84, 84), "uint8"),
    (Box(0, 255, (84, 84, 4), np.uint8), (4, 84, 84), "uint8"),
    (Box(0, 255, (4, 84, 84), np.uint8), (4, 84, 84), "uint8"),
    (Box(0, 255, (2, 50, 50, 3), np.uint8), (2, 84, 84), "uint8"),
    (Box(0, 1, (64, 64, 3), np.float32), (4, 84, 84), "uint8"),
    (Box(-5, 5, (64, 64), np.float32), (4, 84, 84), "float32"),
    (Box(0, 1, (10, 10, 4), bool), (4, 10, 10), "uint8"),
    (Box(0, 1, (10, 10, 10), bool), (10, 10, 10), "uint8"),
    (Box(0, 1, (12, 5, 5), np.float32), (12, 5, 5), "float32"),
    (Box(-1, 1, (6, 7), np.int64), (1, 6, 7), "float32"),
    (Dict(image=Box(0, 255, (7, 7, 3), np.uint8)), (3, 7, 7), "uint8"),
    (Box(0, 1, (5, 5), np.float32), (1, 25), "float32"),
    (Box(-np.inf, np.inf, (3,), np.float64), (1, 3), "float32"),
    (Discrete(4, start=2), (1, 4), "float32"),
    (MultiDiscrete([2, 3]), (1, 5), "float32"),
    (MultiBinary(3), (1, 3), "float32"),
    (Tuple([Discrete(3), Discrete(2)]), (1, 5), "float32"),
    (Dict(b=Discrete(2), a=Box(0, 1, (2,))), (1, 4), "float32"),
]


@pytest.mark.parametrize(("space", "shape", "dtype"), SPACES, ids=str)
def test_a_saved_agent_reads_observations_as_training_did(space, shape, dtype):
    environment = envs.make(Config(env=lambda: Noise(space)))
    state = Episode(environment, 7, 9).state
    assert (state.shape, state.dtype) == (shape, dtype)

    seen, _ = spaces.read_interface(json.loads(json.dumps(spaces.describe_interface(environment))))
    raw = Noise(space).reset(seed=7)[0]
    given = [raw] * seen.history if seen.history > 1 else raw
    assert_array_equal(seen.states(given)[0], [state])
    states, batch = seen.states([given] * 5)
    assert batch and np.array_equal(states, [state] * 5)
    if not seen.picture:
        assert_array_equal(state[0], flatten(space, raw).astype("f"))


def test_channels_first_or_last_and_floats_give_the_same_frame():
    picture = np.random.default_rng(0).integers(256, size=(64, 48, 3), dtype=np.uint8)
    forms = [(picture, 255), (picture.transpose(2, 0, 1), 255), (picture.astype("f") / 255, 1)]
    frames = [Observations(Box(0, high, x.shape, x.dtype)).frame(x) for x, high in forms]
    assert_array_equal(frames, [frames[0]] * 3)
    grey = picture @ [0.299, 0.587, 0.114]
    assert frames[0].mean() == pytest.approx(grey.mean(), abs=0.5)


def test_a_grid_keeps_its_cells():
    grid = np.zeros((10, 8, 4), bool)
    grid[9, 2, 3] = True
    frame = Observations(Box(0, 1, grid.shape, bool)).frame(grid)
    assert np.argwhere(frame).tolist() == [[3, 9, 2]]


def test_an_atari_state_may_have_its_frames_first_or_last():
    seen = envs.Atari.observations
    state = np.random.default_rng(0).integers(256, size=(4, 84, 84), dtype=np.uint8)
    assert_array_equal(seen.states(state.transpose(1, 2, 0))[0], [state])
    with pytest.raises(UserError, match="FrameStackObservation"):
        seen.states(state[0])
    with pytest.raises(UserError, match="uint8"):
        seen.states(state / 255)


@pytest.mark.parametrize(("side", "layers"), [(3, 1), (10, 1), (19, 2), (31, 3)])
def test_a_grid_gets_convolutions_that_fit_and_keeps_its_folder(side, layers):
    config = Config(env=lambda: Noise(Box(0, 1, (side, side, 2), bool)))
    ready = fitted(config, envs.make(config))
    assert ready.kernels == (3,) * layers and ready.folder == config.folder


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(preset="control", channels=[32, 64, 64]), "--channels applies only to pictures"),
        (dict(preset="control", kernels=[3]), "--kernels applies only to pictures"),
        (dict(preset="control", strides=[1]), "--strides applies only to pictures"),
        (dict(preset="control", sticky=0.25), "--sticky applies only to Atari"),
        (dict(preset="control", flatten=True), "--flatten applies only"),
        (dict(dense_layers=[64]), "--dense-layers applies only to vectors"),
        (dict(env="StackedPong-v0", clip_rewards=False), "--clip-rewards applies only"),
        (dict(env="BoolGrid-v0", flatten=True, channels=[4]), "--channels applies only"),
        (dict(env="BoolGrid-v0", kernels=[8, 4, 3]), "leave nothing of a picture of 10×10"),
        (dict(channels=[8]), "equally long"),
    ],
)
def test_a_setting_that_the_environment_cannot_honour_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        fitted(config := Config(**settings), envs.make(config))


def test_a_copy_of_all_the_settings_is_no_request_for_each():
    config = Config(**Config(preset="control").settings())
    assert fitted(config, envs.make(config)) == config
