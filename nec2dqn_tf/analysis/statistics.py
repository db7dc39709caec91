"""Statistics over seeds, as Agarwal et al. (2021) recommend them."""

from collections.abc import Callable, Sequence

import numpy as np

CONFIDENCE = 0.95
RESAMPLES = 2_000


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """The mean without the best and the worst quarter, along the last axis."""
    count = scores.shape[-1]
    return np.sort(scores)[..., count // 4 : count - count // 4].mean(axis=-1)


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The chance that a seed of the first scores above a seed of the second. A tie counts half."""
    return (1 + np.sign(first[..., :, None] - second[..., None, :]).mean(axis=(-2, -1))) / 2


def interval(statistic: Callable[..., np.ndarray], *strata: np.ndarray) -> tuple[float, float]:
    """The percentile bootstrap interval, with each stratum's seeds drawn from that stratum alone.

    The statistic takes the strata, and works along their last axis. One seed anywhere gives NaN.
    """
    if min(map(len, strata)) < 2:
        return np.nan, np.nan
    random = np.random.default_rng(0)
    batches = [
        statistic(*(random.choice(each, (RESAMPLES // 10, len(each))) for each in strata))
        for _ in range(10)
    ]
    low, high = _bounds(np.concatenate(batches))
    return float(low), float(high)


def band(scores: np.ndarray) -> np.ndarray:
    """The (2, points) interval of the mean of (seeds, points)."""
    seeds = len(scores)
    counts = np.random.default_rng(0).multinomial(seeds, [1 / seeds] * seeds, RESAMPLES)
    return _bounds(counts @ scores / seeds)


def pooled(statistic: Callable[[np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
    """Make a statistic of all the runs of several games."""
    return lambda *games: statistic(np.concatenate(games, axis=-1))


def mean_improvement(*pairs: np.ndarray) -> np.ndarray:
    """The probability of improvement, averaged over games: first, second, first, second, ..."""
    each: Sequence[np.ndarray] = list(
        map(probability_of_improvement, pairs[::2], pairs[1::2], strict=True)
    )
    return np.mean(each, axis=0)


def _bounds(resampled: np.ndarray) -> np.ndarray:
    return np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
