"""Whatever stops a run, it goes on to equal one that was left alone."""

import errno
import io
import os
import shutil
import signal
import subprocess
import time
import zipfile

import numpy as np
import pytest
from helpers import TABLE, command, contents, files, small, variables
from user_envs import Faulty

from nec2dqn_tf import UserError, load, resume, train
from nec2dqn_tf.cli import flags
from nec2dqn_tf.errors import EnvironmentFailed
from nec2dqn_tf.runs import signals


def faulty(out, **settings):
    return small(TABLE, **dict(env="user_envs:Faulty-v0", plain_pixels=True, out=out) | settings)


@pytest.fixture(scope="module")
def left_alone(tmp_path_factory):
    return contents(train(faulty(tmp_path_factory.mktemp("alone"))))


def reached(config):
    return load(config.folder, trust=True).step


@pytest.mark.parametrize(
    ("fault", "step", "message"),
    [
        ("raises 90", 89, r"raised ValueError: simulator lost \(user_envs.py, line \d+\)"),
        ("reset 84", 84, "raised ValueError: simulator lost"),
        ("observation 90", 89, "gave an observation that is NaN"),
        ("reward 90", 89, "gave a reward of inf"),
    ],
)
def test_an_environment_that_fails_is_blamed_and_costs_no_step(
    fault, step, message, left_alone, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(EnvironmentFailed, match=message):
        patch.setenv("FAULT", fault)
        train(config := faulty(tmp_path))
    assert reached(config) == step
    assert contents(train(config)) == left_alone


def test_an_environment_that_fails_in_a_resume_is_not_taken_for_damage(tmp_path, monkeypatch):
    before = files(train(faulty(tmp_path, steps=90)))
    monkeypatch.setenv("FAULT", "raises 3")
    with pytest.raises(EnvironmentFailed, match="simulator lost"):
        train(faulty(tmp_path))
    assert files(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("at", [5, 50])  # the evaluators are the first to take 5 steps after 100
def test_a_signal_saves(number, at, left_alone, tmp_path, monkeypatch):
    started = []

    def due(env):
        started.append(env)
        if env.lifetime == at and (at == 50 or env is not started[0]):
            signal.raise_signal(number)

    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stop:
        patch.setattr(Faulty, "due", due)
        train(config := faulty(tmp_path))
    signal.signal(signal.SIGHUP, before)
    assert (stop.value.signal_number, reached(config)) == (number, 50 if at == 50 else 100)
    assert contents(train(config)) == left_alone


def test_a_second_ctrl_c_ends_a_run_that_hangs(left_alone, tmp_path, monkeypatch):
    def hang(env):
        if env.lifetime == 90:
            signal.raise_signal(signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
            time.sleep(600)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Faulty, "due", hang)
        patch.setattr(signals, "GRACE_SECONDS", 0.05)
        train(config := faulty(tmp_path))
    assert reached(config) == 89
    assert contents(train(config)) == left_alone


def test_a_closed_pipe_saves(tmp_path):
    config = faulty(tmp_path, steps=10**9)
    words = command("train", *flags.spell(config))
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=variables()) as process:
        assert process.stderr.readline().startswith(b"Starting")  # and no library's greeting
        while b"evaluation score" not in process.stderr.readline():
            assert process.poll() is None
        process.stderr.close()
    assert process.returncode == 1 and reached(config) >= 200


def test_what_sigkill_leaves_behind_goes_on(left_alone, tmp_path):
    def copy_as_it_stands(event):
        if event.step == 228:
            shutil.copytree(tmp_path / "a", tmp_path / "b")

    train(faulty(tmp_path / "a", steps=130))
    train(faulty(tmp_path / "a"), copy_as_it_stands)
    config = faulty(tmp_path / "b")
    with (config.folder / "episodes.csv").open("a") as log:
        log.write("240,24")
    assert reached(config) == 130 and contents(train(config)) == left_alone


def test_a_full_disk_keeps_the_last_checkpoint(left_alone, tmp_path, monkeypatch):
    def full(file, **_):
        file.write(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    folder = train(faulty(tmp_path, steps=120))
    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(np, "savez", full)
        train(faulty(tmp_path))
    assert not list(folder.glob("*.partial"))
    assert contents(train(faulty(tmp_path))) == left_alone


def test_exploding_weights_are_never_saved(tmp_path):
    config = small("dqn", out=tmp_path, learning_rate=1e30, checkpoint_minutes=1e-9, steps=80)
    with pytest.raises(UserError, match="diverged"):
        train(config)
    assert all(np.isfinite(w).all() for w in load(config.folder).agent.student.online.get_weights())


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"training/replay/slots/0.npy") + 900] ^= 1
    path.write_bytes(data)


def claim_a_terabyte(path):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b"(2, 2), }" + b" " * 12, b"(2, 2000000000000), }")
            )


@pytest.mark.parametrize(
    "damage", [flip_a_byte, claim_a_terabyte, lambda path: os.truncate(path, 1_000), os.remove]
)
def test_a_damaged_checkpoint_falls_back_on_the_one_before(damage, left_alone, tmp_path):
    for steps in (70, 130):
        folder = train(faulty(tmp_path, steps=steps))
    damage(folder / "checkpoint.npz")
    assert contents(train(faulty(tmp_path))) == left_alone
    assert (folder / "checkpoint.damaged.npz").exists() == (damage is not os.remove)


@pytest.mark.parametrize("form", [lambda x: x, lambda x: b"\xef\xbb\xbf" + x.rstrip()])
def test_logs_with_crlf_endings_resume(form, left_alone, tmp_path):
    for log in train(faulty(tmp_path, steps=130)).glob("*.csv"):
        log.write_bytes(form(log.read_bytes().replace(b"\n", b"\r\n")))
    assert contents(train(faulty(tmp_path))) == left_alone


@pytest.mark.parametrize(
    ("names", "damage", "message"),
    [
        ("checkpoint*", lambda path: os.truncate(path, 0), "is damaged"),
        ("checkpoint*", claim_a_terabyte, "claims 32,000,000,000,000 bytes"),
        ("checkpoint*", os.remove, "no checkpoint to resume"),
        ("config.json", lambda path: path.write_text("{"), "is damaged"),
        ("config.json", lambda path: path.write_text('{"format": 3}'), "upgrade"),
        ("episodes.csv", lambda path: os.truncate(path, 200), "cut short"),
        (
            "episodes.csv",
            lambda path: path.write_text(path.read_text().replace(",", ";")),
            "changed",
        ),
    ],
)
def test_a_folder_that_cannot_go_on_is_refused_and_left_alone(names, damage, message, tmp_path):
    for path in train(faulty(tmp_path, steps=39)).glob(names):
        damage(path)
    before = files(tmp_path)
    with pytest.raises(UserError, match=message):
        train(faulty(tmp_path))
    assert files(tmp_path) == before


@pytest.mark.parametrize("opener", [load, resume])
def test_a_folder_whose_settings_claim_absurd_sizes_is_refused(opener, tmp_path):
    path = train(faulty(tmp_path, steps=1)) / "config.json"
    text = path.read_text()
    path.write_text(text.replace('"hidden_size": 32', '"hidden_size": 1000000000'))
    with pytest.raises(UserError, match="--hidden-size must be"):
        opener(path.parent, trust=True)
    path.write_text(text.replace("    128\n", "65536, " * 20 + "65536"))
    with pytest.raises(UserError, match="lower the networks' widths"):
        opener(path.parent, trust=True)
