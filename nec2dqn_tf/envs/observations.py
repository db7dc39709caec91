"""From an environment's observations to frames, and from frames to states."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from gymnasium import spaces

from nec2dqn_tf.errors import UserError

SCREEN = 84
LARGE = 32  # a picture with sides this long is a screen, and a smaller one a grid
HISTORY = 4  # grey screens in a state


def shrink(grey: np.ndarray) -> np.ndarray:
    """Resize a grey image to 84×84."""
    return cv2.resize(grey, (SCREEN, SCREEN), interpolation=cv2.INTER_AREA)


class Observations:
    """How one space's observations become frames: vectors, small grids, or 84×84 screens.

    With a `stack`, each observation is that many of `space`, of which only the last is new.
    """

    def __init__(self, space: spaces.Space[Any], stack: int = 0, flatten: bool = False) -> None:
        self.space, self.stack, self.flatten = space, stack, flatten
        self.only_key = None  # of a dictionary that holds nothing else
        inner: Any = space
        if isinstance(space, spaces.Dict) and len(space) == 1:
            self.only_key, inner = next(iter(space.items()))
        self.box: Any = inner
        self.could_be_picture = is_picture(inner)
        self.picture = self.could_be_picture and not flatten
        self.history, self.screen, self.dtype = 1, False, "float32"
        if not self.picture:
            self.frame_shape: tuple[int, ...] = (spaces.flatdim(inner),)
            self.state_shape: tuple[int, ...] = (1, *self.frame_shape)
            return

        shape = self.box.shape[-3:]
        self.channels_last = len(shape) == 3 and _channels_are_last(shape)
        self.screen = min(shape[:2] if self.channels_last else shape[-2:]) >= LARGE
        bounds = float(np.min(getattr(inner, "low", 0))), float(np.max(getattr(inner, "high", 1)))
        # Screens of floats from 0 to 1 or to 255 began as bytes, and take a quarter of the room.
        self.gain = 255 if self.screen and bounds == (0, 1) and self.box.dtype.kind == "f" else 1
        whole = self.box.dtype.kind in "biu" or (self.screen and bounds in ((0, 1), (0, 255)))
        if whole and bounds[0] >= 0 and bounds[1] <= 255:
            self.dtype = "uint8"
        planes = self._planes(np.zeros(self.box.shape, self.box.dtype))
        self.frame_shape = planes.shape[1:] if len(planes) == 1 else planes.shape
        self.history = stack or (HISTORY if self.screen and len(planes) == 1 else 1)
        self.state_shape = (self.history * len(planes), *planes.shape[1:])

    def frame(self, observation: Any) -> np.ndarray:
        """Return what is new in an observation, as a frame."""
        return self._frame(observation[-1] if self.stack else observation)

    def states(self, given: Any) -> tuple[np.ndarray, bool]:
        """Return a user's observation, or batch of them, as states; and whether it was a batch."""
        if not isinstance(self.space, spaces.Box | spaces.MultiBinary):
            batch = not _holds(self.space, given)
            if batch and not (_listed(given) and all(_holds(self.space, x) for x in given)):
                raise UserError(f"the observation must be one of {self.space}, or a list of them")
            frames = [self._frame(each) for each in (given if batch else [given])]
            return np.reshape(frames, (-1, *self.state_shape)), batch

        array, forms = np.asarray(given), self._forms()
        for batch in (False, True):
            convert = forms.get(array.shape[batch:])
            if convert and array.size and array.dtype.kind in "biuf":
                if self.screen and self.box.dtype == np.uint8 and array.dtype.kind == "f":
                    raise UserError(f"the observation must be uint8 pixels, got {array.dtype}")
                states = convert(array if batch else array[None]).astype(self.dtype, copy=False)
                return states.reshape(-1, *self.state_shape), batch
        hint = ""
        if array.shape == self.box.shape:
            hint = f"; gymnasium.wrappers.FrameStackObservation(env, {self.history}) stacks frames"
        wanted = " or ".join(map(str, forms))
        raise UserError(
            f"the observation must have shape {wanted}, alone or in a batch, "
            f"got {array.dtype} {array.shape}{hint}"
        )

    def __str__(self) -> str:
        if not self.picture:
            flat = len(self.box.shape or ()) == 1 and isinstance(self.box, spaces.Box)
            shape = self.box.shape
            source = f"an array of shape {shape}" if shape else type(self.box).__name__
            return f"{self.frame_shape[0]:,} numbers" + (
                "" if flat else f", flattened from {source}"
            )
        channels, height, width = self.state_shape
        if self.history > 1:
            return f"the last {self.history} frames, as {channels} planes of {height}×{width}"
        return f"a picture of {height}×{width}, with {channels} channel{'s' * (channels > 1)}"

    def _forms(self) -> dict[tuple[int, ...], Callable[[np.ndarray], np.ndarray]]:
        """The shapes in which a state may be given, and what turns a batch of each into states."""
        own = (self.history, *self.box.shape) if self.stack or self.history > 1 else self.box.shape
        if not self.picture:
            return {own: lambda batch: batch}

        def convert(batch: np.ndarray) -> np.ndarray:
            return np.array([self._planes(x) for x in batch.reshape(-1, *self.box.shape)])

        forms: dict[tuple[int, ...], Any] = {own: convert}
        if self.screen and self.gain == 1:
            forms.setdefault((SCREEN, SCREEN, self.state_shape[0]), lambda x: np.moveaxis(x, 3, 1))
            forms[self.state_shape] = lambda batch: batch
        return forms

    def _frame(self, observation: Any) -> np.ndarray:
        if self.only_key is not None:
            observation = observation[self.only_key]
        if not isinstance(self.box, spaces.Box | spaces.MultiBinary):
            return np.array(spaces.flatten(self.box, observation), np.float32)
        if np.shape(observation) != self.box.shape:
            raise ValueError(f"its shape is {np.shape(observation)}, not {self.box.shape}")
        if not self.picture:
            return np.array(observation, np.float32).ravel()
        return self._planes(np.asarray(observation)).reshape(self.frame_shape)

    def _planes(self, picture: np.ndarray) -> np.ndarray:
        """Return (channels, height, width). A screen is shrunk, and made grey if it has colours."""
        if picture.ndim == 4:
            return np.concatenate([self._planes(each) for each in picture])
        if self.dtype == "uint8" and picture.dtype.kind == "f":
            if not np.isfinite(picture).all():
                raise ValueError("it is not finite")
            picture = np.rint(picture * self.gain).clip(0, 255)
        picture = picture.astype(self.dtype)
        planes = np.moveaxis(picture, 2, 0) if self.channels_last else picture
        planes = planes.reshape(-1, *planes.shape[-2:])
        if not self.screen:
            return planes
        if len(planes) == 3:
            planes = cv2.cvtColor(np.moveaxis(planes, 0, 2), cv2.COLOR_RGB2GRAY)[None]
        return np.array([shrink(plane) for plane in planes])


def is_picture(space: spaces.Space[Any]) -> bool:
    """Say whether a space holds pictures. A small table of floats is taken for a vector."""
    if not isinstance(space, spaces.Box | spaces.MultiBinary) or not 2 <= len(space.shape) <= 4:
        return False
    shape = space.shape[-3:]
    if len(shape) == 2:
        return min(shape) >= (LARGE if np.dtype(space.dtype).kind == "f" else 3)
    return min(shape[:2] if _channels_are_last(shape) else shape[1:]) >= 3


def _channels_are_last(shape: tuple[int, ...]) -> bool:
    """The picture's sides are the two equal lengths, or else the two longest."""
    first, middle, last = shape
    return first == middle if middle in (first, last) else last <= first


def _listed(given: Any) -> bool:
    return (isinstance(given, list | tuple) or np.ndim(given) > 0) and len(given) > 0


def _holds(space: spaces.Space[Any], given: Any) -> bool:
    """As `space.contains`, but a box takes any numbers of its shape, as a network does."""
    if isinstance(space, spaces.Dict):
        same = isinstance(given, dict) and given.keys() == space.keys()
        return same and all(_holds(space[key], given[key]) for key in given)
    if isinstance(space, spaces.Tuple):
        same = isinstance(given, tuple | list | np.ndarray) and len(given) == len(space)
        return same and all(map(_holds, space, given, strict=True))
    if isinstance(space, spaces.Box):
        return np.shape(given) == space.shape
    return space.contains(given)
