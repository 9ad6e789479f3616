import numpy as np
import pytest
import scipy.stats

from tickwire.sweep._statistics import (
    interquartile_mean,
    interval,
    overlapping_groups,
    stratified_interval,
)


@pytest.mark.parametrize("count", range(1, 14))
def test_the_interquartile_mean_is_scipys_trimmed_mean(count):
    values = np.random.default_rng(count).exponential(size=(3, count))
    assert interquartile_mean(values) == pytest.approx(scipy.stats.trim_mean(values, 0.25, axis=1))


def test_the_interval_is_scipys_percentile_bootstrap():
    values = np.random.default_rng(1).normal(size=30)
    expected = scipy.stats.bootstrap(
        [values],
        lambda sample, axis: scipy.stats.trim_mean(sample, 0.25, axis=axis),
        method="percentile",
        rng=2,
    ).confidence_interval
    assert interval(values) == pytest.approx(np.array(expected), abs=0.03)


def test_the_stratified_interval_is_scipys_bootstrap_of_each_game_apart():
    scores = np.random.default_rng(1).normal([0, 1, 3, 9], size=(10, 4))
    expected = scipy.stats.bootstrap(
        scores.T,
        lambda *games, axis: scipy.stats.trim_mean(np.concatenate(games, axis), 0.25, axis=axis),
        method="percentile",
        rng=2,
    ).confidence_interval
    assert stratified_interval(scores) == pytest.approx(np.array(expected), abs=0.03)
    # Resampling them all together would mix the games.
    assert np.ptp(interval(scores.ravel())) > 2 * np.ptp(expected)


@pytest.mark.parametrize("seeds", [4, 5, 10])
def test_equal_conditions_are_told_apart_less_than_one_time_in_twenty(seeds):
    low, high = interval(np.random.default_rng(seeds).normal(size=(300, seeds)))
    apart = (high[:, None] < low) | (low[:, None] > high)
    assert 0 < apart.mean() < 0.05


def test_groups_do_not_chain_through_a_wide_interval():
    assert overlapping_groups([(0, 1), (0.5, 3), (2, 4), (5, 5)]) == [[0, 1], [1, 2], [3]]
