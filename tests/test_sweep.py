import signal
import subprocess
import time

import pandas as pd
import pytest
from helpers import ROOT, command, run_command

from nec2dqn_tf import UserError, load, sweep

SHORT = ["--preset", "control", "--eval-every", 200, "--eval-episodes", 1, "--learning-starts", 50]


def test_a_flag_goes_to_the_agents_that_it_applies_to():
    lists = dict(agent=["nec2dqn", "dqn"], seed=[0, 1, 1], replay_size=[100, 200])
    configs = sweep.plan(dict(change_step=7), lists)
    assert len(configs) == 8
    assert {(c.agent, c.settings()["change_step"]) for c in configs} == {
        ("nec2dqn", 7),
        ("dqn", None),
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(kappa=2), "--kappa applies to none"),
        (dict(name="x"), "one folder"),
        (dict(agent="nec"), "--agent or --agents"),
    ],
)
def test_a_bad_sweep_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        sweep.plan(settings, dict(agent=["nec2dqn", "dqn"]))


def test_one_failure_does_not_stop_the_rest(tmp_path):
    (broken, _) = sweep.plan(dict(preset="control", name="x", out=tmp_path), dict(seed=[0, 1]))
    broken.folder.mkdir(parents=True)
    (broken.folder / "config.json").write_text("{")
    words = ["--seeds", 0, 1, "--name", "x", "--steps", 200, "--out", tmp_path, *SHORT]
    done = run_command("sweep", *words)
    assert done.returncode == 1 and "config.json is damaged" in done.stderr
    assert pd.read_csv(tmp_path / "figures/summary.csv").seeds.tolist() == [1]


def test_ctrl_c_saves_and_the_same_command_finishes(tmp_path):
    words = ["sweep", "--agent", "dqn", "--seeds", 0, 1, "--jobs", 2, "--out", tmp_path, *SHORT]
    with subprocess.Popen(command(*words, "--steps", 10**7)) as process:
        while sum(log.stat().st_size > 400 for log in tmp_path.rglob("episodes.csv")) < 2:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    folders = list(tmp_path.glob("*/seed-*"))
    reached = [load(folder).step for folder in folders]
    assert min(reached) > 0
    assert run_command(*words, "--steps", max(reached) + 200).returncode == 0
    assert [load(folder).step for folder in folders] == [max(reached) + 200] * 2


def test_the_guides_own_agent_is_compared_with_ours(tmp_path):
    agents = ["my_agent:MellowDQN", "nec2my_agent:MellowDQN", "dqn"]
    words = ["--agents", *agents, "--steps", 400, "--out", tmp_path, *SHORT]
    done = run_command("sweep", *words, cwd=ROOT / "examples")
    assert done.returncode == 0, done.stderr
    names = pd.read_csv(tmp_path / "figures/summary.csv").name
    assert sorted(name.split(",")[0] for name in names) == sorted(agents)
    assert (ROOT / "examples/my_agent.py").read_text() in (ROOT / "docs/own-agent.md").read_text()
