"""Every 95% interval: of means over deals, over clusters of samples, and over training seeds."""

import functools
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from statistics import fmean, stdev

import numpy as np

from parlour.engine import Array

Z = 1.959964
IMAGINARY = Z * Z / 2  # Samples that join the real ones at each extreme.

Bounds = tuple[float, float]  # The least and the most that is possible, or infinite if unknown.
RATE: Bounds = (0.0, 1.0)
UNBOUNDED: Bounds = (-math.inf, math.inf)


@dataclass(frozen=True)
class Estimate:
    """A `mean`, whose 95% interval runs from `low` to `high`. It takes a format, as `:.1%`."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".4f"
        return f"{self.mean:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)


class Tally:
    """Running sums of independent samples, so that a match of any length fits in memory.

    `least` and `most` bound a sample. Where a bound is infinite, the most extreme sample so far
    stands in for it, and that is taken to reach at least -1 or 1.
    """

    def __init__(self, least: float = 0.0, most: float = 1.0) -> None:
        self._bounds = least, most
        self.extremes: Bounds = (
            float(least) if math.isfinite(least) else min(-1.0, most - 1),
            float(most) if math.isfinite(most) else max(1.0, least + 1),
        )
        self._count, self._sum, self._squares = 0, 0.0, 0.0

    def add(self, samples: Array) -> None:
        values = np.asarray(samples, np.float64)
        self.expect(float(values.min()), float(values.max()))
        self._count += len(values)
        self._sum += float(values.sum())
        self._squares += float(np.square(values).sum())

    def expect(self, least: float, most: float) -> None:
        """Allow for samples as extreme as these."""
        self.extremes = min(self.extremes[0], least), max(self.extremes[1], most)

    @property
    def mean(self) -> float:
        return self._sum / self._count

    @property
    def variance(self) -> float:
        """The variance of the mean, which counts the imaginary samples too."""
        return self._padded()[1]

    def estimate(self) -> Estimate:
        """Agresti and Coull's interval, with the samples' own variance and a continuity correction.

        About two imaginary samples join at each extreme. Without them a run with no wins would
        claim to be certain. Without the correction, short runs would cover less than 95%.
        """
        least, most = self.extremes
        centre, variance = self._padded()
        reach = Z * math.sqrt(variance) + (most - least) / (2 * (self._count + 2 * IMAGINARY))
        found = Estimate(self.mean, centre - reach, centre + reach)
        # A forfeit can take a return past the bounds that its game declares.
        return within(found, min(self._bounds[0], least), max(self._bounds[1], most))

    def _padded(self) -> tuple[float, float]:
        least, most = self.extremes
        count = self._count + 2 * IMAGINARY
        centre = (self._sum + IMAGINARY * (least + most)) / count
        spread = (self._squares + IMAGINARY * (least**2 + most**2)) / count - centre**2
        return centre, max(spread, 0) / count


def estimate(samples: Array, least: float = 0.0, most: float = 1.0) -> Estimate:
    """The mean of independent samples that lie from `least` to `most`."""
    tally = Tally(least, most)
    tally.add(samples)
    return tally.estimate()


def clustered_mean(sums: Array, counts: Array) -> Estimate:
    """The mean of samples that come in independent clusters, from each one's sum and count."""
    mean, clusters = float(sums.sum() / counts.sum()), int(np.count_nonzero(counts))
    squares = np.square(sums - mean * counts).sum() * clusters / (clusters - 1)
    return around(mean, float(math.sqrt(squares) / counts.sum()), clusters)


def clustered_rate(successes: Array, counts: Array) -> Estimate:
    """As `clustered_mean`, of samples that are 0 or 1. About two imaginary clusters join that are
    all 0, and two that are all 1, or a run with no failure would claim to be certain."""
    rate, size = float(successes.sum() / counts.sum()), np.average(counts, weights=counts)
    padded = counts.sum() + 2 * IMAGINARY * size
    centre = float((successes.sum() + IMAGINARY * size) / padded)
    squares = np.square(successes - centre * counts).sum()
    squares += IMAGINARY * size**2 * (centre**2 + (1 - centre) ** 2)
    arm = float(Z * math.sqrt(squares) / padded)
    return within(Estimate(rate, centre - arm, centre + arm), 0, 1)


def around(mean: float, standard_error: float, clusters: int) -> Estimate:
    """Student's interval, for an error that was estimated from so many clusters."""
    arm = student(max(clusters - 1, 1)) * standard_error
    return Estimate(mean, mean - arm, mean + arm)


def average(values: Sequence[Estimate]) -> Estimate:
    """The mean of the bounds holds however the estimates' luck is linked."""
    return Estimate(*np.mean([astuple(value) for value in values], axis=0).tolist())


def within(value: Estimate, least: float, most: float) -> Estimate:
    """With the interval cut to the values that are possible."""
    low, high = max(value.low, float(least)), min(value.high, float(most))
    return Estimate(value.mean, min(low, value.mean), max(high, value.mean))


def of_difference(bounds: Bounds) -> Bounds:
    """The bounds of the difference between two values that each have these bounds."""
    least, most = bounds
    return least - most, most - least


def error(value: Estimate) -> float:
    """The standard error that would give an interval's longer arm."""
    return max(value.mean - value.low, value.high - value.mean) / Z


def unpaired(one: Estimate, other: Estimate) -> Estimate:
    """The difference of two independent estimates, by Newcombe's method."""
    mean = one.mean - other.mean
    below = math.hypot(one.mean - one.low, other.high - other.mean)
    above = math.hypot(one.high - one.mean, other.mean - other.low)
    return Estimate(mean, mean - below, mean + above)


def across_seeds(
    runs: Sequence[Estimate], less: Sequence[Estimate] = (), *, bounds: Bounds = UNBOUNDED
) -> Estimate:
    """The mean of a method's training runs, or by how much that exceeds another method's.

    `bounds` are those of one run's score. The interval is Student's. For a difference it is
    Banerjee's, which gives each method its own quantile: Welch's pools them, and misses too often
    where one method has few seeds that lie far apart.
    """
    if len(runs) == 1 and not less:
        return runs[0]
    mean, arm = fmean(run.mean for run in runs), _arm_across(runs)
    if less:
        mean -= fmean(run.mean for run in less)
        arm = math.hypot(arm, _arm_across(less))
        bounds = of_difference(bounds)
    return within(Estimate(mean, mean - arm, mean + arm), *bounds)


def _arm_across(runs: Sequence[Estimate]) -> float:
    """The runs played the same deals, whose luck does not show in their spread, so it is added."""
    luck = Z * fmean(map(error, runs))
    if len(runs) == 1:
        return luck
    spread = stdev(run.mean for run in runs)
    return math.hypot(luck, student(len(runs) - 1) * spread / math.sqrt(len(runs)))


@functools.lru_cache
def student(freedom: float) -> float:
    """`Z` for Student's t. With t = sqrt(freedom) tan(a), a's density is a power of cos(a)."""
    if freedom > 5000:
        return Z  # To 3 parts in 10,000.
    edges = np.linspace(0, math.pi / 2, 10_001)
    density = np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), edges[1:])
    return math.sqrt(freedom) * math.tan(angle)
