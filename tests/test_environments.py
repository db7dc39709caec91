import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nec2dqn_tf import Config, environments
from nec2dqn_tf.world import Episode


def played(world, seed, actions):
    episode = Episode(world, seed, 10**6)
    for action in actions:
        if not episode.over:
            episode.take(action)
    return episode


@pytest.mark.parametrize("env", ["ALE/Pong-v5", "PongNoFrameskip-v4", "ale_py:ALE/Pong-v5"])
def test_a_step_is_four_frames(env):
    world = environments.make(Config(env=env))
    world.begin(0)
    before = world.ale.getEpisodeFrameNumber()
    world.advance(0)
    assert world.ale.getEpisodeFrameNumber() - before == 4


def test_frames_equal_those_of_gymnasiums_wrapper():
    world = environments.make(Config())
    env = gym.make("ALE/Pong-v5", frameskip=1, repeat_action_probability=0)
    env = gym.wrappers.AtariPreprocessing(env, noop_max=0)
    world.begin(0)
    env.reset(seed=0)
    env.unwrapped.ale.restoreState(world.ale.cloneState())
    for action in np.random.default_rng(0).integers(6, size=150):
        outcome, (frame, reward, *_) = world.advance(action), env.step(action)
        assert_array_equal(outcome.frame, frame)
        assert outcome.score == reward


def test_thirty_consecutive_seeds_have_thirty_starts():
    world, starts = environments.make(Config()), []
    for seed in range(1234, 1264):
        world.begin(seed)
        starts.append(world.ale.getEpisodeFrameNumber())
    assert sorted(starts) == list(range(1, 31))


@pytest.mark.parametrize("env", ["ALE/Pong-v5", "ALE/Breakout-v5"])
def test_an_episode_depends_only_on_its_seed_and_actions(env):
    actions = np.random.default_rng(0).integers(4, size=100)
    world = environments.make(Config(env=env, sticky=0.25))
    first = played(world, 1, actions).frames
    assert not np.array_equal(first, played(world, 31, actions).frames)  # only the sticking differs
    assert_array_equal(first, played(world, 1, actions).frames)


@pytest.mark.parametrize(("life_ends_return", "terminals"), [(True, 5), (False, 1)])
def test_breakout_is_served_for_each_of_its_lives(life_ends_return, terminals):
    world = environments.make(Config(env="ALE/Breakout-v5", life_ends_return=life_ends_return))
    episode = played(world, 0, [0] * 1_000)
    assert episode.over and sum(episode.terminals) == terminals


@pytest.mark.parametrize(("clip", "greatest"), [(True, 1), (False, 10)])
def test_rewards_are_clipped_and_scores_never(clip, greatest):
    world = environments.make(Config(env="ALE/MsPacman-v5", clip_rewards=clip))
    episode = played(world, 0, [0] * 120)
    assert max(episode.rewards) == greatest
    assert episode.score == 10 * np.count_nonzero(episode.rewards)


def test_other_observations_are_flattened_or_shrunk():
    assert Episode(environments.make(Config(env="Blackjack-v1")), 0, 9).state.shape == (1, 45)
    state = Episode(environments.make(Config(env="Camera-v0")), 0, 9).state
    assert_array_equal(state, np.full((4, 84, 84), 200, np.uint8), strict=True)


def test_pongs_background_is_taken_away_unless_pixels_are_plain():
    world = environments.make(Config())
    task = environments.survey(world, Config())
    inputs = (played(world, 5, [0] * 50).state - task.mean) / task.scale
    assert np.mean(abs(inputs) < 0.05) > 0.8 and abs(inputs).max() > 2
    plain = environments.survey(world, Config(plain_pixels=True))
    assert (plain.mean == 0).all() and (plain.scale == 255).all()
