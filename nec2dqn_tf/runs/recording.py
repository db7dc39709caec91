"""A game with the agent's Q-values beside it, as a GIF or an MP4. No screen is needed."""

from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from nec2dqn_tf.runs.recollection import Moment

HEIGHT = 420
PANEL = 256
THUMBNAIL = 96
_PAPER, _INK, _BAR, _BEST = "#FFFFFF", "#222222", "#BBBBBB", "#0072B2"


class Still(NamedTuple):
    """One step of a recording."""

    picture: np.ndarray
    q: np.ndarray
    moments: list[Moment]


def write(
    path: Path, film: Sequence[Still], names: list[str], per_second: int, memories: bool
) -> None:
    """Write a recording. All the bars share one scale."""
    every_q = np.array([still.q for still in film])
    low, high = min(every_q.min(), 0.0), max(every_q.max(), 1e-6)
    rows, columns = film[0].picture.shape[:2]
    width = 2 * round(columns * HEIGHT / rows / 2)  # MP4 needs it to be even
    size = (width + PANEL * (2 if memories else 1), HEIGHT)

    def compose(still: Still) -> Image.Image:
        frame = Image.new("RGB", size, _PAPER)
        frame.paste(_resized(still.picture, width, HEIGHT))
        pen = ImageDraw.Draw(frame)
        pen.fontmode = "1"  # few colours keep a GIF small
        _draw_q(pen, width, still.q, names, low, high)
        if memories:
            _draw_moments(frame, pen, width + PANEL, still.moments)
        return frame

    frames = map(compose, film)
    if path.suffix.lower() == ".gif":
        indexed = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
        next(indexed).save(
            path, save_all=True, append_images=indexed, duration=1000 / per_second, loop=0
        )
        return
    import imageio_ffmpeg

    # An absolute path, or ffmpeg would take a leading dash for a flag and a colon for a protocol.
    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()), size, fps=per_second, macro_block_size=2
    )
    with closing(writer):
        writer.send(None)
        for frame in frames:
            writer.send(frame.tobytes())


def _draw_q(pen: Any, left: int, q: np.ndarray, names: list[str], low: float, high: float) -> None:
    pen.text((left + 12, 10), "Q-values", _INK, _font(18))
    row = min(48, (HEIGHT - 50) / len(q))
    zero, *ends = left + 12 + (PANEL - 24) * (np.append(0, q) - low) / (high - low)
    for action, (name, end) in enumerate(zip(names, ends, strict=True)):
        top, font = 44 + action * row, _font(max(8, min(14, row * 0.55)))
        pen.text((left + 12, top), name, _INK, font)
        pen.text((left + PANEL - 12, top), f"{q[action]:+.2f}", _INK, font, anchor="ra")
        bar = (min(zero, end), top + 0.5 * row, max(zero, end), top + 0.8 * row)
        pen.rectangle(bar, _BEST if action == q.argmax() else _BAR)


def _draw_moments(frame: Image.Image, pen: Any, left: int, moments: list[Moment]) -> None:
    pen.text((left + 12, 10), "Memories of the best action", _INK, _font(18))
    for i, moment in enumerate(moments):
        x, y = left + 12 + i % 2 * 122, 40 + i // 2 * 126
        if moment.picture is None:
            pen.rectangle((x, y, x + THUMBNAIL, y + THUMBNAIL), _BAR)
            pen.text((x + 8, y + 42), "no longer held", _INK, _font(11))
        else:
            frame.paste(_resized(moment.picture, THUMBNAIL, THUMBNAIL), (x, y))
        step = f"\nstep {moment.step:,}" if moment.step >= 0 else ""
        text = f"{moment.weight:.0%}, return {moment.value:+.2f}{step}"
        pen.text((x, y + THUMBNAIL + 1), text, _INK, _font(11), spacing=1)


def _resized(picture: np.ndarray, width: int, height: int) -> Image.Image:
    if picture.dtype.kind == "f":  # some environments draw from 0 to 1
        picture = picture * (255 if picture.max() <= 1 else 1)
    return Image.fromarray(picture.astype(np.uint8)).resize(
        (width, height), Image.Resampling.NEAREST
    )


@cache
def _font(size: float) -> Any:
    return ImageFont.load_default(size)
