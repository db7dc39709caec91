"""Statistics over seeds, as Agarwal et al. (2021) recommend them."""

from collections.abc import Callable

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 2_000


def interquartile_mean(scores: np.ndarray, axis: int = 0) -> np.ndarray:
    """The mean without the best and the worst quarter."""
    return stats.trim_mean(scores, 0.25, axis=axis)


def interval(
    scores: np.ndarray, statistic: Callable[..., np.ndarray] = np.mean
) -> tuple[np.ndarray, np.ndarray]:
    """The percentile bootstrap interval over the first axis, the seeds. One seed gives NaN."""
    if len(scores) < 2:
        return np.full(scores.shape[1:], np.nan), np.full(scores.shape[1:], np.nan)
    result = stats.bootstrap(
        (scores,),
        statistic,
        n_resamples=RESAMPLES,
        batch=200,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    return result.confidence_interval


def band(scores: np.ndarray) -> np.ndarray:
    """The (2, points) interval of the mean of (seeds, points), over each point's own seeds."""
    bounds = np.full((2, scores.shape[1]), np.nan)
    present = ~np.isnan(scores)
    for seeds in np.unique(present, axis=1).T:
        points = (seeds == present.T).all(axis=1)
        bounds[:, points] = interval(scores[seeds][:, points])
    return bounds


def probability_of_improvement(first: np.ndarray, second: np.ndarray) -> float:
    """The chance that a seed of the first scores above a seed of the second. A tie counts half."""
    wins = stats.mannwhitneyu(first, second, method="asymptotic").statistic
    return float(wins) / (len(first) * len(second))
