import pandas as pd
import pytest
from helpers import fake_run

from nec2dqn_tf import UserError
from nec2dqn_tf.analysis import imported
from nec2dqn_tf.analysis.report import report

CLEAN = "name,seed,frames,score\nNA,0,250000,-20.5\nNA,0,1000000,18.25\n"


def read(tmp_path, text):
    (tmp_path / "theirs.csv").write_bytes(text.encode())
    return imported.read(tmp_path / "theirs.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "Pong scores, by name\n\n,,,\n" + CLEAN + ",,,\n\n",
        CLEAN + "NA,0,2000000,\n",
        'Score , FRAMES,Seed,Name,notes\n"-20,5",250000,0,NA,\n"18,25",1E+06,0.0,NA,good\n',
        "name;seed;frames;score\nNA;0;250.000;−20,5\nNA;0;1.000.000;18,25",
        'name,seed,frames,score\nNA,0,"250,000",-20.5\nNA,0,"1,000,000",18.25\n',
    ],
)
def test_files_as_spreadsheets_save_them(text, tmp_path):
    rows = read(tmp_path, text)[list(imported.COLUMNS)].values.tolist()
    assert rows == [["NA", "0", 250_000, -20.5], ["NA", "0", 1_000_000, 18.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;seed;frames;score\na;0;10;1,234\n", "line 2: the score '1,234' could hold"),
        ("name;seed;frames;score\na;0;10;1,5\na;0;20;2.5\n", "not a number like the others"),
        ("name,seed,frames,score\na,0,10,1,5\n", "line 2: there are more cells"),
        ("name,seed,frames,score\na,0,10,1\n,0,20,2\n", "line 3: the name is missing"),
        ("name,seed,frames,score\na,0,ten,1\n", "line 2: the frames 'ten'"),
        ("name,seed,steps,score\na,0,10,1\n", "one column called frames"),
        (CLEAN + "Total,0,1250000,-2.25\n", "line 4: remove this row of totals"),
        ("name,seed,frames,score\n", "no scores"),
    ],
)
def test_unclear_files_are_refused_by_name(text, message, tmp_path):
    with pytest.raises(UserError, match=f"theirs.csv.*{message}"):
        read(tmp_path, text)


def test_imported_curves_are_summarised_beside_ours_and_other_files_skipped(tmp_path, drawn):
    fake_run(tmp_path, [1, 2])
    read(tmp_path, CLEAN)
    (tmp_path / "shopping.csv").write_text("item,price\ntea,2\n")
    for _ in range(2):  # the second time, our own tables are in the folder too
        report(tmp_path)
        summary = pd.read_csv(tmp_path / "figures/summary.csv", keep_default_na=False)
        assert summary[["name", "game"]].values.tolist() == [["nec2dqn", "Pong"], ["NA", "Pong"]]
        assert summary.frames_to_18[1] == "1000000"


def test_among_several_games_a_curve_must_say_which_it_is(tmp_path, drawn):
    fake_run(tmp_path, [1])
    fake_run(tmp_path, [1], env="ALE/Breakout-v5")
    read(tmp_path, CLEAN)
    report(tmp_path)
    assert "theirs.csv: add a game column" in (tmp_path / "figures/notes.txt").read_text()
    read(tmp_path, "name,seed,frames,score,game\nx,0,5,1,breakout\n")
    report(tmp_path)
    assert pd.read_csv(tmp_path / "figures/summary.csv").game.iloc[-1] == "Breakout"


def test_single_episodes_are_averaged_so_that_one_lucky_game_is_no_win(tmp_path, drawn):
    rows = "".join(f"x,0,{i},{21 if i % 10 == 0 else -9}\n" for i in range(1, 2_001))
    read(tmp_path, "name,seed,frames,score\n" + rows)
    report(tmp_path, thresholds=[10])
    summary = pd.read_csv(tmp_path / "figures/summary.csv")
    assert summary.best_score[0] == -6 and summary.frames_to_10.isna().all()


@pytest.mark.parametrize("name", ["theirs/evaluations.csv", "theirs.tsv", "THEIRS.CSV"])
def test_a_valid_file_is_drawn_whatever_it_is_called(name, tmp_path, drawn):
    fake_run(tmp_path, [1, 2])
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(CLEAN.replace(",", "\t") if "tsv" in name else CLEAN)
    report(tmp_path)
    assert len(drawn["figure4"].axes[0].lines) == 2


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"Name,State,seed,lr\nrun-1,finished,1,0.001\n", "one column called frames"),
        ("item,price\ncafé,3\n".encode("cp1252"), "save it as CSV UTF-8"),
        (b"step,frames,seconds,score\n1,4,1,2\n", "one column called name"),
        (b"", "it has no header"),
    ],
)
def test_a_stray_file_is_skipped_by_name_with_the_reason(data, reason, tmp_path, drawn, capsys):
    fake_run(tmp_path, [1, 2])
    (tmp_path / "stray.csv").write_bytes(data)
    report(tmp_path)
    (said,) = [line for line in capsys.readouterr().out.splitlines() if "stray.csv" in line]
    assert said.startswith("Skipped") and reason in said and "figure4" in drawn


@pytest.mark.parametrize(
    ("name", "game"), [("sb3-pong", "Pong"), ("Ms_Pacman", "MsPacman"), ("cartpole", "CartPole-v1")]
)
def test_a_file_named_for_a_game_is_of_that_game(name, game, tmp_path, drawn):
    fake_run(tmp_path, [20, 500], preset="control")
    (tmp_path / f"{name}.csv").write_text(CLEAN)
    report(tmp_path)
    assert pd.read_csv(tmp_path / "figures/summary.csv").game.tolist() == ["CartPole-v1", game]
