"""Run folders that the release of format 1 wrote. `fixtures/make_format_1.py` made them."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, files

from nec2dqn_tf import Config, UserError, backend, load, plot, results, resume, train
from nec2dqn_tf.config import SETTINGS
from nec2dqn_tf.runs import format, migrations

# Each with its first observation, where that is not CartPole's.
RUNS = dict.fromkeys(["vector-before-cs", "vector-after-cs", "quantile", "nec", "iqn"])
RUNS |= dict.fromkeys(["dueling-5-step-dqn", "teachers-n", "own-agent"])
RUNS |= dict.fromkeys(
    ["image-before-cs", "image-after-cs", "replaced-pong"], np.full((84, 84, 4), 90, np.uint8)
)
RUNS |= {"qr-dqn": np.eye(9)[0], "flattened-grid": np.eye(400)[0].reshape(10, 10, 4)}


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.tar.xz", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", RUNS)
def test_an_old_run_opens_and_goes_on_as_its_own_release_took_it(name, old):
    folder, before = old / name, files(old)
    expected = json.loads((folder / "expected.json").read_text())
    observation = [1, 0, 0, 0] if RUNS[name] is None else RUNS[name]
    q = load(folder, trust=True).q_values(observation)
    np.testing.assert_allclose(q, expected["q"], atol=1e-5)
    assert files(old) == before

    resume(folder, steps=160, threads=0, trust=True)
    logs = [folder / "episodes.csv", io.StringIO(expected["episodes"])]
    ours, theirs = (pd.read_csv(log).drop(columns="seconds") for log in logs)
    if backend.NAME == "jax" and name in ("iqn", "quantile"):  # it draws other fractions
        ours, theirs = (log[log.step <= 90] for log in (ours, theirs))
    pd.testing.assert_frame_equal(ours, theirs, rtol=0.01, atol=1e-4)
    assert json.loads((folder / "config.json").read_text())["format"] == 2


def test_old_runs_are_plotted_as_what_they_were(old, drawn):
    plot(old)
    labels = pd.read_csv(old / "figures/summary.csv").label
    assert len(labels) == len(RUNS) and len(results(old)) == 2 * len(RUNS)
    assert any(x.startswith("DQN") and "N = 5" in x and "dueling head" in x for x in labels)
    assert sum("standardised input" in label for label in labels) == 2


def test_the_old_command_is_pointed_to_resume_and_crlf_is_no_obstacle(old):
    record = format.read_record(old / "image-before-cs")
    asked = format.config_of(record, trust=False).changes() | {"plain_pixels": None}
    config = Config(**asked | {"out": old, "name": "moved"})
    shutil.move(old / "image-before-cs", config.folder)
    with pytest.raises(UserError, match="--plain-pixels was False, not True.*nec2dqn resume"):
        train(config)
    log = config.folder / "episodes.csv"
    text = log.read_bytes()
    log.write_bytes(text.replace(b"\n", b"\r\n"))
    assert (resume(config.folder, threads=0) / "episodes.csv").read_bytes() == text
    assert (config.folder / "sticky_evaluations.csv").exists()


def test_without_its_settings_an_old_run_accepts_none(old):
    config = Config(preset="control", out=old, name="moved")
    shutil.move(old / "nec", config.folder)
    (config.folder / "config.json").unlink()
    with pytest.raises(UserError, match="has lost its config.json"):
        train(config)


def test_an_old_agent_answers_though_its_environment_is_not_trusted(old):
    agent = load(old / "flattened-grid")
    assert agent.q_values(np.zeros(400)).shape == (2,)
    with pytest.raises(UserError, match="trust=True"):
        agent.act(np.zeros(400))


def test_every_newer_setting_says_what_an_old_run_did(old):
    written = json.loads((old / "nec/config.json").read_text())
    assert SETTINGS.keys() - written.keys() == migrations.ADDED.keys()
