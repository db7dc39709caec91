"""Nearest-neighbour search over a dictionary's keys.

`KDTree.query` visits most of the tree in 64 dimensions. So the tree only groups the keys into equal
leaves, and a search scans the leaves whose centres are nearest, and every key written since.

The keys are stored in leaf order, with the newer ones after them. Both scans therefore read the
keys themselves, as they are now, from contiguous memory. A gap has an infinite norm.
"""

import math

import numpy as np
from sklearn.neighbors import KDTree

SMALLEST_TREE = 4_096  # fewer keys than this are quickest to scan whole
PROBES = 96  # leaves scanned per search, or more if they hold too few CANDIDATES
CANDIDATES = 32  # per neighbour wanted
TREE_AXES = 8  # the tree splits along this many principal axes


def half_norms(keys: np.ndarray) -> np.ndarray:
    """‖k‖² / 2. Ranking by this minus k·q is ranking by distance to q."""
    return np.einsum("...i,...i->...", keys, keys) / 2


def smallest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` smallest scores along the last axis, in no order."""
    return scores.argpartition(count - 1)[..., :count]


def scan(keys: np.ndarray, norms: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """The exact nearest keys to each query: (queries, count) slots."""
    return smallest(norms - queries @ keys.T, count)


def leaf_order(keys: np.ndarray) -> np.ndarray:
    """Build a KDTree, and return the places of each leaf's keys, (leaves, size).

    A few keys are there twice, to make the leaves equal.
    """
    # About 10√n leaves, so that ranking them and scanning the nearest take a like time.
    leaves = 2 ** round(math.log2(10 * math.sqrt(len(keys))))
    size = math.ceil(len(keys) / leaves)
    places = np.arange(leaves * size) * len(keys) // (leaves * size)
    axes = np.linalg.eigh(np.atleast_2d(np.cov(keys[:: len(keys) // 4_000 + 1].T)))[1]
    rotated = keys @ axes[:, -TREE_AXES:].astype(np.float32)
    # Every split is at the median, so each aligned run of `size` keys is one node of the tree.
    order = KDTree(rotated[places], leaf_size=max(size // 2, 1)).get_arrays()[1]
    return places[order].reshape(leaves, size)


class Leaves:
    """The centres of the leaves, which hold the first `covered` keys."""

    def __init__(self, centres: np.ndarray, size: int) -> None:
        self.centres = np.asfortranarray(centres)  # a product reads columns a quarter faster
        self.norms, self.size = half_norms(self.centres), size
        self.covered = len(centres) * size

    def search(
        self, keys: np.ndarray, norms: np.ndarray, queries: np.ndarray, count: int
    ) -> np.ndarray:
        """The nearest keys to each query, among the nearest leaves and the newer keys."""
        leaves, size, covered = len(self.centres), self.size, self.covered
        probes = min(max(PROBES, CANDIDATES * count // size), leaves)
        nearest = scan(self.centres, self.norms, queries, probes)
        key_blocks = keys[:covered].reshape(leaves, size, -1)
        norm_blocks = norms[:covered].reshape(leaves, size)

        scanned = probes * size
        scores = np.empty((len(queries), scanned + len(keys) - covered), np.float32)
        scores[:, :scanned] = norm_blocks.take(nearest, axis=0).reshape(len(queries), -1)
        scores[:, scanned:] = norms[covered:] - queries @ keys[covered:].T
        for score, query, near in zip(scores, queries, nearest, strict=True):
            score[:scanned] -= key_blocks.take(near, axis=0).reshape(scanned, -1) @ query

        best = smallest(scores, count)
        leaf = nearest[np.arange(len(queries))[:, None], np.minimum(best // size, probes - 1)]
        slots = np.where(best < scanned, leaf * size + best % size, best - scanned + covered)
        if np.isinf(norms[slots]).any():  # so many were evicted here that too few are left
            return scan(keys, norms, queries, count)
        return slots
