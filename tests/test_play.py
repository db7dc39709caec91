import imageio_ffmpeg
import pytest
from helpers import files, small
from PIL import Image

from nec2dqn_tf import Config, UserError, cli, train
from nec2dqn_tf.play import play


def test_pong_is_recorded_with_its_q_values_and_its_distribution(tmp_path):
    config = Config(
        agent="qr-dqn", preset="quick", steps=5, max_episode_steps=40, out=tmp_path / "r"
    )
    folder = train(config)
    before = files(folder)
    words = ["--video", tmp_path / "a.gif", "--distribution", tmp_path / "a.png", "--at", 30]
    assert cli.main(["play", str(folder), "--episodes", "2", *map(str, words)]) == 0
    with Image.open(tmp_path / "a.gif") as gif, Image.open(tmp_path / "a.png") as picture:
        assert gif.size == (320 + 256, 420) and gif.n_frames > 20 and picture.format == "PNG"
    play(folder, episodes=1, video=tmp_path / "-a: b.mp4", video_steps=12)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "-a: b.mp4")[0] == 12
    assert files(folder) == before


def test_sticky_actions_change_the_game_that_is_played(tmp_path):
    config = Config(preset="quick", steps=5, max_episode_steps=40, eval_epsilon=1, out=tmp_path)
    words = ["play", str(train(config)), "--episodes", "1", "--video", str(tmp_path / "a.gif")]
    films = []
    for sticky in ([], ["--sticky", "0"], ["--sticky", "1"]):
        assert cli.main(words + sticky) == 0
        films.append((tmp_path / "a.gif").read_bytes())
    assert films[0] == films[1] != films[2]


def test_play_repeats_the_runs_last_test_and_refuses_what_it_cannot_do(tmp_path):
    folder = train(small(out=tmp_path, steps=100))
    logged = [float(line.split(",")[3]) for line in list((folder / "evaluations.csv").open())[1:]]
    assert play(folder, episodes=2) == logged
    with pytest.raises(UserError, match="must end in .gif or .mp4"):
        play(folder, video=tmp_path / "a.avi")
    with pytest.raises(UserError, match="does not apply to nec2dqn"):
        play(folder, distribution=tmp_path / "a.png")
    with pytest.raises(UserError, match="--sticky applies only to Atari"):
        play(folder, sticky=0.25)
    with pytest.raises(UserError, match="--sticky must be"):
        play(folder, sticky=2)
    with pytest.raises(UserError, match="not a run folder"):
        play(tmp_path)
