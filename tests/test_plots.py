import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, fake_run
from matplotlib.figure import Figure

from nec2dqn_tf import UserError
from nec2dqn_tf.analysis import statistics
from nec2dqn_tf.analysis.report import report


@pytest.fixture
def drawn(monkeypatch):
    """Each figure that was saved, by its file's stem."""
    figures, save = {}, Figure.savefig

    def noting(figure, path, **options):
        figures[path.stem] = figure
        save(figure, path, **options)

    monkeypatch.setattr(Figure, "savefig", noting)
    return figures


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def table(folder, name="summary"):
    return pd.read_csv(folder / f"figures/{name}.csv")


def test_the_summary_by_hand(tmp_path):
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
    assert (tmp_path / "figures/figure5.pdf").read_bytes().startswith(b"%PDF")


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
    assert summary.name.tolist() == ["mine (sticky=0.0)", "mine (sticky=0.25)", "mine"]
    assert summary.human_normalised.tolist() == [100, 0, 100]
    assert sorted(axes.get_title() for axes in drawn["figure4"].axes) == ["Breakout", "Pong"]


def test_human_normalised_mean_and_median(tmp_path):
    for game, score in dict(Pong=14.6, Freeway=14.8, Boxing=36.1).items():
        fake_run(tmp_path, [score], env=f"ALE/{game}-v5")
    report(tmp_path)
    assert table(tmp_path, "human_normalised").values.tolist() == [["NEC2DQN", 3, 150, 100]]


def test_runs_that_are_still_being_written(tmp_path):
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


def test_nothing_to_plot_and_a_seed_counted_twice(tmp_path):
    with pytest.raises(UserError, match="holds no runs"):
        report(tmp_path)
    fake_run(tmp_path / "a", [1])
    fake_run(tmp_path / "copy", [1])
    with pytest.raises(UserError, match="the same run"):
        report(tmp_path)


def test_plotting_does_not_load_tensorflow(tmp_path):
    fake_run(tmp_path, [1, 2])
    words = [sys.executable, "-X", "importtime", ROOT / "plot_results.py", tmp_path]
    assert "tensorflow" not in subprocess.run(words, capture_output=True, text=True).stderr
    assert (tmp_path / "figures/diagnostics.png").exists()


def test_statistics_against_independent_answers():
    assert statistics.interquartile_mean(np.array([100, 1, 2, 3, 4, -50, 0, 5])) == 2.5
    random = np.random.default_rng(0)
    a, b = random.integers(5, size=7), random.integers(5, size=4)
    pairs = [(x > y) + (x == y) / 2 for x in a for y in b]
    assert statistics.probability_of_improvement(a, b) == pytest.approx(np.mean(pairs))
    sample = random.normal(size=400)
    normal_theory = sample.mean() + np.array([-1.96, 1.96]) * sample.std() / 20
    assert list(statistics.interval(sample)) == pytest.approx(normal_theory, abs=0.01)
    band = statistics.band(np.array([[0, 1, 2], [4, 5, np.nan]]))
    np.testing.assert_array_equal(band, [[0, 1, np.nan], [4, 5, np.nan]])
