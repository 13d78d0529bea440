"""Wald's sequential probability ratio test, as chess engines' developers use it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from parlour.engine import Array
from parlour.evaluation import intervals
from parlour.evaluation.intervals import Estimate, Tally

# Stopping at these odds gives each error a chance of at most 1 in 31...
LOG_ODDS = math.log(30)
# ...and stopping once the hypotheses lie this many standard errors apart adds about 1 in 100.
SEPARATION = 4.1
# An estimate this many standard errors from a hypothesis rules it out, however fine the margin.
OVERWHELMING = 4.0
SHORTEST_STAGE, LONGEST_STAGE = 256, 2048  # Deals between two looks at the evidence.


class Evidence(NamedTuple):
    difference: float
    variance: float  # Of that estimate.
    luck: float  # The part of it that more games would take away.

    def verdict(self, bad: float, good: float) -> bool | None:
        """True if the difference is `good`, False if it is `bad`, or None if it is too soon."""
        gap, error = good - bad, math.sqrt(self.variance)
        lean = self.difference - (good + bad) / 2
        decided = (
            gap * abs(lean) / self.variance >= LOG_ODDS
            or gap >= SEPARATION * error
            or gap / 2 + abs(lean) >= OVERWHELMING * error
        )
        return lean > 0 if decided else None

    def games_cannot_help(self, gap: float) -> bool:
        """Whether the games' luck is now small, beside both the gap and the other doubts."""
        return math.sqrt(self.luck) < min(gap / 8, math.sqrt(self.variance) / 4)


def stages(cap: int) -> Iterator[int]:
    """The numbers of deals at which to look. They are fixed, so recording changes no verdict."""
    deals = 0
    while deals < cap:
        deals = min(cap, deals + min(max(deals // 4, SHORTEST_STAGE), LONGEST_STAGE))
        yield deals


class Comparison:
    """A player's scores beside a baseline's, played or `stored`. Each may have several seeds."""

    def __init__(self, of_rates: bool = True, stored: Sequence[Estimate] = ()) -> None:
        self.of_rates, self.stored = of_rates, stored
        least = 0 if of_rates else -1
        self._own: dict[int, Tally] = defaultdict(lambda: Tally(least, 1))
        self._other: dict[int, Tally] = defaultdict(lambda: Tally(least, 1))
        self._paired = Tally(-1, 1)

    def add(self, own: Sequence[Array], other: Sequence[Array] = ()) -> None:
        """The scores of more deals, for each seed of the player and of the baseline."""
        for tallies, seeds in (self._own, own), (self._other, other):
            for seed, scores in enumerate(seeds):
                tallies[seed].add(scores)
        if len(own) == len(other) == 1:
            self._paired.add(own[0] - other[0])

    @property
    def own(self) -> list[Estimate]:
        return [tally.estimate() for tally in self._own.values()]

    @property
    def baseline(self) -> Sequence[Estimate]:
        return self.stored or [tally.estimate() for tally in self._other.values()]

    @property
    def has_seeds(self) -> bool:
        return max(len(self._own), len(self._other), len(self.stored)) > 1

    def difference(self) -> Estimate:
        if self.has_seeds:
            return intervals.across_seeds(self.own, self.baseline, of_rates=self.of_rates)
        if self.stored:
            return intervals.unpaired(self.own[0], self.stored[0])
        return self._paired.estimate()

    def evidence(self) -> Evidence:
        if self.has_seeds:
            found = intervals.across_seeds(self.own, self.baseline)
            sides = filter(None, [self._own, self._other])
            luck = sum(fmean(tally.variance() for tally in side.values()) for side in sides)
            return Evidence(found.mean, intervals.error(found) ** 2, luck)
        own = self._own[0]
        if self.stored:
            variance = own.variance() + intervals.error(self.stored[0]) ** 2
            return Evidence(own.mean - self.stored[0].mean, variance, own.variance())
        # Twins show no difference, but the next one may be as large as their scores lie apart.
        ends = [*own.extremes, *self._other[0].extremes]
        span = max(ends) - min(ends)
        variance = self._paired.variance((-span, span))
        return Evidence(self._paired.mean, variance, variance)
