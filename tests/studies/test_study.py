import json
import sys
from types import SimpleNamespace

import gymnasium as gym
import pytest
from helpers import ROOT, fake_run

from nec2dqn_tf import UserError, plot
from nec2dqn_tf.config import RESUMABLE
from nec2dqn_tf.runs import format
from nec2dqn_tf.studies import plan

STUDY = """
seeds = [0, 1]
[settings]
preset = "quick"
[runs.ours]
label = "Ours"
vary = { change_step = [500, 2000] }
[runs.plain]
agent = "dqn"
seeds = [7]
[figures.both]
title = "A $ title"
smooth = 2
[figures.other]
runs = ["plain"]
labels = ["The baseline"]
"""


def planned(path, **settings):
    return plan.of(path, settings, {}, {})


def test_a_study_names_its_runs_and_draws_its_own_figures(tmp_path, drawn):
    (tmp_path / "study.toml").write_bytes(b"\xef\xbb\xbf" + STUDY.replace("\n", "\r\n").encode())
    runs = planned(tmp_path / "study.toml", out=tmp_path, steps=9).needs
    assert [str(config.folder.relative_to(tmp_path)) for config in runs] == [
        *(f"ours,change_step={cs}/seed-{seed}" for seed in (0, 1) for cs in (500, 2000)),
        "plain/seed-7",
    ]
    for config in runs:
        fake_run(**config.given, scores=[0, 4, 10])
    plot(tmp_path)
    both, other = drawn["both"], drawn["other"]
    assert [text.get_text() for text in both.legends[0].get_texts()] == [
        "Ours, hand-over at step 2,000",
        "Ours, hand-over at step 500",
        "plain",
    ]
    assert both.axes[0].get_title() == "A $ title" and "figure4" not in drawn
    assert both.axes[0].lines[0].get_ydata().tolist() == [0, 2, 7]
    assert other.legends[0].get_texts()[0].get_text() == "The baseline"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[runs.a\n", "line 1"),
        ("seeds = [0]", "at least one"),
        ("seed = 0\n[runs.a]", "has 'seed', and takes seeds"),
        ("[runs.a]\ngama = 1", "try 'gamma'"),
        ('[runs."../a"]', "named with letters"),
        ("[runs.a]\nout = '/'", "cannot set out"),
        ("[runs.a]\n[figures.f]\nruns = ['b']", "names 'b', and the runs are a"),
    ],
)
def test_a_bad_study_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        planned(tmp_path / "s.toml")


def test_a_setting_goes_to_the_runs_that_another_makes_it_apply_to():
    shared = dict(agent="dqn", teacher="nec", change_step=9, margin=0.5)
    runs = plan.of(None, shared, {}, dict(handover=["linear", "auto"], imitation=[0, 1])).needs
    found = [(run.settings()["change_step"], run.settings()["margin"]) for run in runs]
    assert found == [(9, None), (9, 0.5), (None, None), (None, 0.5)]


def test_every_published_run_has_the_settings_that_its_study_gives_it(monkeypatch):
    # Stand-ins for what the studies need and the package does not: Box2D, MinAtar and a dataset.
    monkeypatch.setitem(gym.registry, "LunarLander-v3", gym.spec("CartPole-v1"))
    grid = gym.spaces.Box(0, 1, (10, 10, 4), bool)
    minatar = SimpleNamespace(
        BaseEnv=lambda game: gym.wrappers.TransformObservation(
            gym.make("CartPole-v1"), lambda _: grid.sample(), grid
        )
    )
    monkeypatch.setitem(sys.modules, "minatar.gym", minatar)
    monkeypatch.setattr(plan, "Dataset", lambda config, environment: None)
    published = set((ROOT / "docs/results").rglob("config.json"))
    for study in (ROOT / "docs/results").rglob("study.toml"):
        for config in planned(study, out=study.parent).needs:
            if (path := config.folder / "config.json") in published:
                published.remove(path)
                record, wanted = format.read_record(config.folder), config.settings()
                wanted = json.loads(json.dumps(wanted))
                assert {n for n in wanted if wanted[n] != record[n]} <= {*RESUMABLE}, path
    assert not published
