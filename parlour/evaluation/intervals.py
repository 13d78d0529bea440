"""95% intervals for means over deals."""

import math
from dataclasses import dataclass

import numpy as np

from parlour.engine.state import Array

Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A mean, and the ends of its 95% interval."""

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
        self._stated = self._extremes = float(least), float(most)
        self._count, self._sum, self._squares = 0, 0.0, 0.0

    def add(self, samples: Array) -> None:
        values = np.asarray(samples, np.float64)
        least, most = self._extremes
        self._extremes = min(least, float(values.min())), max(most, float(values.max()))
        self._count += len(values)
        self._sum += float(values.sum())
        self._squares += float(np.square(values).sum())

    def estimate(self) -> Estimate:
        """Agresti and Coull's interval, with the samples' own variance and a continuity correction.

        About two imaginary samples join at each extreme. Without them a run with no wins would
        claim to be certain. Without the correction, short runs would cover less than 95%.
        """
        (least, most), extra = self._extremes, Z * Z / 2
        count = self._count + 2 * extra
        centre = (self._sum + extra * (least + most)) / count
        variance = (self._squares + extra * (least**2 + most**2)) / count - centre**2
        reach = Z * math.sqrt(max(variance, 0) / count) + (most - least) / (2 * count)
        low, high = centre - reach, centre + reach
        if self._extremes == self._stated:
            low, high = max(least, low), min(most, high)
        return Estimate(self._sum / self._count, low, high)


def estimate(samples: Array, least: float = 0.0, most: float = 1.0) -> Estimate:
    """The mean of independent samples that lie from `least` to `most`."""
    tally = Tally(least, most)
    tally.add(samples)
    return tally.estimate()
