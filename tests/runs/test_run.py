import json
import os

import numpy as np
import pandas as pd
import pytest
from helpers import TABLE, contents, files, small
from small_tasks import Table

from nec2dqn_tf import Config, UserError, cli, envs, load, plot, resume, train
from nec2dqn_tf.runs import introduction
from nec2dqn_tf.runs.folder import Folder
from nec2dqn_tf.runs.run import Run


def test_a_run_folder_holds_what_the_docs_say_and_evaluating_changes_nothing(tmp_path):
    folder = train(small(out=tmp_path))
    record = json.loads((folder / "config.json").read_text())
    assert (record["format"], record["replay_size"], record["reward_threshold"]) == (2, 200, 475)
    episodes = pd.read_csv(folder / "episodes.csv")
    assert episodes.step.tolist() == episodes.score.cumsum().tolist()  # CartPole pays 1 a step
    shares = (1 - (episodes.step - 1) / 150).clip(0).tolist()
    assert episodes["lambda"].tolist() == pytest.approx(shares, abs=1e-4)
    filled = "student_loss teacher_loss student_q teacher_q dictionary_size neighbour_distance"
    assert episodes[filled.split()].notna().any().all()
    assert pd.read_csv(folder / "evaluations.csv").step.tolist() == [100, 100, 200, 200, 300, 300]

    (logs, states), never = contents(folder), contents(train(small(out=tmp_path, eval_episodes=0)))
    assert logs["episodes.csv"] == never[0]["episodes.csv"]
    assert states["checkpoint.npz"] == never[1]["checkpoint.npz"]


@pytest.mark.parametrize("settings", [{}, dict(env="ALE/Pong-v5", max_episode_steps=15)])
def test_the_last_step_is_evaluated_and_an_extended_run_equals_a_long_one(settings, tmp_path):
    config = small(TABLE, eval_episodes=1, steps=137, **settings)
    folder = train(config.replace(out=tmp_path / "a"))
    assert pd.read_csv(folder / "evaluations.csv").step.tolist() == [100, 137]
    before = {path: data for path, data in files(folder).items() if path.suffix != ".json"}
    train(config.replace(out=tmp_path / "a", steps=120))
    assert before.items() <= files(folder).items()
    assert cli.main(["resume", str(folder), "--trust", "--steps", "230"]) == 0
    assert contents(folder) == contents(train(config.replace(out=tmp_path / "b", steps=230)))
    assert json.loads((folder / "config.json").read_text())["steps"] == 230
    sticky = [pd.read_csv(log).step.tolist() for log in folder.glob("sticky_evaluations.csv")]
    assert sticky == ([[230]] if settings else [])


def test_the_sticky_evaluation_is_sticky(tmp_path, monkeypatch):
    seen, step = set(), envs.Atari.step
    monkeypatch.setattr(envs.Atari, "step", lambda s, a: seen.add(s.config.sticky) or step(s, a))
    train(small(TABLE, out=tmp_path, env="ALE/Pong-v5", max_episode_steps=5, steps=5))
    assert seen == {0, 0.25}


def test_an_evaluation_that_would_never_end_is_cut_off(tmp_path):
    folder = train(small(TABLE, out=tmp_path, env="Endless-v0", max_episode_steps=30, steps=100))
    assert pd.read_csv(folder / "evaluations.csv").score.between(0, 30).tolist() == [True, True]


def test_an_agents_own_diagnostics_reach_the_log_and_the_figure(tmp_path, drawn):
    log = pd.read_csv(train(small(TABLE, out=tmp_path)) / "episodes.csv")
    assert log.largest_weight.notna().tolist() == log.student_loss.notna().tolist()
    assert np.isnan(log.largest_weight[0]) and log.largest_weight.iloc[-1] > 0
    plot(tmp_path)
    assert "Largest weight " in [axes.get_title() for axes in drawn["diagnostics"].axes]


def test_a_diagnostic_cannot_pass_for_a_score_or_a_formula(tmp_path):
    for name in ("score", "=A1,B1"):
        agent = type("Bad", (Table,), {"learn": lambda *_, name=name: {name: 1.0}})
        with pytest.raises(UserError, match="a diagnostic cannot be called"):
            train(small(agent, out=tmp_path, name=name))


def test_a_callback_hears_everything_and_can_stop_the_run(tmp_path):
    heard = []
    config = small(TABLE, out=tmp_path / "a")
    folder = train(config, lambda event: heard.append(event) or event.kind == "evaluation")
    episodes = pd.read_csv(folder / "episodes.csv")
    assert [event.score for event in heard[:-1]] == episodes.score.tolist()
    assert heard[-1].step == 100 == load(folder, trust=True).step
    assert heard[-1].score == pd.read_csv(folder / "evaluations.csv").score.mean()
    assert contents(train(config)) == contents(train(config.replace(out=tmp_path / "b")))


@pytest.mark.parametrize("seed", range(4))
def test_the_best_agent_is_the_one_with_the_best_evaluation(seed, tmp_path):
    folder = train(
        small(TABLE, out=tmp_path, eval_every=40, steps=210, seed=seed, eval_epsilon=0.5)
    )
    means = pd.read_csv(folder / "evaluations.csv").groupby("step").score.mean()
    assert load(folder, best=True, trust=True).step == means[::-1].idxmax()


def test_init_from_starts_with_the_trained_networks_and_their_scaling(tmp_path):
    first = train(small(out=tmp_path, steps=80))
    config = small("dqn", out=tmp_path, init_from=first, steps=1, seed=5, eval_episodes=0)
    states, tuned = np.ones((1, 1, 4), "f"), load(train(config)).agent.student
    expected = load(first).agent.student.q_values(states)
    np.testing.assert_allclose([tuned.q_values(states), tuned.target(states)], [expected] * 2, 1e-5)
    for change, message in [
        (dict(hidden_size=5), r"hidden.kernel needs \(128, 5\)"),
        (dict(env="Acrobot-v1"), "it had 2 actions"),
        (dict(plain_pixels=True), "trained with --no-plain-pixels"),
        (dict(init_from=tmp_path), "holds no agent"),
    ]:
        with pytest.raises(UserError, match=message):
            train(config.replace(**change))


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        (dict(replay_size=300_000, seed=4), "This is the paper's configuration."),
        (dict(preset="paper-frames", agent="double-dqn"), 'reading its "steps" as frames.'),
        (dict(plain_pixels=False, n_step=5), "It differs in --n-step 5, --no-plain-pixels."),
        (dict(agent="iqn"), "IQN is not in the NEC2DQN paper. This run has its defaults."),
    ],
)
def test_a_run_says_whether_it_is_the_papers(settings, line):
    config = Config(**settings)
    assert introduction.faithfulness(config, envs.make(config)).endswith(line)


def test_a_run_says_what_it_sees_and_can_be_plotted_before_its_first_evaluation(
    tmp_path, capsys, drawn
):
    def plot_at_once(event):
        plot(tmp_path)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(small(TABLE, env="BoolGrid-v0", out=tmp_path), plot_at_once)
    said = capsys.readouterr()
    assert (
        "a picture of 10×10, with 4 channels, standardised, through convolutions of 16" in said.err
    )
    assert "No run has been evaluated yet" in said.out
    assert drawn["figure4"].axes[0].get_ylabel() == "Mean training score"


def test_an_environment_that_cannot_repeat_itself_still_resumes(tmp_path, capsys):
    for steps in (55, 120):
        settings = dict(env="Unrepeatable-v0", max_episode_steps=20, steps=steps)
        folder = train(small(TABLE, out=tmp_path, **settings))
    assert "did not repeat" in capsys.readouterr().err
    assert pd.read_csv(folder / "episodes.csv").step.tolist() == [20, 40, 75, 95, 115]


def test_changed_settings_and_a_second_process_are_refused(tmp_path):
    config = small(TABLE, out=tmp_path, name="x", steps=30)
    folder = train(config)
    with Folder(config, folder).claimed(), pytest.raises(UserError, match="another.*delete .*lock"):
        train(config)
    for _ in range(2):  # the second time, only the checkpoint knows
        with pytest.raises(UserError, match="--gamma was 0.99, not 0.5.*nec2dqn resume"):
            train(config.replace(gamma=0.5))
        (folder / "config.json").unlink(missing_ok=True)
    resume(folder, trust=True)
    edited = (folder / "config.json").read_text().replace('"gamma": 0.99', '"gamma": 0.5')
    (folder / "config.json").write_text(edited)
    with pytest.raises(UserError, match="--gamma was 0.99, not 0.5"):
        resume(folder, trust=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --env Nowhere-v0", "cannot make the environment 'Nowhere-v0'"),
        ("train --replay-size 1000000000", "lower --replay-size"),
        ("train --hidden-size 65536 --channels 64 64 4096", "lower the networks' widths"),
        ("train --agent iqn --batch-size 60000 --fractions 4000", "lower --batch-size"),
        ("train --preset control --out file/below", "cannot write to"),
        ("resume nowhere", "not a run folder"),
        ("export nowhere agent.h5", "must end in .keras"),
    ],
)
def test_bad_input_is_one_line_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Run, "__init__", None)
    (tmp_path / "file").touch()
    assert cli.main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["file"]


def test_tensorboard_shows_the_logs(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    folder = train(small(TABLE, out=tmp_path, tensorboard=True))
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("evaluations/score")
    means = pd.read_csv(folder / "evaluations.csv").groupby("step").score.mean()
    assert {event.step: event.value for event in events} == means.to_dict()
