"""95% intervals for means over deals."""

import math
from dataclasses import dataclass

import numpy as np

from parlour.engine.record import Array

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


def estimate(samples: Array, least: float = 0.0, most: float = 1.0) -> Estimate:
    """The mean of independent samples that lie from `least` to `most`.

    As in Agresti and Coull's interval, about two imaginary samples join at each extreme. Without
    them a run with no wins would claim to be certain.
    """
    values = np.append(samples, [least, most])
    weights = np.append(np.ones(len(samples)), [Z * Z / 2] * 2)
    centre = float(np.average(values, weights=weights))
    variance = float(np.average((values - centre) ** 2, weights=weights))
    reach = Z * math.sqrt(variance / weights.sum())
    return Estimate(float(samples.mean()), max(least, centre - reach), min(most, centre + reach))
