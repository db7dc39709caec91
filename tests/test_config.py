import inspect
import subprocess
import sys

import pytest
from helpers import ROOT

from nec2dqn_tf import Config, UserError, __version__, cli
from nec2dqn_tf.agents.catalogue import AGENTS
from nec2dqn_tf.cli import flags
from nec2dqn_tf.presets import PRESETS


def test_the_defaults_are_table_ii():
    c = Config()
    assert (c.optimizer, c.learning_rate, c.optimizer_epsilon) == ("rmsprop", 0.00025, 0.01)
    assert (c.epsilon_start, c.epsilon_final, c.epsilon_steps) == (1, 0.01, 1_000_000)
    assert (c.replay_size, c.replay_period, c.batch_size, c.gamma) == (300_000, 4, 32, 0.99)
    assert (c.dnd_learning_rate, c.dnd_size, c.neighbours, c.key_size) == (0.1, 500_000, 50, 64)
    assert (c.n_step, c.change_step, c.eval_every, c.eval_episodes) == (10, 2_000_000, 50_000, 5)
    assert c.plain_pixels and Config(preset="paper-frames").plain_pixels


def test_ndqfns_defaults_are_the_supplements():
    c = Config(agent="ndqfn-dpe")
    assert (c.optimizer, c.learning_rate, c.predictor_learning_rate) == ("adam", 6.25e-5, 6.25e-5)
    assert (c.learning_starts, c.target_period, c.n_step, c.quantiles) == (50_000, 10_000, 3, 32)


def test_a_keyword_overrides_the_preset_which_overrides_the_agent():
    assert Config(agent="iqn", preset="smoke").learning_starts == 500
    assert Config(agent="iqn", preset="smoke", learning_starts=0).learning_starts == 0


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("agent", AGENTS)
def test_settings_survive_the_command_line(agent, preset):
    config = Config(agent=agent, preset=preset, name="-a b", n_step=7, clip_rewards=False)
    config = config.replace(env_kwargs={"size": 7, "map": "8", "slippery": False})
    config = config.replace(kernels=[8, 4, 3]) if config.applies("kernels") else config
    arguments = cli.parse(["train", *flags.spell(config)])
    assert Config(**flags.given(arguments)).settings() == config.settings()


@pytest.mark.parametrize("make", [lambda given: Config(**given), Config.where_applicable])
def test_a_change_step_overrides_a_presets_automatic_handover(make):
    def schedule(**given):
        settings = make(dict(preset="quick", **given)).settings()
        return settings["handover"], settings["change_step"]

    assert schedule() == ("auto", None)
    assert schedule(change_step=7) == ("linear", 7)
    assert schedule(handover="linear") == ("linear", 100_000)
    assert schedule(agent="dqn", teacher="mfec", change_step=7) == ("linear", 7)
    assert schedule(agent="dqn", teacher="demonstrations", demonstrations="d") == (None, 100_000)


def test_the_default_name_lists_what_differs():
    assert Config(replay_size=300_000, steps=9, seed=3).folder.parts[1:] == ("nec2dqn", "seed-3")
    assert Config(preset="quick", sticky=0.25).run_name == "nec2dqn,preset=quick,sticky=0.25"


@pytest.mark.parametrize("name", ["a/b", "..", ".", "/etc", "a\\b", "$x_1", "=1+1", "a%2Fb"])
def test_a_name_is_always_one_folder_inside_out(name, tmp_path):
    assert Config(name=name, out=tmp_path).folder.resolve().parent.parent == tmp_path.resolve()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(gamma=1.5), "--gamma .* at most 1"),
        (dict(gamma=float("nan")), "--gamma"),
        (dict(steps=0), "--steps"),
        (dict(seed=1.5), "--seed must be a whole number"),
        (dict(search="fast"), "bounded or exact"),
        (dict(agent="nec2dnq"), "choose from nec2dqn, nec, mfec, nstep-dqn"),
        (dict(agent="os:system"), "not a subclass"),
        (dict(agent="nowhere:Agent"), "cannot import"),
        (dict(preset="fast"), "choose from paper"),
        (dict(replaysize=5), "try 'replay_size'"),
        (dict(replay_size=40), "twice --batch-size"),
        (dict(hidden_size=10**9), "--hidden-size .* at most 65,536"),
        (dict(n_step=3 * 10**9), "--n-step .* at most 1,000,000,000"),
        (dict(eval_episodes=10**8), "--eval-episodes .* at most 1,000"),
        (dict(steps=10**400), "--steps"),
        (dict(env_kwargs={"x": object()}), "JSON"),
        (dict(agent="dqn", change_step=5), "--change-step does not apply to dqn"),
        (dict(agent="small_tasks:Table", imitation=1), "--imitation does not apply to small_tasks"),
        (dict(agent="qr-dqn", fractions=5), "--fractions does not apply to qr-dqn"),
        (dict(agent="ndqfn", bonus="value"), "--bonus does not apply to ndqfn"),
        (dict(optimizer="adam", momentum=0.9), "--momentum does not apply to adam"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        Config(**settings)


@pytest.mark.parametrize("script", ["run_pong.py", "plot_results.py"])
def test_help_does_not_load_tensorflow(script):
    words = [sys.executable, "-X", "importtime", ROOT / script, "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "usage" in done.stdout and "tensorflow" not in done.stderr


def test_editors_and_help_see_every_setting():
    assert inspect.signature(Config).parameters["change_step"].default == 2_000_000
    assert "gamma: discount rate" in Config.__doc__


def test_the_version(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"nec2dqn-tf {__version__}\n"


def test_different_lambdas_never_share_a_folder():
    makers = [lambda size=size: size for size in (3, 4)] + [lambda: 3, lambda: 4]
    makers += map(lambda n: lambda: n, (3, 4))
    makers += [lambda: print("Maze", size=3), lambda: print("Maze", size=4)]
    assert len({Config(env=maker).folder for maker in makers}) == 8
    assert Config(env=makers[0]).folder == Config(env=makers[0]).folder


def test_long_names_get_folders_that_fit_and_differ():
    names = {Config(name="é" * 300 + end).folder.parent.name for end in "ab"}
    assert len(names) == 2 and all(len(name.encode()) <= 200 for name in names)
