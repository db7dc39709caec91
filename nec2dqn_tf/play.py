"""Watching a saved agent: its scores, a recording, and the returns that it expects."""

from contextlib import ExitStack, closing
from pathlib import Path
from statistics import fmean

import numpy as np

from nec2dqn_tf import api, environments, layout, recording
from nec2dqn_tf.analysis import diagnostics
from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError

_TAUS = np.linspace(0.0025, 0.9975, 200, dtype=np.float32)


def play(
    folder: Path,
    *,
    episodes: int = 5,
    seed: int = 0,
    sticky: float | None = None,
    video: Path | None = None,
    video_steps: int = 1_000,
    distribution: Path | None = None,
    at: int = 0,
    trust: bool = False,
) -> list[float]:
    """Play test episodes, and print and return their scores."""
    if min(episodes, video_steps) < 1 or min(seed, at) < 0:
        raise UserError(
            "--episodes and --video-steps must be at least 1, --seed and --at at least 0"
        )
    _check_output(video, ".gif", ".mp4")
    _check_output(distribution, ".png", ".pdf")
    api.refuse_untrusted(str(layout.read_record(folder).get("env")), trust)
    agent = api.load(folder, trust=trust).agent
    if distribution and not agent.config.applies("quantiles"):
        raise UserError(
            f"--distribution does not apply to {agent.config.agent}, which learns means"
        )
    config = agent.config
    if sticky is not None:
        config = Config(**config.settings() | {"sticky": sticky})
    from nec2dqn_tf import evaluation

    with ExitStack() as stack:
        worlds = [
            stack.enter_context(closing(environments.make(config, render=drawn)))
            for drawn in [video is not None] + [False] * (episodes - 1)
        ]
        names = worlds[0].action_names()
        film = []
        for step, (games, q) in enumerate(evaluation.test_steps(agent, worlds, seed)):
            if video and step < video_steps and not games[0].over:
                film.append((recording.scaled(worlds[0].picture()), q[0]))
            if distribution and step == at and not games[0].over:
                state = games[0].state
                screen = state[-1] if agent.task.images else None
                quantiles = agent.quantiles(state[None], _TAUS)[0]
                diagnostics.draw_distribution(distribution, _TAUS, quantiles, names, screen)

    scores = [game.score for game in games]
    print(f"scores at step {agent.step:,}: {', '.join(f'{score:g}' for score in scores)}")
    print(f"mean: {fmean(scores):g}")
    if video:
        recording.write(video, film, names, per_second=15 if worlds[0].frames_per_step > 1 else 30)
    if distribution and at >= len(games[0].actions):
        raise UserError(f"--at {at} is too late: the episode had {len(games[0].actions)} steps")
    return scores


def _check_output(path: Path | None, *suffixes: str) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise UserError(f"cannot write {path}: there is no folder {path.parent}")
    if path.suffix.lower() == ".mp4":
        recording.require_video()
