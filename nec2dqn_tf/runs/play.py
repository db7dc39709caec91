"""Watching a saved agent: its scores, a recording, and the returns that it expects."""

from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from nec2dqn_tf import api
from nec2dqn_tf.errors import UserError, require
from nec2dqn_tf.naming import refuse_untrusted
from nec2dqn_tf.runs import format, recording
from nec2dqn_tf.runs.datasets import Recorder
from nec2dqn_tf.runs.recollection import Recollection

MOST_VIDEO_STEPS = 30_000
_TAUS = np.linspace(0.0025, 0.9975, 200, dtype=np.float32)


def play(
    folder: Path,
    *,
    episodes: int = 5,
    seed: int = 0,
    sticky: float | None = None,
    best: bool = False,
    video: Path | None = None,
    video_steps: int = 1_000,
    memories: bool = False,
    distribution: Path | None = None,
    at: int = 0,
    dataset: Path | None = None,
    trust: bool = False,
) -> list[float]:
    """Play evaluation episodes, and print and return their scores."""
    if not 1 <= video_steps <= MOST_VIDEO_STEPS or at < 0:
        raise UserError(
            f"--video-steps must be from 1 to {MOST_VIDEO_STEPS:,}, and --at at least 0"
        )
    if memories and not video:
        raise UserError("--memories are drawn in a recording, so give --video too")
    check_output(video, ".gif", ".mp4")
    check_output(distribution, ".png", ".pdf")
    if dataset:
        Recorder.check(dataset)
    refuse_untrusted(format.any_record(folder)["env"], trust)
    saved = api.load(folder, best=best, trust=trust)
    agent = saved.agent
    if distribution:  # an agent without quantiles says so now
        agent.quantiles(np.zeros((1, *saved.task.shape), saved.task.dtype), _TAUS)

    asked = {} if sticky is None else {"sticky": sticky}
    with ExitStack() as stack:
        past = stack.enter_context(Recollection(saved)) if memories else None
        games = saved.evaluation(episodes, stack, render=bool(video), seed=seed, **asked)
        first, film = games.episodes[0], []
        names = first.environment.action_names()
        recorder = Recorder(games.episodes, saved.config.replace(**asked)) if dataset else None
        for step, q in enumerate(games.steps(agent.q_values)):
            if recorder:
                recorder.note()
            if video and step < video_steps and not first.over:
                recalled = past.of(first.state, int(q.argmax())) if past else []
                film.append(recording.Still(first.environment.render().copy(), q, recalled))
            if distribution and step == at and not first.over:
                from nec2dqn_tf.analysis.diagnostics import draw_distribution

                screen = first.state[-1] if saved.task.large else None
                quantiles = agent.quantiles(first.state[None], _TAUS)[0]
                draw_distribution(distribution, _TAUS, quantiles, names, screen)
        if recorder and dataset:
            recorder.write(dataset)

    scores = games.scores
    print(f"scores at step {saved.step:,}: {', '.join(f'{score:g}' for score in scores)}")
    spread = f", standard deviation {stdev(scores):.3g}" if len(scores) > 1 else ""
    print(f"mean: {fmean(scores):g}{spread}, from {min(scores):g} to {max(scores):g}")
    if video:
        per_second = 15 if first.environment.frames_per_step > 1 else 30
        recording.write(video, film, names, per_second, memories)
    if distribution and at >= len(first.actions):
        raise UserError(f"--at {at} is too late: the episode had {len(first.actions)} steps")
    return scores


def check_output(path: Path | None, *suffixes: str) -> None:
    """Refuse a file that could not be written, before any long work."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise UserError(f"cannot write {path}: there is no folder {path.parent}")
    if path.suffix.lower() == ".mp4":
        require("imageio_ffmpeg", extra="video")
