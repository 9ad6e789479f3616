"""The interquartile mean, and its bootstrap interval over seeds."""

import numpy as np

RESAMPLES = 2000
# With three seeds an interval is just their range, and equal conditions part one time in ten.
FEWEST_SEEDS = 4


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """The mean along the last axis, less its lowest and highest quarter (rounded down)."""
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(-1)


def interval(values: np.ndarray) -> np.ndarray:
    """The ends of the 95 % percentile interval of `interquartile_mean`, on a new first axis."""
    count = values.shape[-1]
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    return np.percentile(interquartile_mean(values[..., draws]), [2.5, 97.5], axis=-1)


def stratified_interval(scores: np.ndarray) -> np.ndarray:
    """The interval of the interquartile mean of all of `scores`, which is seeds by games.

    Each game's seeds are resampled on their own (Agarwal and others, 2021).
    """
    seeds, games = scores.shape
    draws = np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds, games))
    resampled = scores[draws, np.arange(games)].reshape(RESAMPLES, -1)
    return np.percentile(interquartile_mean(resampled), [2.5, 97.5])


def overlapping_groups(intervals: list[tuple[float, float]]) -> list[list[int]]:
    """The largest sets of intervals that all overlap, as indices. A set can have one member."""
    # Intervals that all overlap share the lowest of their upper ends.
    groups = {
        frozenset(index for index, (low, high) in enumerate(intervals) if low <= point <= high)
        for _, point in intervals
    }
    return sorted(sorted(group) for group in groups if not any(group < other for other in groups))
