import imageio_ffmpeg
import numpy as np
import pytest
from helpers import TABLE, TINY_PONG, files, small
from PIL import Image

from nec2dqn_tf import UserError, cli, load, train
from nec2dqn_tf.runs.play import play
from nec2dqn_tf.runs.recollection import Recollection


def test_pong_is_recorded_with_its_q_values_memories_and_distribution(tmp_path):
    settings = dict(steps=25, max_episode_steps=25, eval_episodes=0, plain_pixels=True)
    folder = train(small("nec2qr-dqn", out=tmp_path / "r", **settings, **TINY_PONG))
    before = files(folder)
    words = ["--video", tmp_path / "a.gif", "--distribution", tmp_path / "a.png", "--at", 20]
    assert cli.main(["play", str(folder), "--memories", "--episodes", "1", *map(str, words)]) == 0
    with Image.open(tmp_path / "a.gif") as gif, Image.open(tmp_path / "a.png") as picture:
        assert gif.size == (320 + 2 * 256, 420) and gif.n_frames > 9 and picture.format == "PNG"
    assert files(folder) == before


def test_a_memory_shows_its_own_frame_while_the_replay_holds_it(tmp_path):
    settings = dict(learning_starts=999, eval_episodes=0, replay_size=64, dnd_size=99, steps=60)
    sizes = {name: value for name, value in TINY_PONG.items() if name != "env"}
    agent = load(train(small("nec", env="Spot-v0", out=tmp_path, **settings, **sizes)))
    with Recollection(agent) as past:
        frames = past.replay["slots"]["0"]
        slot = frames[np.flatnonzero(frames["after"])[-1]]
        state = np.stack([slot["frame"]] * 4)
        moments = past.of(state, slot["action"])
        assert ((moments[0].picture == 255) == (slot["frame"] == 250)).all()
        others = [m for s in frames["frame"] for m in past.of(np.stack([s] * 4), 0)]
        assert {(m.step < 28, m.picture is None) for m in others} == {(True, True), (False, False)}


def test_sticky_actions_change_the_game_that_is_played(tmp_path):
    settings = dict(steps=1, max_episode_steps=20, eval_epsilon=1, plain_pixels=True)
    folder = train(small(TABLE, env="ALE/Pong-v5", out=tmp_path, eval_episodes=0, **settings))
    films = []
    for sticky in (None, 0, 1):
        play(folder, episodes=1, video=tmp_path / "a.gif", sticky=sticky, trust=True)
        films.append((tmp_path / "a.gif").read_bytes())
    assert films[0] == films[1] != films[2]
    play(folder, episodes=1, video=tmp_path / "-a: b.mp4", video_steps=12, trust=True)
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "-a: b.mp4")[0] == 12


def test_play_repeats_the_last_evaluation_and_refuses_what_it_cannot_do(tmp_path, capsys):
    folder = train(small(TABLE, out=tmp_path, steps=100, eval_epsilon=0.5))
    logged = [float(line.split(",")[3]) for line in list((folder / "evaluations.csv").open())[1:]]
    assert play(folder, episodes=2, trust=True) == logged
    assert f"standard deviation {np.std(logged, ddof=1):.3g}," in capsys.readouterr().out
    for options, message in [
        (dict(video=tmp_path / "a.avi"), "must end in .gif or .mp4"),
        (dict(distribution=tmp_path / "a.png"), "learns means"),
        (dict(sticky=0.25), "--sticky applies only to Atari"),
        (dict(sticky=2), "--sticky must be"),
        (dict(memories=True), "give --video"),
    ]:
        with pytest.raises(UserError, match=message):
            play(folder, trust=True, **options)
