import math

import numpy as np
import pytest
from scipy import stats

from parlour import Estimate
from parlour.evaluation.intervals import (
    UNBOUNDED,
    Tally,
    across_seeds,
    clustered_mean,
    clustered_rate,
    estimate,
)
from parlour.evaluation.sequential import Comparison


@pytest.mark.parametrize("deals", [2, 10, 100, 1000])
def test_wins_and_losses_are_covered_at_every_rate(deals):
    """Exactly, by adding up the chances of the outcomes whose interval holds the rate."""
    wins = np.arange(deals + 1)
    intervals = [estimate(np.arange(deals) < count) for count in wins]
    low, high = np.array([(found.low, found.high) for found in intervals]).T
    edge = np.geomspace(1e-5, 0.5, 150)
    rates = np.concatenate([edge, 1 - edge])[:, None]
    coverage = (stats.binom.pmf(wins, deals, rates) * (low <= rates) * (rates <= high)).sum(1)
    assert coverage.min() >= 0.95


@pytest.mark.parametrize("deals", [10, 30, 300])
def test_skewed_returns_with_no_known_extremes_are_covered(deals):
    runs = np.random.default_rng(0).binomial(54, 1 / 9, (2000, deals)) * 9 / 8 - 54 / 8
    intervals = [estimate(returns, *UNBOUNDED) for returns in runs]
    assert np.mean([found.low <= 0 <= found.high for found in intervals]) > 0.94


def test_a_long_run_is_no_wider_than_the_normal_interval():
    samples = np.random.default_rng(0).choice([0, 0.5, 1], 100_000, p=[0.1, 0.7, 0.2])
    found = estimate(samples)
    assert found.mean == pytest.approx(samples.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * stats.sem(samples), rel=0.01)


def test_a_run_with_one_outcome_is_not_certain():
    none, every = estimate(np.zeros(100)), estimate(np.ones(100))
    assert (none.low, none.mean, every.mean, every.high) == (0, 0, 1, 1)
    assert 0.03 < none.high < 0.05
    assert every.low == pytest.approx(1 - none.high)


def test_an_interval_is_cut_at_known_bounds_and_at_no_others():
    returns = np.array([9.0, 10.0])
    found = estimate(returns, *UNBOUNDED)
    assert found.low < 9 < 10 < found.high
    assert estimate(returns, -math.inf, 10).high == 10


@pytest.mark.parametrize("bounds", [(-6.75, 54), UNBOUNDED])
def test_a_rare_and_large_difference_between_returns_is_covered(bounds):
    """A perfect player scores 54. The other scores 0 in three games of a thousand."""
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        comparison = Comparison(bounds)
        comparison.add([54.0 * (rng.random(200) > 0.003)], [np.full(200, 54.0)])
        held.append(comparison.difference().low <= -0.162 <= comparison.difference().high)
    assert np.mean(held) >= 0.95


@pytest.mark.parametrize(("few", "many"), [(2, 5), (2, 10), (3, 3)])
def test_a_few_noisy_seeds_against_steady_ones_are_covered(few, many):
    rng, held = np.random.default_rng(0), []
    for _ in range(1500):
        noisy, steady = rng.normal(0, 3, few).tolist(), rng.normal(0, 1, many).tolist()
        found = across_seeds(
            [Estimate(x, x, x) for x in noisy], [Estimate(x, x, x) for x in steady]
        )
        held.append(found.low <= 0 <= found.high)
    assert np.mean(held) >= 0.94


def test_an_interval_across_seeds_stays_within_what_is_possible():
    runs = [Estimate(x, x - 0.01, x + 0.01) for x in (-0.9, -0.5)]
    assert across_seeds(runs).low < -1 == across_seeds(runs, bounds=(-1, 1)).low
    lead = across_seeds(runs, [Estimate(0.9, 0.8, 1.0)], bounds=(-1, 1))
    assert (lead.mean, lead.low) == pytest.approx((-1.6, -2))


def test_samples_may_come_in_parts():
    samples, tally = np.random.default_rng(0).normal(3, 5, 100), Tally(-1, 1)
    for part in np.split(samples, [1, 40]):
        tally.add(part)
    assert vars(tally.estimate()) == pytest.approx(vars(estimate(samples, -1, 1)))


def test_an_estimate_takes_a_format():
    assert f"{Estimate(0.5, 0.25, 0.75):.0%}" == "50% (25% to 75%)"


@pytest.mark.parametrize("size", [5, 200, 20_000])
def test_clusters_of_one_sample_get_students_interval(size):
    samples = np.random.default_rng(0).normal(size=size)
    found = clustered_mean(samples, np.ones(size))
    wanted = stats.ttest_1samp(samples, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(wanted), rel=1e-3)


@pytest.mark.parametrize("interval", [clustered_mean, clustered_rate])
def test_a_clustered_mean_covers_when_a_clusters_samples_stand_or_fall_together(interval):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(1000):
        counts = rng.integers(0, 20, 100)
        found = interval(counts * (rng.random(100) < 0.7), counts)
        covered.append(found.low <= 0.7 <= found.high)
    assert 0.93 < np.mean(covered) < 0.975
