"""JAX against TensorFlow. Keras takes one backend per process, so these start their own."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, contents, run_command, small, under

from nec2dqn_tf import cli, flags


def test_both_backends_make_the_same_updates(tmp_path):
    words = [sys.executable, ROOT / "scripts/compare_backends.py", tmp_path / "figures.json"]
    words += ["--preset", "quick", "--agents", "nec2dqn", "double-dqn", "ndqfn-dpe"]
    subprocess.run(words, env=under("tensorflow"), check=True)
    table = subprocess.check_output([*words, "--check"], env=under("jax"), text=True)
    errors = [float(cell) for row in table.splitlines()[3:] for cell in row.split("|")[2:-1]]
    assert len(errors) == 9 and max(errors) < 1e-3


def test_a_run_moves_between_backends_whole(tmp_path):
    def train_with(backend, steps):
        config = small(
            "nec2ndqfn", out=tmp_path, steps=steps, change_step=1_000, max_episode_steps=5
        )
        done = run_command("train", *flags.spell(config), env=under(backend))
        assert done.returncode == 0, done.stderr
        assert backend in json.loads((config.folder / "config.json").read_text())["versions"]
        return contents(config.folder)

    (first_log, _), _ = train_with("tensorflow", 100)
    train_with("jax", 150)
    (log, _), state = train_with("tensorflow", 200)
    assert log.startswith(first_log) and state["step"] == 200
    updates = len(range(40, 200, 4))
    assert state["agent"]["student"]["optimiser"]["0"][0] == updates  # its count's lowest byte


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_another_backend_is_refused_before_any_work(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    assert cli.main([command, "--preset", "control", "--out", str(tmp_path)]) == 1
    assert "must be tensorflow or jax, got 'torch'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
