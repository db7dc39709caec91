import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nec2dqn_tf import Config, UserError, envs
from nec2dqn_tf.envs.atari import shrink
from nec2dqn_tf.envs.base import Episode
from nec2dqn_tf.envs.task import survey


def played(game, seed, actions):
    episode = Episode(game, seed, 10**6)
    for action in actions:
        if not episode.over:
            episode.take(action)
    return episode


@pytest.mark.parametrize(
    "env", ["ALE/Pong-v5", "PongNoFrameskip-v4", "Pong-v4", "ale_py:ALE/Pong-v5"]
)
def test_a_step_is_four_frames(env):
    game = envs.make(Config(env=env))
    game.reset(0)
    before = game.ale.getEpisodeFrameNumber()
    game.step(0)
    assert game.ale.getEpisodeFrameNumber() - before == 4


def test_frames_equal_those_of_gymnasiums_wrapper():
    game = envs.make(Config())
    env = gym.make("ALE/Pong-v5", frameskip=1, repeat_action_probability=0)
    env = gym.wrappers.AtariPreprocessing(env, noop_max=0)
    game.reset(0)
    env.reset(seed=0)
    env.unwrapped.ale.restoreState(game.ale.cloneState())
    for action in np.random.default_rng(0).integers(6, size=150):
        outcome, (frame, reward, *_) = game.step(action), env.step(action)
        assert_array_equal(outcome.frame, frame)
        assert outcome.score == reward


def test_thirty_consecutive_seeds_have_thirty_starts():
    game, starts = envs.make(Config()), []
    for seed in range(1234, 1264):
        game.reset(seed)
        starts.append(game.ale.getEpisodeFrameNumber())
    assert sorted(starts) == list(range(1, 31))


@pytest.mark.parametrize("env", ["ALE/Pong-v5", "ALE/Breakout-v5"])
def test_an_episode_depends_only_on_its_seed_and_actions(env):
    actions = np.random.default_rng(0).integers(4, size=100)
    game = envs.make(Config(env=env, sticky=0.25))
    first = played(game, 1, actions).frames
    assert not np.array_equal(first, played(game, 31, actions).frames)  # only the sticking differs
    assert_array_equal(first, played(game, 1, actions).frames)


@pytest.mark.parametrize(("life_ends_return", "terminals"), [(True, 5), (False, 1)])
def test_breakout_is_served_for_each_of_its_lives(life_ends_return, terminals):
    game = envs.make(Config(env="ALE/Breakout-v5", life_ends_return=life_ends_return))
    episode = played(game, 0, [0] * 1_000)
    assert episode.over and sum(episode.terminals) == terminals


@pytest.mark.parametrize(("clip", "greatest"), [(True, 1), (False, 10)])
def test_rewards_are_clipped_and_scores_never(clip, greatest):
    game = envs.make(Config(env="ALE/MsPacman-v5", clip_rewards=clip))
    episode = played(game, 0, [0] * 120)
    assert max(episode.rewards) == greatest
    assert episode.score == 10 * np.count_nonzero(episode.rewards)


def test_pongs_background_is_taken_away_unless_pixels_are_plain():
    game = envs.make(Config())
    task = survey(game, Config(plain_pixels=False))
    inputs = (played(game, 5, [0] * 50).state - task.mean) / task.scale
    assert np.mean(abs(inputs) < 0.05) > 0.8 and abs(inputs).max() > 2
    plain = survey(game, Config())
    assert (plain.mean == 0).all() and (plain.scale == 255).all()


@pytest.mark.parametrize("name", ["ChopperCommand", "Riverraid"])
@pytest.mark.parametrize("seed", [0, 17])
def test_games_that_ignore_an_early_fire_start_after_every_life(name, seed):
    """A player who does nothing is soon shot down, but only once the game is under way."""
    assert played(envs.make(Config(env=f"ALE/{name}-v5")), seed, [0] * 2_500).over


def test_the_frame_after_a_lost_life_is_the_current_one():
    game = envs.make(Config(env="ALE/Breakout-v5"))
    game.reset(0)
    while not (outcome := game.step(0)).terminal:
        pass
    now = shrink(game.ale.getScreenGrayscale())
    assert (outcome.frame >= now).all() and (now[45:70, 6:78] > 0).any()  # the new ball is in it


@pytest.mark.parametrize("name", ["WrappedPong", "SubclassPong"])
def test_a_users_own_atari_id_is_used_as_registered(name):
    game = envs.make(Config(env=f"user_envs:{name}-v0"))
    assert played(game, 0, [0, 0]).score == 14 and game.frames_per_step == 4


def test_ram_and_stacked_pong_keep_their_own_observations():
    ram = envs.make(Config(env="RamPong-v0"))
    assert (ram.actions, ram.observations.state_shape) == (18, (1, 128))
    stacked, env = envs.make(Config(env="StackedPong-v0")), gym.make("StackedPong-v0")
    assert (stacked.observations.frame_shape, stacked.frames_per_step) == ((84, 84), 4)
    episode = Episode(stacked, 3, 99)
    assert_array_equal(episode.state, env.reset(seed=3)[0], strict=True)
    for action in [2] * 20:
        episode.take(action)
        assert_array_equal(episode.state, env.step(action)[0])


def test_a_stock_game_takes_only_the_arguments_that_it_honours():
    assert envs.make(Config(env_kwargs={"full_action_space": True, "difficulty": 1})).actions == 18
    with pytest.raises(UserError, match="not frameskip"):
        envs.make(Config(env_kwargs={"frameskip": 2}))
    with pytest.raises(UserError, match=r"mode of ALE/Pong-v5 must be one of \[0, 1\]"):
        envs.make(Config(env_kwargs={"mode": 9}))
