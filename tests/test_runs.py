import errno
import json
import os
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import small_tasks
from helpers import command, contents, files, small

from nec2dqn_tf import Config, UserError, cli, environments, flags, load, train
from nec2dqn_tf.folder import Folder
from nec2dqn_tf.run import Run


def test_a_run_folder_holds_what_the_docs_say(tmp_path):
    folder = train(small(out=tmp_path))
    record = json.loads((folder / "config.json").read_text())
    assert (record["format"], record["replay_size"], record["device"]) == (1, 200, "CPU")
    episodes = pd.read_csv(folder / "episodes.csv")
    assert episodes.step.tolist() == episodes.score.cumsum().tolist()  # CartPole pays 1 a step
    assert episodes["lambda"].tolist() == pytest.approx(
        (1 - (episodes.step - 1) / 150).clip(0).tolist(), abs=1e-4
    )
    assert pd.read_csv(folder / "evaluations.csv").step.tolist() == [100, 100, 200, 200, 300, 300]


def test_an_extended_run_equals_a_long_one(tmp_path):
    for steps in (100, 137, 300, 200):
        extended = train(small(out=tmp_path / "a", steps=steps))
    assert contents(extended) == contents(train(small(out=tmp_path / "b")))
    assert json.loads((extended / "config.json").read_text())["steps"] == 300


def test_testing_changes_nothing(tmp_path):
    often, never = (train(small("nec", out=tmp_path, eval_every=n)) for n in (20, 1_000))
    (often_log, _), often_state = contents(often)
    (never_log, _), never_state = contents(never)
    assert (often_log, often_state) == (never_log, never_state)


def test_a_test_that_would_never_end_is_cut_off(tmp_path):
    folder = train(small("dqn", out=tmp_path, env="Endless-v0", max_episode_steps=30, steps=100))
    assert pd.read_csv(folder / "evaluations.csv").score.between(0, 30).tolist() == [True, True]


def test_a_signal_during_a_test_leaves_that_test_for_the_resume(tmp_path, monkeypatch):
    whole = train(small("dqn", out=tmp_path / "whole"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "nec2dqn_tf.evaluation.Episode",
            lambda *x: signal.raise_signal(signal.SIGINT) or environments.Episode(*x),
        )
        train(small("dqn", out=tmp_path / "stopped"))
    assert contents(train(small("dqn", out=tmp_path / "stopped"))) == contents(whole)


def test_pong_survives_sigterm_and_sigkill_before_and_after_cs(tmp_path):
    def words(out, minutes):
        config = Config(
            preset="quick",
            out=tmp_path / out,
            steps=3_000,
            change_step=1_500,
            replay_size=1_000,
            learning_starts=0,
            replay_period=16,
            max_episode_steps=70,
            eval_every=700,
            eval_episodes=2,
            sticky=0.25,
            checkpoint_minutes=minutes,
            name="pong",
        )
        return command("train", *flags.spell(config))

    subprocess.run(words("whole", 10), check=True)
    folder = tmp_path / "stopped/pong/seed-0"
    log = folder / "episodes.csv"
    stops = [(4, signal.SIGTERM), (12, signal.SIGKILL), (25, signal.SIGTERM), (33, signal.SIGKILL)]
    for episodes, stop in stops:
        with subprocess.Popen(words("stopped", 0.015)) as process:
            while not (log.exists() and log.read_text().count("\n") > episodes):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(stop)
        assert process.returncode == (143 if stop == signal.SIGTERM else -9)
    subprocess.run(words("stopped", 10), check=True)
    assert contents(folder) == contents(tmp_path / "whole/pong/seed-0")
    assert load(folder).q_values(np.zeros((84, 84, 4), np.uint8)).shape == (6,)


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    def full(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    folder = train(small("dqn", out=tmp_path / "a", steps=120))
    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(np, "savez", full)
        train(small("dqn", out=tmp_path / "a"))
    assert load(folder).step == 120 and not list(folder.glob("*.partial"))
    train(small("dqn", out=tmp_path / "a"))
    assert contents(folder) == contents(train(small("dqn", out=tmp_path / "b")))


def test_divergence_stops_the_run_and_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    settings = dict(out=tmp_path, env="Poisoned-v0", max_episode_steps=10)
    folder = train(small(steps=60, **settings))
    monkeypatch.setattr(small_tasks.Poisoned, "poisoned", True)
    with pytest.raises(UserError, match="diverged"):
        train(small(**settings))
    assert load(folder).step == 60


def test_exploding_weights_are_never_saved(tmp_path):
    config = small("dqn", out=tmp_path, learning_rate=1e30, checkpoint_minutes=1e-9, steps=80)
    with pytest.raises(UserError, match="diverged"):
        train(config)
    assert all(np.isfinite(w).all() for w in load(config.folder).agent.online.get_weights())


def test_an_environment_that_cannot_repeat_itself_still_resumes(tmp_path, capsys):
    for steps in (55, 120):
        folder = train(
            small(out=tmp_path, env="Unrepeatable-v0", max_episode_steps=20, steps=steps)
        )
    assert "did not repeat" in capsys.readouterr().err
    assert pd.read_csv(folder / "episodes.csv").step.tolist() == [20, 40, 75, 95, 115]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"training/agent/online/0.npy") + 300] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("checkpoint.npz", lambda path: os.truncate(path, 1_000), "is damaged"),
        ("checkpoint.npz", lambda path: os.truncate(path, 0), "is damaged"),
        ("checkpoint.npz", flip_a_byte, "is damaged"),
        ("checkpoint.npz", os.remove, "no checkpoint to resume"),
        ("config.json", lambda path: path.write_text("{"), "is damaged"),
        ("config.json", lambda path: path.write_text('{"format": 2}'), "upgrade"),
        ("episodes.csv", lambda path: os.truncate(path, 20), "cut short"),
    ],
)
def test_a_damaged_folder_is_refused_and_left_alone(name, damage, message, tmp_path):
    damage(train(small("dqn", out=tmp_path, steps=39)) / name)
    before = files(tmp_path)
    with pytest.raises(UserError, match=message):
        train(small("dqn", out=tmp_path))
    assert files(tmp_path) == before


def test_changed_settings_and_a_second_process_are_refused(tmp_path):
    config = small("dqn", out=tmp_path, name="x", steps=30)
    train(config)
    with pytest.raises(UserError, match="--gamma was 0.99, not 0.5"):
        train(small("dqn", out=tmp_path, name="x", gamma=0.5))
    with Folder(config).claimed(), pytest.raises(UserError, match="another process"):
        train(config)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--env Nowhere-v0", "cannot make the environment 'Nowhere-v0'"),
        ("--env nowhere:Game-v0", "nowhere"),
        ("--env Pendulum-v1", "does not have discrete actions"),
        ("--env CartPole-v1 --sticky 0.25", "--sticky applies only to Atari"),
        ("--replay-size 3000000000", "lower --replay-size"),
        ("--preset control --out file/below", "cannot write to"),
    ],
)
def test_bad_input_is_one_line_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "__init__", None)
    (tmp_path / "file").touch()
    assert cli.main(["train", *words.split()]) == 1
    assert message in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["file"]


def test_a_loaded_agent_answers_without_reading_the_replay(tmp_path, monkeypatch):
    folder = train(small("nec2ndqfn", out=tmp_path, steps=100))
    read, get = [], np.lib.npyio.NpzFile.__getitem__
    monkeypatch.setattr(
        np.lib.npyio.NpzFile, "__getitem__", lambda z, k: read.append(k) or get(z, k)
    )
    agent = load(folder)
    assert read and not any("replay" in name for name in read)
    assert agent.agent.share == pytest.approx(1 / 3) and len(agent.agent.teacher.dictionaries[0])
    assert agent.q_values([0, 0, 0, 0]).shape == (2,)
    assert agent.quantiles([0, 0, 0, 0], [0.1, 0.5, 0.9]).shape == (2, 3)
    with pytest.raises(UserError, match=r"shape \(4,\)"):
        agent.q_values([0, 0])
    with pytest.raises(UserError, match="between 0 and 1"):
        agent.quantiles([0, 0, 0, 0], [50])


def test_opening_a_run_imports_nothing_that_it_names(tmp_path):
    (tmp_path / "config.json").write_text('{"format": 1, "agent": "their_module:Agent"}')
    with pytest.raises(UserError, match="--trust"):
        load(tmp_path)


def test_tensorboard_shows_the_logs(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder = train(small("dqn", out=tmp_path, tensorboard=True))
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("evaluations/score")
    means = pd.read_csv(folder / "evaluations.csv").groupby("step").score.mean()
    assert {event.step: event.value for event in events} == means.to_dict()
