import os
import signal
import subprocess
import time

import pandas as pd
import pytest
from helpers import ROOT, TABLE, command, variables

from nec2dqn_tf import UserError, cli, load, sweep
from nec2dqn_tf.cli import flags
from nec2dqn_tf.studies import local, plan, slurm

SHORT = dict(preset="control", eval_every=200, eval_episodes=1, plain_pixels=True)


def planned(vary=None, lists=None, **settings):
    return list(plan.of(None, settings, lists or {}, vary or {}).needs)


def test_a_setting_goes_to_the_runs_that_it_applies_to():
    lists = dict(agent=["nec2dqn", "dqn"], seed=[0, 1, 1], env=["ALE/Pong-v5", "CartPole-v1"])
    configs = planned({"change_step": [7, 9]}, lists, sticky=0.25)
    assert [config.seed for config in configs] == [0] * 6 + [1] * 6
    assert {(c.agent, c.settings()["change_step"]) for c in configs} == {
        ("nec2dqn", 7),
        ("nec2dqn", 9),
        ("dqn", None),
    }
    assert {(c.env, c.sticky) for c in configs} == {("ALE/Pong-v5", 0.25), ("CartPole-v1", 0)}


def test_vary_reads_every_kind_of_setting():
    declared = cli.parse(["sweep"]).declared
    texts = "change-step=500,2e3 dueling=true,False channels=8x16,4 name=1 env_kwargs=a=1+b=x,a=2"
    assert dict(flags.values_of(text, declared) for text in texts.split()) == {
        "change_step": [500, 2000],
        "dueling": [True, False],
        "channels": [[8, 16], [4]],
        "name": ["1"],
        "env_kwargs": [{"a": 1, "b": "x"}, {"a": 2}],
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(kappa=2), "--kappa applies to none"),
        (dict(dense_layers=[4]), "--dense-layers applies to none"),
        (dict(name="x"), "one folder"),
        (dict(agent="nec"), "--agent or --agents"),
        (dict(vary={"gama": [0.5]}), "try 'gamma'"),
        (dict(vary={"gamma": 0.5}), "a list of values"),
        (dict(vary={"seed": range(100_000)}), "200,000 runs, and a sweep may have 10,000"),
    ],
)
def test_a_bad_sweep_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        planned(lists=dict(agent=["nec2dqn", "dqn"]), **settings)


def test_one_failure_does_not_stop_the_rest_and_a_function_reaches_its_run(tmp_path, drawn):
    def make():
        import gymnasium

        return gymnasium.make("CartPole-v1")

    (tmp_path / "x/seed-0").mkdir(parents=True)
    (tmp_path / "x/seed-0/config.json").write_text("{")
    with pytest.raises(UserError, match="1 of 2 runs finished.\nFAILED .*config.json is damaged"):
        sweep(agent=TABLE, env=make, seeds=[0, 1], name="x", steps=200, out=tmp_path, **SHORT)
    assert pd.read_csv(tmp_path / "figures/summary.csv").seeds.tolist() == [1]


def test_a_sweep_that_is_killed_has_its_run_save_and_say_why(tmp_path):
    words = command("sweep", "--agent", TABLE, "--preset", "control", "--steps", 10**9)
    with subprocess.Popen([*words, "--out", tmp_path], env=variables()) as process:
        while not any(log.stat().st_size > 400 for log in tmp_path.rglob("episodes.csv")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    (log,), deadline = tmp_path.rglob("train.log"), time.monotonic() + 120
    while "Saved at step" not in log.read_text():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert "The sweep that started this run has gone" in log.read_text()
    assert load(log.parent, trust=True).step > 0


def test_runs_are_spread_over_the_visible_gpus_and_stopped_at_a_signal(tmp_path, monkeypatch):
    given, processes = [], []

    def start(config, gpu):
        given.append(gpu)
        processes.append(process := subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        signals.extend([signal.SIGTERM] * (len(given) == 5))
        return local._Worker(process, gpu)

    signals = []
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1")
    monkeypatch.setattr(local, "_start", start)
    local.run(dict.fromkeys(planned(lists={"seed": range(5)}, out=tmp_path), 1), 5, signals)
    assert given == ["3", "1", "3", "1", "3"]
    assert [process.returncode for process in processes] == [-signal.SIGTERM] * 5


def test_squeue_is_asked_for_every_partition_without_the_users_filters(tmp_path, monkeypatch):
    (tmp_path / "squeue").write_text(
        '#!/bin/sh\ncase "$*" in *--all*) [ -z "$SQUEUE_STATES" ] && echo 42;; esac\nexit 0\n'
    )
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    assert slurm._queued("42") and not slurm._queued("4")


def test_too_little_memory_for_a_job_is_refused(tmp_path, capsys):
    assert cli.main(["sweep", "--slurm", "--memory", "2", "--out", str(tmp_path)]) == 1
    assert "--memory 2 is too small: a run needs" in capsys.readouterr().err


def test_the_guide_shows_the_example_as_it_is():
    assert (ROOT / "examples/my_agent.py").read_text() in (ROOT / "docs/own-agent.md").read_text()
