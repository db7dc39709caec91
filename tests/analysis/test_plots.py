import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, fake_run

from nec2dqn_tf import UserError, results
from nec2dqn_tf.analysis import statistics
from nec2dqn_tf.analysis.report import report

BREAKOUT = "ALE/Breakout-v5"


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def notes(folder):
    return (folder / "figures/notes.txt").read_text()


def caption(figure):
    return " ".join(figure.legends[0].get_title().get_text().split())


def table(folder, name="summary"):
    return pd.read_csv(folder / f"figures/{name}.csv")


def test_the_summary_by_hand(tmp_path, drawn):
    for seed, scores in enumerate([[0, 12, 20, 16], [10, 19, 18, 20], [-4, 2, 10, 12]]):
        fake_run(tmp_path, scores, seed=seed)
    fake_run(tmp_path, [0, 1, 2, 16], agent="dqn")
    report(tmp_path)
    dqn, ours = table(tmp_path).to_dict("records")
    assert (ours["seeds"], ours["final_score"], ours["best_score"]) == (3, 16, 16)
    assert (ours["frames_to_10"], ours["frames_to_18"], ours["hours_to_18"]) == (8_000, 12_000, 1.5)
    assert (ours["final_low"], ours["final_high"]) == (12, 20)
    assert np.isnan([dqn["frames_to_18"], dqn["final_low"]]).all()
    assert table(tmp_path, "comparisons").probability_first_is_better.tolist() == [0.5]


@pytest.mark.parametrize(("x", "end"), [("frames", 8_000), ("steps", 2_000), ("hours", 1)])
def test_both_figures_with_a_band_only_for_several_seeds(x, end, tmp_path, drawn):
    fake_run(tmp_path, [0, 4])
    fake_run(tmp_path, [2, 8], seed=1)
    fake_run(tmp_path, [1, 2], replay_size=100_000)
    fake_run(tmp_path, [1, 1], agent="double-dqn")
    report(tmp_path, x)
    assert legend(drawn["figure4"]) == ["NEC2DQN", "Double DQN"]
    (axes,) = drawn["figure4"].axes
    assert axes.lines[0].get_xydata().tolist() == [[end / 2, 1], [end, 6]]
    assert len(axes.collections) == 1
    assert legend(drawn["figure5"]) == ["Replay size 100,000", "Replay size 300,000"]


def test_figure_5_has_a_panel_of_the_first_5m_steps(tmp_path, drawn):
    for size in (100_000, 500_000):
        fake_run(tmp_path, range(10), every=1_000_000, replay_size=size)
    report(tmp_path, "steps")
    assert drawn["figure5"].axes[1].get_xlim() == (0, 5_000_000)


def test_games_and_protocols_are_never_averaged(tmp_path, drawn):
    fake_run(tmp_path / "a", [14.6], name="mine")
    fake_run(tmp_path / "b", [-20.7], name="mine", seed=1, sticky=0.25)
    fake_run(tmp_path / "c", [30.5], name="mine", seed=2, env="ALE/Breakout-v5")
    report(tmp_path)
    summary = table(tmp_path)
    assert summary.name.tolist() == ["mine (sticky=0.0)", "mine (sticky=0.25)", "mine (sticky=0.0)"]
    assert summary.human_normalised.tolist() == [100, 0, 100]
    assert sorted(axes.get_title() for axes in drawn["figure4"].axes) == ["Breakout", "Pong"]


def test_one_environment_with_other_arguments_is_another_task(tmp_path, drawn):
    for agent in ("dqn", "iqn"):
        for size in ("4x4", "8x8"):
            fake_run(tmp_path, [1], agent=agent, env="FrozenLake-v1", env_kwargs={"map_name": size})
    report(tmp_path)
    lakes = [f"FrozenLake-v1 (map name {size})" for size in ("4x4", "8x8")]
    assert [axes.get_title() for axes in drawn["figure4"].axes] == lakes
    assert table(tmp_path, "comparisons").game.tolist() == [*lakes, "all 2 games"]


def test_human_normalised_mean_and_median(tmp_path, drawn):
    for game, score in dict(Pong=14.6, Freeway=14.8, Boxing=36.1).items():
        fake_run(tmp_path, [score], env=f"ALE/{game}-v5")
    report(tmp_path)
    assert table(tmp_path, "human_normalised").values[:, :5].tolist() == [
        ["NEC2DQN", 3, 4000, 150, 100]
    ]


def test_runs_that_are_still_being_written(tmp_path, drawn):
    fake_run(tmp_path, [1, 2, 3])
    with (fake_run(tmp_path, [3, 6], seed=1) / "evaluations.csv").open("a") as log:
        log.write("3000,12000,5400,1")  # the start of 19
    fake_run(tmp_path, [], seed=2)
    report(tmp_path)
    assert table(tmp_path)[["seeds", "frames", "final_score"]].values.tolist() == [[2, 8_000, 4]]


def test_names_stay_text(tmp_path, drawn):
    names = ["=SUM(A1)", "$\\bad{$", "_hidden", "a/b"]
    for name in names:
        fake_run(tmp_path, [1, 2], name=name)
    report(tmp_path)
    assert sorted(legend(drawn["figure4"])) == sorted(names)
    assert sorted(table(tmp_path).name) == sorted(["'=SUM(A1)", *names[1:]])


def test_nothing_to_plot_and_a_seed_counted_twice(tmp_path, drawn):
    with pytest.raises(UserError, match="holds no runs"):
        report(tmp_path)
    fake_run(tmp_path / "a", [1])
    fake_run(tmp_path / "copy", [1])
    report(tmp_path)
    assert table(tmp_path).seeds.tolist() == [1] and "it is the same run as" in notes(tmp_path)


def test_a_run_published_without_its_training_episodes_is_drawn(tmp_path):
    fake_run(tmp_path / "whole", [1, 2])
    script = ROOT / "scripts/publish.py"
    words = [sys.executable, script, tmp_path / "whole", tmp_path / "copy", "--no-episodes"]
    subprocess.run(words, check=True)
    assert not list((tmp_path / "copy").rglob("episodes.csv"))
    for name in ("whole", "copy"):
        report(tmp_path / name)
    assert table(tmp_path / "copy").equals(table(tmp_path / "whole"))


def test_plotting_does_not_load_tensorflow(tmp_path):
    fake_run(tmp_path, [1, 2])
    words = [sys.executable, "-X", "importtime", ROOT / "plot_results.py", tmp_path]
    assert "tensorflow" not in subprocess.run(words, capture_output=True, text=True).stderr
    assert (tmp_path / "figures/diagnostics.png").exists()
    assert (tmp_path / "figures/figure4.pdf").read_bytes().startswith(b"%PDF")


def test_statistics_against_independent_answers():
    assert statistics.interquartile_mean(np.array([100, 1, 2, 3, 4, -50, 0, 5])) == 2.5
    random = np.random.default_rng(0)
    a, b = random.integers(5, size=7), random.integers(5, size=4)
    pairs = [(x > y) + (x == y) / 2 for x in a for y in b]
    assert statistics.probability_of_improvement(a, b) == pytest.approx(np.mean(pairs))
    sample = random.normal(size=400)
    normal_theory = sample.mean() + np.array([-1.96, 1.96]) * sample.std() / 20
    assert list(statistics.interval(lambda x: x.mean(axis=-1), sample)) == pytest.approx(
        normal_theory, abs=0.01
    )
    assert statistics.band(sample[:, None]).ravel() == pytest.approx(normal_theory, abs=0.01)
    # A game's seeds are drawn from that game alone, so games that differ add no width.
    pooled = statistics.pooled(statistics.interquartile_mean)
    assert statistics.interval(pooled, np.zeros(4), np.full(4, 10.0)) == (5, 5)


def test_a_line_is_always_the_mean_of_the_same_seeds_and_the_others_are_named(tmp_path, drawn):
    fake_run(tmp_path, [-21, 0, 15, 20, 20, 20])
    fake_run(tmp_path, [-21, -21, -21], seed=1)
    fake_run(tmp_path, [], seed=2)
    fake_run(tmp_path, [9], every=10, seed=3)
    (fake_run(tmp_path, [9], seed=4) / "evaluations.csv").write_text("oops\n")
    fake_run(tmp_path, [], agent="dqn")
    report(tmp_path)
    assert drawn["figure4"].axes[0].lines[0].get_ydata().tolist() == [-21, -10.5, -3]
    for said in (notes(tmp_path), caption(drawn["figure4"])):
        assert "seed 1 ends at 12,000 of 24,000 frames" in said
        assert all(f"seed {seed} is left out" in said for seed in (2, 3, 4))
    assert "DQN on Pong: seed 0 is left out: it has no evaluation" in notes(tmp_path)


def test_games_are_compared_at_equal_frames_with_intervals(tmp_path, drawn):
    for seed, shift in enumerate([0, 0.1]):
        fake_run(tmp_path, [14.6, 14.6 + 35.3 * shift], seed=seed)
        fake_run(tmp_path, [30.5, 30.5 + 28.8 * shift], seed=seed, env=BREAKOUT)
        fake_run(tmp_path, [-20.7, -20.7, 0, 14.6], seed=seed, agent="dqn")
        fake_run(tmp_path, [1.7, 90, 90, 90], seed=seed, agent="dqn", env=BREAKOUT)
    fake_run(tmp_path, [99, 99], agent="dqn", env="ALE/Boxing-v5")
    report(tmp_path)
    rows = table(tmp_path, "human_normalised").set_index("name")
    assert rows.loc["NEC2DQN"].tolist() == [2, 8_000, 105, 105, 105, 100, 110]
    assert rows.loc["DQN", "mean"] == pytest.approx(100 * 88.3 / 28.8 / 2, abs=0.01)
    assert "Boxing is left out" in notes(tmp_path)
    overall = table(tmp_path, "comparisons").iloc[-1].tolist()
    assert overall == ["all 2 games", "DQN", "NEC2DQN", 8_000, 2, 2, 0.5, 0.5, 0.5]


def test_two_agents_that_share_a_name_are_not_averaged(tmp_path, drawn):
    fake_run(tmp_path, [20], name="mine")
    fake_run(tmp_path, [1.7], name="mine", agent="dqn", env=BREAKOUT, seed=1)
    report(tmp_path)
    assert table(tmp_path).label.tolist() == ["mine, NEC2DQN", "mine, DQN"]
    assert not (tmp_path / "figures/human_normalised.csv").exists()


def test_every_id_of_a_game_is_that_game(tmp_path, drawn):
    for seed, env in enumerate(["ALE/Pong-v5", "PongNoFrameskip-v4", "ale_py:Pong-v4"]):
        fake_run(tmp_path, [14.6], env=env, seed=seed)
    fake_run(tmp_path, [14.6], env="mine:MyPong-v4")
    report(tmp_path)
    rows = table(tmp_path)[["game", "seeds", "human_normalised"]].fillna(0).values.tolist()
    assert sorted(rows) == [["MyPong-v4", 1, 0], ["Pong", 3, 100]]


def test_thresholds_are_the_tasks_own_or_none(tmp_path, drawn):
    fake_run(tmp_path / "a", [20, 100, 500], preset="control")
    fake_run(tmp_path / "b", [20, 100, 500], env=BREAKOUT)
    for folder, columns in (("a", {"frames_to_475": 3_000, "hours_to_475": 1.5}), ("b", {})):
        report(tmp_path / folder)
        assert table(tmp_path / folder).filter(like="_to_").iloc[0].to_dict() == columns


def test_the_summary_shows_the_sticky_score_only_for_the_same_seeds(tmp_path, drawn):
    for seed in (0, 1):
        fake_run(tmp_path, [20], sticky_scores=[seed, 5], seed=seed)
        fake_run(tmp_path, [20], sticky_scores=[5] * seed, seed=seed, agent="dqn")
    report(tmp_path)
    assert table(tmp_path).sticky_score.fillna(-1).tolist() == [-1, 2.75]


def test_a_figure_speaks_in_words_marks_the_hand_over_and_states_its_smoothing(tmp_path, drawn):
    shared = dict(preset="paper-frames", change_step=2_500)
    fake_run(tmp_path, [0, 4, 8, 0], **shared)
    fake_run(tmp_path, [0, 0, 0, 0], plain_pixels=False, sticky=0.25, **shared)
    report(tmp_path, smooth=2)
    figure = drawn["figure4"]
    assert legend(figure) == ["NEC2DQN", "NEC2DQN, sticky actions 0.25, standardised input"]
    assert figure.axes[0].get_title() == "Pong (paper-frames preset, hand-over at step 2,500)"
    assert figure.axes[0].lines[0].get_ydata().tolist() == [0, 2, 6, 4]
    assert figure.axes[0].lines[2].get_xydata().tolist() == [[10_000, 4]]
    assert "Smoothed over the last 2 points. ◆ marks the hand-over." in caption(figure)
    assert table(tmp_path).final_score.tolist() == [0, 0]
    assert len(drawn) == 3  # and the diagnostics of each


def test_runs_can_be_chosen_and_labelled(tmp_path, drawn):
    for agent in ("nec2dqn", "dqn", "iqn"):
        fake_run(tmp_path, [1, 2], agent=agent)
    report(tmp_path, runs=["dq*", str(tmp_path / "nec2dqn")], labels=["Theirs", "Ours"])
    assert legend(drawn["figure4"]) == ["Theirs", "Ours"]
    with pytest.raises(UserError, match="no run is called 'x'; there are: dqn; iqn; nec2dqn"):
        report(tmp_path, runs=["x"])


def test_results_has_a_row_for_each_evaluation_episode(tmp_path):
    fake_run(tmp_path, [1, 5], gamma=0.5)
    fake_run(tmp_path, [], seed=1)
    fake_run(tmp_path, [9], agent="dqn")
    rows = results(tmp_path)
    assert rows[["agent", "gamma", "step", "frames", "score"]].values[[0, 5]].tolist() == [
        ["dqn", 0.99, 1_000, 4_000, 8],
        ["nec2dqn", 0.5, 2_000, 8_000, 6],
    ]
    assert rows.groupby(["channels", "env_kwargs"]).size().tolist() == [6]
