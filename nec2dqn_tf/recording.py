"""A game with the agent's Q-values beside it, as a GIF or an MP4. No screen is needed."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from nec2dqn_tf.errors import require

HEIGHT = 420
PANEL = 256
_PAPER, _INK, _BAR, _BEST = "#FFFFFF", "#222222", "#BBBBBB", "#0072B2"


def require_video() -> None:
    """Make sure that an MP4 can be written."""
    require("imageio_ffmpeg", extra="video")


def scaled(picture: np.ndarray) -> np.ndarray:
    """Bring a picture to the recording's height, and to the even width that MP4 needs."""
    width = 2 * round(picture.shape[1] * HEIGHT / picture.shape[0] / 2)
    return cv2.resize(picture, (width, HEIGHT), interpolation=cv2.INTER_NEAREST)


def write(
    path: Path, film: Sequence[tuple[np.ndarray, np.ndarray]], names: list[str], per_second: int
) -> None:
    """Write (picture, Q) pairs. All the bars share one scale."""
    every_q = np.array([q for _, q in film])
    low, high = min(every_q.min(), 0.0), max(every_q.max(), 1e-6)
    frames = (_compose(picture, q, names, low, high) for picture, q in film)
    if path.suffix.lower() == ".gif":
        next(frames).save(
            path, save_all=True, append_images=frames, duration=1000 / per_second, loop=0
        )
        return
    import imageio_ffmpeg

    size = (film[0][0].shape[1] + PANEL, HEIGHT)
    # An absolute path, or ffmpeg would take a leading dash for a flag and a colon for a protocol.
    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()), size, fps=per_second, macro_block_size=2
    )
    with closing(writer):
        writer.send(None)
        for frame in frames:
            writer.send(frame.tobytes())


def _compose(
    picture: np.ndarray, q: np.ndarray, names: list[str], low: float, high: float
) -> Image.Image:
    left = picture.shape[1]
    frame = Image.new("RGB", (left + PANEL, HEIGHT), _PAPER)
    frame.paste(Image.fromarray(picture))
    pen = ImageDraw.Draw(frame)
    pen.fontmode = "1"  # few colours keep a GIF small
    pen.text((left + 12, 10), "Q-values", _INK, font_size=18)
    row = min(48, (HEIGHT - 50) / len(q))
    zero, *ends = left + 12 + (PANEL - 24) * (np.append(0, q) - low) / (high - low)
    for action, (name, end) in enumerate(zip(names, ends, strict=True)):
        top, size = 44 + action * row, max(8, min(14, row * 0.55))
        pen.text((left + 12, top), name, _INK, font_size=size)
        pen.text((left + PANEL - 12, top), f"{q[action]:+.2f}", _INK, anchor="ra", font_size=size)
        bar = (min(zero, end), top + 0.5 * row, max(zero, end), top + 0.8 * row)
        pen.rectangle(bar, _BEST if action == q.argmax() else _BAR)
    return frame
