"""Checkpoints: a tree of arrays and JSON values in one .npz file, with no pickle."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from nec2dqn_tf.errors import UserError

# Nested string keys. A leaf is an array, or anything that JSON holds.
State = Mapping[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file that takes the old one's place only when it is complete and on the disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(path: Path, state: State) -> None:
    """Write a state. Its arrays become members of the archive, named by their place in the tree."""
    arrays: dict[str, Any] = {}
    outline = _outline(state, "", arrays)
    arrays["outline"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def _outline(node: Any, place: str, arrays: dict[str, Any]) -> Any:
    """Return a tree with names in place of its arrays, which go into `arrays`.

    Nested in `save`, this would be a reference cycle that kept each checkpoint's arrays in memory.
    """
    if isinstance(node, Mapping):
        return {key: _outline(value, f"{place}/{key}", arrays) for key, value in node.items()}
    if isinstance(node, np.ndarray):
        arrays[place[1:]] = node
        return {"$array": place[1:]}
    return node


class _Saved(Mapping[str, Any]):
    """A saved state, whose arrays are read only when asked for."""

    def __init__(self, outline: dict[str, Any], archive: Mapping[str, np.ndarray]) -> None:
        self.outline, self.archive = outline, archive

    def __getitem__(self, key: str) -> Any:
        node = self.outline[key]
        if not isinstance(node, dict):
            return node
        return self.archive[node["$array"]] if "$array" in node else _Saved(node, self.archive)

    def __iter__(self) -> Iterator[str]:
        return iter(self.outline)

    def __len__(self) -> int:
        return len(self.outline)


@contextmanager
def opened(path: Path) -> Iterator[State]:
    """Open a checkpoint. The archive's checksums catch damage as each array is read."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            yield _Saved(json.loads(archive["outline"].tobytes()), archive)
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError) as error:
        raise UserError(f"the checkpoint {path} is damaged: {error}") from error


def random_state(random: np.random.Generator) -> str:
    """Return a generator's position, for `restore_random`."""
    return json.dumps(random.bit_generator.state)


def restore_random(random: np.random.Generator, state: str) -> None:
    """Put a generator back where `random_state` found it."""
    random.bit_generator.state = json.loads(state)
