import subprocess
import sys

import gymnasium as gym
import pytest
from helpers import TABLE, small
from user_envs import Noise

from nec2dqn_tf import Config, UserError, cli, envs, train
from nec2dqn_tf.cli import flags


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Mission-v0", r"has 'task', .* FilterObservation|FilterObservation\(env, \['view'\]\)"),
        ("Pendulum-v1", "does not have discrete actions.*DiscretizeAction"),
        ("ArrayReward-v0", "a reward must be one number.*TransformReward"),
        ("BareReset-v0", r"reset must return \(observation, info\)"),
        ("FourResults-v0", "step must return"),
        ("WrongShape-v0", r"its shape is \(3,\), not \(2,\)"),
        ("OneAtATime-v0", "the licence allows one copy.*--eval-episodes 0"),
        ("Nowhere-v0", "cannot make the environment 'Nowhere-v0'"),
        ("nowhere:Game-v0", "No module named 'nowhere'"),
        ("os:getcwd", "must return a gymnasium.Env, not str"),
        ("user_envs:nothing", "cannot import the environment"),
    ],
)
def test_an_environment_that_we_cannot_use_is_named_with_what_helps(env, message, tmp_path):
    with pytest.raises(UserError, match=message):
        train(small(TABLE, env=env, out=tmp_path))


def test_an_environment_that_allows_one_copy_trains_without_evaluations(tmp_path):
    folder = train(small(TABLE, env="OneAtATime-v0", eval_episodes=0, out=tmp_path, steps=24))
    assert (folder / "episodes.csv").read_text().count("\n") == 3


def test_constructor_arguments_come_from_the_command_line():
    words = "train --env FrozenLake-v1 --env-kwargs map_name=8x8 is_slippery=false".split()
    lake = envs.make(Config(**flags.given(cli.parse(words))))
    assert lake.observations.state_shape == (1, 64)
    assert len(lake.env.unwrapped.P[0][1]) == 1  # an action has one outcome


@pytest.mark.parametrize("env", [Noise, "user_envs:Noise", "user_envs:Noise-v0"])
def test_a_function_or_an_id_gets_the_arguments(env):
    assert envs.make(Config(env=env, env_kwargs={"length": 3})).env.unwrapped.length == 3


def test_our_tasks_are_in_a_namespace():
    assert "Corridor-v0" not in gym.registry and "nec2dqn/Corridor-v0" in gym.registry


def test_the_bandit_pays_each_action_its_rank_and_ends():
    bandit = gym.make("nec2dqn/Bandit-v0", actions=5)
    for action, payout in enumerate([0, 0.25, 0.5, 0.75, 1]):
        bandit.reset()
        assert bandit.step(action)[1:3] == (payout, True)


def test_a_run_folder_can_be_checked_without_keras():
    modules = "runs.folder, nec2dqn_tf.runs.resources, nec2dqn_tf.studies.sweep"
    code = f"import sys, nec2dqn_tf.{modules}; sys.exit('keras' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
