"""Nearest-neighbour search over a dictionary's keys.

`KDTree.query` visits most of the tree in 64 dimensions. So the tree only groups the keys into equal
leaves, and a search scans the leaves whose centres are nearest, and every key written since.

The keys are stored in leaf order, with the newer ones after them. A scan therefore reads the keys
themselves, as they are now, from contiguous memory. A gap has an infinite norm.
"""

import math

import numba
import numpy as np

SMALLEST_TREE = 2**19  # keys × their width
TREE_AXES = 4  # principal axes that a tree splits along, into about 2⁴ parts
BRANCH = 8  # leaves whose centres are looked at only if the centre of them all is near
PROBES = 1.15  # times √leaves are scanned, or more if they hold too few CANDIDATES
CANDIDATES = 32  # per neighbour wanted

_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
Found = tuple[np.ndarray, np.ndarray]  # slots and squared distances, (queries, count), in no order


@_compiled
def _offer(
    keys: np.ndarray,
    norms: np.ndarray,
    start: int,
    stop: int,
    query: np.ndarray,
    slots: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer a run of keys to a heap of the nearest so far, whose first entry is its farthest.

    Differences are squared, rather than products expanded, so that keys far from the origin keep
    their precision.
    """
    for slot in range(max(start, 0), stop):  # the compiler then knows that no index is negative
        distance = np.float32(0)
        for axis in range(len(query)):
            gap = keys[slot, axis] - query[axis]
            distance += gap * gap
        if distance < distances[0] and norms[slot] < np.inf:
            parent = 0
            while 2 * parent + 1 < len(slots):
                child = 2 * parent + 1
                if child + 1 < len(slots) and distances[child + 1] > distances[child]:
                    child += 1
                if distances[child] <= distance:
                    break
                slots[parent], distances[parent], parent = slots[child], distances[child], child
            slots[parent], distances[parent] = slot, distance


@_compiled
def _heaps(queries: int, count: int) -> Found:
    return np.zeros((queries, count), np.int64), np.full((queries, count), np.inf, np.float32)


@_compiled
def scan(keys: np.ndarray, norms: np.ndarray, queries: np.ndarray, count: int) -> Found:
    """The exact nearest keys to each query."""
    slots, distances = _heaps(len(queries), count)
    for start in range(0, len(keys), 256):  # which stay in the cache for all the queries
        for i in range(len(queries)):
            _offer(
                keys, norms, start, min(start + 256, len(keys)), queries[i], slots[i], distances[i]
            )
    return slots, distances


@_compiled
def _scan_runs(
    keys: np.ndarray,
    norms: np.ndarray,
    queries: np.ndarray,
    runs: np.ndarray,
    size: int,
    count: int,
) -> Found:
    """The nearest keys to each query, among its own runs of `size` keys."""
    slots, distances = _heaps(len(queries), count)
    for i in range(len(queries)):
        for run in runs[i][::-1]:  # a heap's nearer entries are its later ones
            _offer(keys, norms, run * size, (run + 1) * size, queries[i], slots[i], distances[i])
    return slots, distances


@_compiled
def _search(
    keys: np.ndarray,
    norms: np.ndarray,
    branches: np.ndarray,
    centres: np.ndarray,
    size: int,
    probes: int,
    queries: np.ndarray,
    count: int,
) -> Found:
    no_gaps = np.zeros(len(centres), np.float32)
    near = scan(branches, no_gaps, queries, min(probes * 2 // 3, len(branches)))
    near = _scan_runs(centres, no_gaps, queries, near[0], BRANCH, probes)
    slots, distances = _scan_runs(keys, norms, queries, near[0], size, count)
    for i in range(len(queries)):
        _offer(keys, norms, len(centres) * size, len(keys), queries[i], slots[i], distances[i])
        if distances[i, 0] == np.inf:  # so many were evicted here that too few are left
            distances[i, :] = np.inf
            _offer(keys, norms, 0, len(keys), queries[i], slots[i], distances[i])
    return slots, distances


@_compiled
def subtract_at(keys: np.ndarray, slots: np.ndarray, steps: np.ndarray) -> None:
    """`np.subtract.at` for rows, where it is slow: a key that was read twice gets both steps."""
    for i, j in np.ndindex(slots.shape):
        key, step = keys[slots[i, j]], steps[i, j]
        for axis in range(len(key)):
            key[axis] -= step[axis]


def worth_a_tree(keys: np.ndarray) -> bool:
    """Say whether there are too many keys to scan whole."""
    return keys.size >= SMALLEST_TREE and len(keys) >= 256


def leaf_order(keys: np.ndarray) -> np.ndarray:
    """Build the tree, and return the places of each leaf's keys, (leaves, size).

    A few keys are there twice, to make the leaves equal.
    """
    # About 10√n leaves, so that ranking them and scanning the nearest take a like time.
    leaves = 2 ** round(math.log2(10 * math.sqrt(len(keys))))
    size = math.ceil(len(keys) / leaves)
    return _split(keys, np.arange(leaves * size) * len(keys) // (leaves * size), size)


def _split(keys: np.ndarray, places: np.ndarray, size: int) -> np.ndarray:
    """Split some keys by a KDTree along their own principal axes, and then each part along its.

    Axes of the whole dictionary would need twice the leaves scanned for the same recall.
    """
    from sklearn.neighbors import KDTree  # it takes most of a second to import

    leaves = len(places) // size
    parts = leaves if leaves <= 2 * 2**TREE_AXES else 2**TREE_AXES
    sample = keys[places[:: len(places) // 2_000 + 1]]
    axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))[1][:, -TREE_AXES:]
    rotated = (keys.take(places, axis=0) - sample[0]) @ axes.astype(np.float32)
    # Every split is at the median, so each aligned run of keys is one node of the tree.
    tree = KDTree(rotated, leaf_size=max(len(places) // parts // 2, 1))
    split = places[tree.get_arrays()[1]].reshape(parts, -1)
    return split if parts == leaves else np.concatenate([_split(keys, p, size) for p in split])


class Leaves:
    """The centres of the leaves, which hold the first `covered` keys."""

    def __init__(self, centres: np.ndarray, size: int) -> None:
        self.centres, self.size = np.ascontiguousarray(centres), size
        self.branches = self.centres.reshape(-1, BRANCH, centres.shape[1]).mean(axis=1)
        self.covered = len(centres) * size

    def search(self, keys: np.ndarray, norms: np.ndarray, queries: np.ndarray, count: int) -> Found:
        """The nearest keys to each query, among the nearest leaves and the newer keys."""
        leaves, size = len(self.centres), self.size
        probes = min(max(int(PROBES * math.sqrt(leaves)), CANDIDATES * count // size), leaves)
        return _search(keys, norms, self.branches, self.centres, size, probes, queries, count)
