"""Checkpoints: a tree of arrays and JSON values in one .npz file, with no pickle."""

import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from nec2dqn_tf.errors import Damaged

# Nested string keys. A leaf is an array, or anything that JSON holds.
State = Mapping[str, Any]


@contextmanager
def replacing(path: Path, keep_as: Path | None = None) -> Iterator[IO[bytes]]:
    """Write a file that takes the old one's place only when it is complete and on the disk."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if keep_as and path.exists():
            path.replace(keep_as)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(path: Path, state: State, keep_as: Path | None = None) -> None:
    """Write a state. Its arrays become members of the archive, named by their place in the tree."""
    arrays: dict[str, Any] = {}
    outline = _outline(state, "", arrays)
    arrays["outline"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
    with replacing(path, keep_as) as file:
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


class _Missing(Damaged, KeyError):
    """A key that should be there is not."""

    __str__ = Exception.__str__


class Saved(Mapping[str, Any]):
    """A saved state, whose arrays are read only when asked for."""

    def __init__(self, outline: dict[str, Any], archive: zipfile.ZipFile) -> None:
        self.outline, self.archive = outline, archive

    def __getitem__(self, key: str) -> Any:
        if key not in self.outline:
            raise _Missing(f"the checkpoint {self.archive.filename} is damaged: it lacks {key!r}")
        node = self.outline[key]
        if not isinstance(node, dict):
            return node
        return (
            _array(self.archive, node["$array"]) if "$array" in node else Saved(node, self.archive)
        )

    def __contains__(self, key: object) -> bool:
        return key in self.outline

    def __iter__(self) -> Iterator[str]:
        return iter(self.outline)

    def __len__(self) -> int:
        return len(self.outline)


@contextmanager
def opened(path: Path) -> Iterator[Saved]:
    """Open a checkpoint. The archive's checksums catch damage as each array is read."""
    with path.open("rb") as file:
        with reading(path):
            archive = zipfile.ZipFile(file)
            outline = dict(json.loads(_array(archive, "outline").tobytes()))
        yield Saved(outline, archive)


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Blame the checkpoint for whatever goes wrong. Nothing of a user's may run inside this."""
    try:
        yield
    except Damaged:
        raise
    except Exception as error:  # zipfile and NumPy have a dozen ways to object to a flipped bit
        raise Damaged(f"the checkpoint {path} is damaged: {error}") from error


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """Read an array, unless its header claims more than the whole file holds."""
    with reading(archive.filename), archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        stored = archive.getinfo(f"{name}.npy").file_size - member.tell()
        if size != stored or size > os.path.getsize(str(archive.filename)):
            raise ValueError(f"{name} claims {size:,} bytes")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def random_state(random: np.random.Generator) -> str:
    """Return a generator's position, for `restore_random`."""
    return json.dumps(random.bit_generator.state)


def restore_random(random: np.random.Generator, state: str) -> None:
    """Put a generator back where `random_state` found it."""
    random.bit_generator.state = json.loads(state)
