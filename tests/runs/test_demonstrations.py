"""Demonstrations: recorded by `play` or by Minari itself, learnt from, and refused."""

import json
import shutil
import signal
from pathlib import Path

import gymnasium as gym
import h5py
import minari
import numpy as np
import pytest
import small_tasks
from helpers import TABLE, contents, small
from numpy.testing import assert_allclose, assert_array_equal

import nec2dqn_tf
from nec2dqn_tf import envs
from nec2dqn_tf.envs.base import Episode
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory.demonstrations import Demonstrations
from nec2dqn_tf.runs import starting
from nec2dqn_tf.runs.datasets import Dataset, Recorder
from nec2dqn_tf.runs.play import play
from nec2dqn_tf.studies import plan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:minari")


@pytest.fixture(autouse=True)
def own_datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


def collected(env_id, policy, episodes=3, **options):
    """Record with Minari's own collector, and return the dataset's folder."""
    env = minari.DataCollector(gym.make(env_id, **options))
    for seed in range(episodes):
        env.reset(seed=seed)
        while not any(env.step(policy())[2:4]):
            pass
    return env.create_dataset("mine/shown-v0").storage.data_path.parent


def shown(dataset, agent=TABLE, **settings):
    settings = dict(teacher="demonstrations", demonstrations=dataset, pretraining=20) | settings
    return small(agent, **settings)


def read(config):
    return list(Dataset(config, envs.make(config)))


def test_pretraining_alone_gives_the_shown_actions_their_q_and_the_margin():
    collected("Chain-v0", lambda: 1)
    settings = dict(env="Chain-v0", gamma=0.5, learning_rate=3e-3, pretraining=400, n_step=5)
    config = shown("mine/shown-v0", "nstep-dqn", fresh_targets=False, **settings)
    training = starting.begin(config, envs.make(config))[1]
    assert len(list(training.pretraining())) == 400 and training.step == 0
    q = training.agent.q_values(np.eye(6, dtype="f")[:5, None])
    assert_allclose(q[:, 1], np.array(small_tasks.Chain.Q)[:, 1], atol=0.1)
    assert (q[:, 1] - q[:, 0] > 0.75).all()


def test_a_student_outgrows_a_poor_demonstrator_and_finds_the_known_q(tmp_path):
    dataset = collected("Chain-v0", lambda: 1)
    settings = dict(gamma=0.5, learning_rate=3e-3, replay_period=1, epsilon_final=1, steps=700)
    config = shown(dataset, "dqn", env="Chain-v0", target_period=25, out=tmp_path, **settings)
    agent = nec2dqn_tf.load(nec2dqn_tf.train(config))
    assert_allclose(agent.q_values(range(5)), small_tasks.Chain.Q, atol=0.1)


def test_a_quarter_of_each_minibatch_is_shown_with_weight_lambda_until_cs():
    config = shown(collected("Chain-v0", lambda: 1), env="Chain-v0", prioritised=True, steps=160)
    training, batches = starting.begin(config, envs.make(config))[1], {}
    student = training.agent.student
    learn = student.learn
    student.learn = lambda batch: learn(batches.setdefault(training.step, batch))
    list(training.steps())
    assert_allclose(batches[0].demonstrated, [1] * 32)
    assert_allclose(batches[60].demonstrated, [0] * 24 + [0.6] * 8)
    assert (batches[60].actions[24:] == 1).all() and not batches[152].demonstrated.any()
    assert training.demonstrations is None and training.state()["demonstrations"] is None


@pytest.mark.parametrize("stop_in", ["pretrain", "mixed_with"])
def test_a_run_resumes_exactly_without_its_dataset(stop_in, tmp_path, monkeypatch):
    dataset = collected("CartPole-v1", lambda: 1)
    whole = nec2dqn_tf.train(shown(dataset, out=tmp_path / "whole"))
    method, calls = getattr(Demonstrations, stop_in), []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 7:
            signal.raise_signal(signal.SIGTERM)
        return method(*arguments)

    monkeypatch.setattr(Demonstrations, stop_in, interrupted)
    config = shown(dataset, out=tmp_path / "parts")
    with pytest.raises(KeyboardInterrupt):
        nec2dqn_tf.train(config)
    assert len(calls) == 7
    shutil.rmtree(dataset)
    assert contents(nec2dqn_tf.resume(config.folder, trust=True)) == contents(whole)


@pytest.mark.parametrize("env", ["CartPole-v1", "Ending-v0", "Blackjack-v1"])
def test_play_records_what_minari_reads_and_a_run_learns_from(env, tmp_path, monkeypatch):
    run = nec2dqn_tf.train(small(TABLE, env=env, steps=60, out=tmp_path))
    monkeypatch.chdir(tmp_path)
    folder = Path("my data")
    scores = play(run, episodes=3, dataset=folder, trust=True)
    dataset = minari.MinariDataset(folder / "data")
    assert [episode.rewards.sum() for episode in dataset] == scores
    assert dataset.recover_environment().spec.id == env
    assert [sum(each.rewards) for each in read(shown(folder, env=env))] == scores
    with pytest.raises(UserError, match="never overwritten"):
        play(run, dataset=folder, trust=True)


def test_a_recorded_game_comes_back_with_its_frames_lives_and_clipped_rewards(tmp_path):
    config = shown(tmp_path / "game", env="ALE/MsPacman-v5")
    episode = Episode(envs.make(config), 0, 350)
    recorder, random = Recorder([episode], config), np.random.default_rng(0)
    while not episode.over:
        recorder.note()
        episode.take(random.integers(1, 3))
    recorder.write(tmp_path / "game")
    (again,) = read(config)
    assert any(episode.terminals[:-1]) and episode.score > sum(episode.rewards) > 0
    for column in ("frames", "actions", "rewards", "terminals"):
        assert_array_equal(getattr(again, column), getattr(episode, column))
    assert minari.MinariDataset(tmp_path / "game" / "data")[0].rewards.sum() == episode.score


def test_ales_own_screens_are_shrunk_and_another_game_is_refused():
    dataset = collected("ALE/Pong-v5", lambda: 0, episodes=1, max_episode_steps=5)
    assert np.shape(read(shown(dataset, env="ALE/Pong-v5"))[0].frames) == (6, 84, 84)
    with pytest.raises(UserError, match="ALE/Pong-v5, not ALE/Qbert-v5"):
        read(shown(dataset, env="ALE/Qbert-v5"))


def rewrite(name, change):
    def damage(data):
        with h5py.File(data / "main_data.hdf5", "a") as file:
            values = file["episode_1"].pop(name)[()]
            file["episode_1"][name] = change(values)

    return damage


def restate(**changes):
    def damage(data):
        metadata = json.loads((data / "metadata.json").read_text())
        (data / "metadata.json").write_text(json.dumps(metadata | changes))

    return damage


def cut(name):
    return lambda data: (data / name).write_bytes((data / name).read_bytes()[:200])


@pytest.mark.parametrize(
    ("damage", "settings", "message"),
    [
        (None, dict(env="Acrobot-v1"), "CartPole-v1, not Acrobot-v1"),
        (None, dict(env_kwargs={"sutton_barto_reward": True}), "not CartPole-v1 sutton_barto"),
        (restate(env_spec=None), dict(env="Acrobot-v1"), "its observations are Box"),
        (restate(observation_space=None), {}, "does not describe its spaces"),
        (restate(total_steps=5), {}, "number of steps"),
        (restate(total_steps=10**13), {}, "demonstrations' length"),
        (restate(total_episodes=0), {}, "no steps"),
        (cut("main_data.hdf5"), {}, "damaged.*truncated"),
        (cut("metadata.json"), {}, "damaged.*JSON"),
        (rewrite("actions", lambda x: x + 2), {}, "episode 1 has an action"),
        (rewrite("rewards", lambda x: x * np.nan), {}, "episode 1 .* not finite"),
        (rewrite("observations", lambda x: x[1:]), {}, "observations for"),
        (shutil.rmtree, {}, "neither a Minari dataset"),
    ],
)
def test_a_wrong_or_damaged_dataset_is_refused_with_the_cause(damage, settings, message, tmp_path):
    dataset = collected("CartPole-v1", lambda: 1)
    if damage:
        damage(dataset / "data")
    config = shown(dataset, out=tmp_path, **settings)
    with pytest.raises(UserError, match=message):
        nec2dqn_tf.train(config)
    assert not (config.folder / "config.json").exists()


def test_a_sweep_gives_the_dataset_to_its_teacher_alone_and_checks_it_first():
    vary, shared = dict(teacher=["none", "demonstrations"]), dict(agent="dqn", preset="control")
    shared["demonstrations"] = collected("CartPole-v1", lambda: 1)
    runs = plan.of(None, shared, {}, vary).needs
    assert [run.applies("demonstrations") for run in runs] == [False, True]
    with pytest.raises(UserError, match="another environment"):
        plan.of(None, shared | dict(env="Acrobot-v1"), {}, vary)


def test_the_teacher_and_its_dataset_go_together():
    with pytest.raises(UserError, match="needs a dataset"):
        nec2dqn_tf.Config(agent="dqn", teacher="demonstrations")
    with pytest.raises(UserError, match="without --teacher demonstrations"):
        nec2dqn_tf.Config(agent="dqn", demonstrations="somewhere")
