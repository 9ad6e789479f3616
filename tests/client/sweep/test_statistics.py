import numpy as np
import pytest
import scipy.stats

from tickwire.sweep._statistics import (
    interquartile_mean,
    interval,
    overlapping_groups,
    pooled_interquartile_mean,
    stratified_interval,
    widening,
)


@pytest.mark.parametrize("count", range(1, 14))
def test_the_interquartile_mean_is_scipys_trimmed_mean(count):
    values = np.random.default_rng(count).exponential(size=(3, count))
    assert interquartile_mean(values) == pytest.approx(scipy.stats.trim_mean(values, 0.25, axis=1))


SCORES = {
    "normal": scipy.stats.norm(),
    "uniform": scipy.stats.uniform(),
    "skewed": scipy.stats.lognorm(1),
}


def true_interquartile_mean(distribution):
    return distribution.expect(lb=distribution.ppf(0.25), ub=distribution.ppf(0.75)) * 2


@pytest.mark.parametrize("seeds", [4, 5, 7, 12])
@pytest.mark.parametrize("kind", SCORES)
def test_the_interval_holds_the_true_value_about_95_times_in_100(kind, seeds):
    truth = true_interquartile_mean(SCORES[kind])
    low, high = interval(SCORES[kind].rvs((600, seeds), random_state=seeds))
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.99


def test_with_many_seeds_the_interval_is_scipys_percentile_bootstrap():
    values = np.random.default_rng(1).normal(size=100)
    expected = scipy.stats.bootstrap(
        [values],
        lambda sample, axis: scipy.stats.trim_mean(sample, 0.25, axis=axis),
        method="percentile",
        n_resamples=3000,
        rng=2,
    ).confidence_interval
    assert interval(values) == pytest.approx(np.array(expected), abs=0.02)


@pytest.mark.parametrize("spreads", [[1, 1, 1, 1], [0.01, 0.5, 0.01, 0.01]], ids=["all", "one"])
def test_the_interval_over_games_holds_its_level_whichever_games_vary(spreads):
    rng, centres = np.random.default_rng(0), [-9, 0, 3, 9]
    truth = scipy.stats.trim_mean(rng.normal(centres, spreads, (10**5, 4)), 0.25, None)
    studies = rng.normal(centres, spreads, (400, 4, 4))
    low, high = np.transpose([stratified_interval(s, pooled_interquartile_mean) for s in studies])
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.99


@pytest.mark.parametrize(("conditions", "seeds"), [(5, 4), (8, 5), (16, 8)])
def test_a_study_of_equal_conditions_tells_any_apart_at_most_one_time_in_twenty(conditions, seeds):
    scores = np.random.default_rng(seeds).normal(size=(150, conditions, seeds))
    centres = interquartile_mean(scores)
    low, high = centres + widening(conditions) * (interval(scores) - centres)
    assert 0 < np.mean(low.max(1) > high.min(1)) <= 0.05


def test_groups_do_not_chain_through_a_wide_interval():
    assert overlapping_groups([(0, 1), (0.5, 3), (2, 4), (5, 5)]) == [[0, 1], [1, 2], [3]]
