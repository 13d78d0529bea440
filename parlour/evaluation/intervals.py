"""Every 95% interval: of means over deals, over clusters of samples, and over training seeds."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from parlour.engine import Array

Z = 1.959964
IMAGINARY = Z * Z / 2  # Samples that join the real ones at each extreme.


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

    `least` and `most` are the extremes of a sample. Returns have no known ones, so a sample
    beyond them makes the extremes seen stand in.
    """

    def __init__(self, least: float = 0.0, most: float = 1.0) -> None:
        self._stated = self.extremes = float(least), float(most)
        self._count, self._sum, self._squares = 0, 0.0, 0.0

    def add(self, samples: Array) -> None:
        values = np.asarray(samples, np.float64)
        least, most = self.extremes
        self.extremes = min(least, float(values.min())), max(most, float(values.max()))
        self._count += len(values)
        self._sum += float(values.sum())
        self._squares += float(np.square(values).sum())

    @property
    def mean(self) -> float:
        return self._sum / self._count

    def variance(self, extremes: tuple[float, float] | None = None) -> float:
        """Of the mean, with the imaginary samples at these extremes or at the tally's own."""
        return self._padded(*(extremes or self.extremes))[1]

    def estimate(self) -> Estimate:
        """Agresti and Coull's interval, with the samples' own variance and a continuity correction.

        About two imaginary samples join at each extreme. Without them a run with no wins would
        claim to be certain. Without the correction, short runs would cover less than 95%.
        """
        least, most = self.extremes
        centre, variance = self._padded(least, most)
        reach = Z * math.sqrt(variance) + (most - least) / (2 * (self._count + 2 * IMAGINARY))
        low, high = centre - reach, centre + reach
        if self.extremes == self._stated:
            low, high = max(least, low), min(most, high)
        return Estimate(self.mean, low, high)

    def _padded(self, least: float, most: float) -> tuple[float, float]:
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
    return Estimate(value.mean, max(value.low, float(least)), min(value.high, float(most)))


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
    runs: Sequence[Estimate], less: Sequence[Estimate] = (), *, of_rates: bool = False
) -> Estimate:
    """The mean of a method's training runs, or by how much that exceeds another method's.

    The interval is Student's, or for a difference Welch's. The runs played the same deals, whose
    luck does not show in their spread, so the matches' own intervals are added to it.
    """
    if len(runs) == 1 and not less:
        return runs[0]
    mean, variance, inverse_freedom, luck = 0.0, 0.0, 0.0, 0.0
    for sign, group in (1, runs), (-1, less):
        means = [run.mean for run in group]
        if group:
            mean += sign * float(np.mean(means))
            luck += float(np.mean([Z * error(run) for run in group])) ** 2
        if len(group) > 1:
            own = float(np.var(means, ddof=1)) / len(group)
            variance += own
            inverse_freedom += own**2 / (len(group) - 1)
    training = student(variance**2 / inverse_freedom) ** 2 * variance if inverse_freedom else 0
    arm = math.sqrt(training + luck)
    found = Estimate(mean, mean - arm, mean + arm)
    return within(found, -1 if less else 0, 1) if of_rates else found


def student(freedom: float) -> float:
    """`Z` for Student's t. With t = sqrt(freedom) tan(a), a's density is a power of cos(a)."""
    if freedom > 5000:
        return Z  # To 3 parts in 10,000.
    edges = np.linspace(0, math.pi / 2, 10_001)
    density = np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)
    angle = np.interp(0.95, density.cumsum() / density.sum(), edges[1:])
    return math.sqrt(freedom) * math.tan(angle)
