"""The interquartile mean, and its 95 % confidence interval over seeds.

A plain percentile bootstrap is too narrow for the few seeds that studies can afford: with four
it covers the true value 88 % of the time. So each half of it is stretched by the factor that turns
a normal interval into Student's. tests/client/sweep/test_statistics.py measures the coverage.
"""

import functools
from collections.abc import Callable

import numpy as np

RESAMPLES = 2000
# Below this, an interval's level holds only for normally distributed scores, so none is given.
FEWEST_SEEDS = 4
MOST_UNCORRECTED = 5

_NORMAL_QUANTILE = 1.959964
# Enough to estimate one game's share of the variance, which only sets the degrees of freedom.
_RESAMPLES_OF_ONE_GAME = 100

# From scores whose last two axes are seeds and games, to one number for each such table.
Statistic = Callable[[np.ndarray], np.ndarray]


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis, less its lowest and highest quarter (rounded down)."""
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(-1)


def pooled_interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """The `Statistic` that takes every seed of every game together."""
    return interquartile_mean(scores.reshape(*scores.shape[:-2], -1))


def interval(values: np.ndarray) -> np.ndarray:
    """The ends of the interval of `interquartile_mean`, on a new first axis."""
    count = values.shape[-1]
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    resampled = interquartile_mean(values[..., draws])
    return _stretched(interquartile_mean(values), resampled, stretch(count))


def stratified_interval(scores: np.ndarray, statistic: Statistic) -> np.ndarray:
    """The ends of the interval of a statistic of `scores`, which is seeds by games.

    Each game's seeds are resampled separately (Agarwal and others, 2021).
    """
    seeds, games = scores.shape
    draws = np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds, games))
    resampled = scores[draws, np.arange(games)]
    # Satterthwaite's rule: only the games that contribute variance add degrees of freedom.
    variances = np.array(
        [
            statistic(np.where(is_game, resampled[:_RESAMPLES_OF_ONE_GAME], scores)).var()
            for is_game in np.eye(games, dtype=bool)
        ]
    )
    effective_games = 1 / np.sum((variances / variances.sum()) ** 2) if variances.any() else 1
    return _stretched(statistic(scores), statistic(resampled), stretch(seeds, effective_games))


def stretch(seeds: int, games: float = 1) -> float:
    """How much wider Student's interval is than the bootstrap's, for a mean of normal scores."""
    from scipy.special import stdtrit

    quantile = stdtrit((seeds - 1) * games, 0.975)
    return float(quantile / _NORMAL_QUANTILE * np.sqrt(seeds / (seeds - 1)))


@functools.cache
def widening(conditions: int) -> float:
    """The factor for the intervals of equal conditions, at which all overlap 95 times in 100.

    This is Tukey's range test. Up to five conditions, 95 % intervals are wide enough as they are.
    """
    if conditions <= MOST_UNCORRECTED:
        return 1.0
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(0.95, conditions, np.inf) / (2 * _NORMAL_QUANTILE))


def _stretched(estimate: np.ndarray, resampled: np.ndarray, factor: float) -> np.ndarray:
    low, high = np.percentile(resampled, [2.5, 97.5], axis=-1)
    ends = np.array([np.minimum(low, estimate), np.maximum(high, estimate)])
    return estimate + factor * (ends - estimate)


def overlapping_groups(intervals: list[tuple[float, float]]) -> list[list[int]]:
    """The largest sets of intervals that all overlap, as indices. A set can have one member."""
    # Intervals that all overlap share the lowest of their upper ends.
    groups = {
        frozenset(index for index, (low, high) in enumerate(intervals) if low <= point <= high)
        for _, point in intervals
    }
    return sorted(sorted(group) for group in groups if not any(group < other for other in groups))
