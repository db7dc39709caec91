import json

import pytest
from helpers import small
from small_tasks import Table

from nec2dqn_tf import Config, UserError, cli, setting, train
from nec2dqn_tf.agents.dqn import DQN, NStepDQN
from nec2dqn_tf.agents.ndqfn import NDQFN
from nec2dqn_tf.cli import flags
from nec2dqn_tf.presets import PRESETS


class Mine(NDQFN):
    pass


class Soft(Table):
    label = "Soft"
    defaults = {"n_step": 3}
    omega = setting(10.0, "how soft, in %", low=0)
    rounds = 2


class Softer(Soft):
    defaults = {"omega": 1.0}


def test_a_subclass_inherits_the_whole_declaration():
    assert Config(agent=Mine).settings() | {"agent": "ndqfn"} == Config(agent="ndqfn").settings()
    assert (Config(agent=Softer).omega, Config(agent=Softer).n_step) == (1, 3)
    assert not Config(agent=type("X", (NStepDQN,), {})).applies("target_period")


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("agent", ["dqn", "double-dqn", "nec2double-dqn", type("X", (DQN,), {})])
def test_no_preset_turns_dqn_into_another_agent(agent, preset):
    config = Config(agent=agent, preset=preset)
    assert (config.n_step, config.dueling) == (1, False)
    assert config.replace(n_step=4).run_name.endswith("n_step=4")


def test_an_own_setting_is_a_flag_with_limits_and_names_the_run(capsys):
    words = ["train", "--agent", f"nec2{__name__}:Soft", "--omega", "2"]
    config = Config(**flags.given(cli.parse(words)))
    assert config.omega == 2 and config.run_name.endswith("Soft,omega=2.0")
    with pytest.raises(UserError, match="--omega must be a number, at least 0"):
        config.replace(omega=-1)
    with pytest.raises(SystemExit):
        cli.parse([*words, "--help"])
    assert "how soft, in % [10.0]" in capsys.readouterr().out
    with pytest.raises(UserError, match="unknown setting 'omega'"):
        Config(omega=2)
    with pytest.raises(UserError, match="cannot declare 'gamma'"):
        Config(agent=type("X", (DQN,), {"gamma": setting(1.0)}))


def test_an_agent_may_annotate_with_names_that_come_later():
    class Twinned(Table):
        twin: Twinned
        omega: float = setting(10)

    assert Config(agent=Twinned, omega=0.5).omega == 0.5


def test_own_settings_and_constants_are_recorded_and_checked_on_a_resume(tmp_path, monkeypatch):
    config = small(Soft, out=tmp_path, name="x", steps=5, omega=3)
    assert Soft(config, type("Task", (), {"shape": (1,), "actions": 1})).omega == 3
    record = json.loads((train(config) / "config.json").read_text())
    assert (record["omega"], record["constants"], record["label"]) == (3, {"rounds": 2}, "Soft")
    with pytest.raises(UserError, match="--omega was 3.0, not 4.0"):
        train(config.replace(omega=4))
    monkeypatch.setattr(Soft, "rounds", 5)
    with pytest.raises(UserError, match="rounds was 2, not 5"):
        train(config.replace())
