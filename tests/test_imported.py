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


def test_imported_curves_are_summarised_beside_ours_and_other_files_skipped(tmp_path):
    fake_run(tmp_path, [1, 2])
    read(tmp_path, CLEAN)
    (tmp_path / "shopping.csv").write_text("item,price\ntea,2\n")
    for _ in range(2):  # the second time, our own tables are in the folder too
        report(tmp_path)
        summary = pd.read_csv(tmp_path / "figures/summary.csv", keep_default_na=False)
        assert summary[["name", "game"]].values.tolist() == [["nec2dqn", "Pong"], ["NA", "Pong"]]
        assert summary.frames_to_18[1] == "1000000"


def test_among_several_games_a_curve_must_say_which_it_is(tmp_path):
    fake_run(tmp_path, [1])
    fake_run(tmp_path, [1], env="ALE/Breakout-v5")
    read(tmp_path, CLEAN)
    with pytest.raises(UserError, match="add a game column"):
        report(tmp_path)
    read(tmp_path, "name,seed,frames,score,game\nx,0,5,1,breakout\n")
    report(tmp_path)
    assert pd.read_csv(tmp_path / "figures/summary.csv").game.iloc[-1] == "Breakout"


def test_single_episodes_are_averaged_so_that_one_lucky_game_is_no_win(tmp_path):
    rows = "".join(f"x,0,{i},{21 if i % 10 == 0 else -9}\n" for i in range(1, 2_001))
    read(tmp_path, "name,seed,frames,score\n" + rows)
    report(tmp_path)
    summary = pd.read_csv(tmp_path / "figures/summary.csv")
    assert summary.best_score[0] == -6 and summary.frames_to_10.isna().all()
