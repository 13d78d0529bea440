"""Wald's sequential probability ratio test, as chess engines' developers use it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from parlour.engine import Array
from parlour.evaluation import intervals
from parlour.evaluation.intervals import RATE, Bounds, Estimate, Tally

# Stopping at these odds gives each error a chance of at most 1 in 31...
LOG_ODDS = math.log(30)
# ...and stopping once the hypotheses lie this many standard errors apart adds about 1 in 100.
SEPARATION = 4.1
# An estimate this many standard errors from a hypothesis rules it out, however fine the margin.
OVERWHELMING = 4.0
# A gate gives up if it could not decide even with an estimate this many standard errors away.
HOPE = 2.0
# The spread between seeds is taken for real once it is this many standard errors beyond luck.
REAL_SPREAD = 3.5
SHORTEST_STAGE, LONGEST_STAGE = 256, 2048  # Deals between two looks at the evidence.


class Evidence(NamedTuple):
    difference: float
    variance: float  # Of that estimate.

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


def stages(cap: int) -> Iterator[int]:
    """The numbers of deals at which to look. They are fixed, so recording changes no verdict."""
    deals = 0
    while deals < cap:
        deals = min(cap, deals + min(max(deals // 4, SHORTEST_STAGE), LONGEST_STAGE))
        yield deals


class Comparison:
    """A player's scores beside a baseline's, played or `stored`. Each may have several seeds."""

    def __init__(self, bounds: Bounds = RATE, stored: Sequence[Estimate] = ()) -> None:
        self.bounds, self.stored = bounds, stored
        self._own: dict[int, Tally] = defaultdict(lambda: Tally(*bounds))
        self._other: dict[int, Tally] = defaultdict(lambda: Tally(*bounds))
        self._paired = Tally(*intervals.of_difference(bounds))  # Of the means over the seeds.

    def add(self, own: Sequence[Array], other: Sequence[Array] = ()) -> None:
        """Take in the scores of more deals, for each seed of the player and of the baseline."""
        for tallies, seeds in (self._own, own), (self._other, other):
            for seed, scores in enumerate(seeds):
                tallies[seed].add(scores)
        if other:
            self._paired.add(np.mean(own, axis=0) - np.mean(other, axis=0))
            # Twins show no difference, but the next one may be as large as their scores lie apart.
            ends = [end for tally in self._played for end in tally.extremes]
            self._paired.expect(*intervals.of_difference((min(ends), max(ends))))

    @property
    def _played(self) -> list[Tally]:
        return [*self._own.values(), *self._other.values()]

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
            return intervals.across_seeds(self.own, self.baseline, bounds=self.bounds)
        if self.stored:
            return intervals.unpaired(self.own[0], self.stored[0])
        return self._paired.estimate()

    def evidence(self) -> Evidence:
        if self.has_seeds:
            found = intervals.across_seeds(self.own, self.baseline)
            return Evidence(found.mean, intervals.error(found) ** 2)
        if self.stored:
            own, stored = self._own[0], self.stored[0]
            return Evidence(own.mean - stored.mean, own.variance + intervals.error(stored) ** 2)
        return Evidence(self._paired.mean, self._paired.variance)

    def games_cannot_help(self, bad: float, good: float) -> bool:
        """Whether a saved interval, or the spread between seeds, will keep the question open."""
        sides = [list(side.values()) for side in (self._own, self._other) if side]
        luck = sum(map(_luck, sides))
        now = self.evidence()
        if math.sqrt(luck) < min((good - bad) / 8, math.sqrt(now.variance) / 4):
            return True  # The games' luck is small, beside both the gap and the other doubts.

        lasting = sum(map(_lasting_variance, sides))
        if self.stored:
            lasting += intervals.error(intervals.across_seeds(self.stored)) ** 2
        if not lasting:
            return False
        # At best, endless games would move the difference this far towards one of the answers.
        drift = HOPE * math.sqrt(luck if self.stored else self._paired.variance)
        best_cases = [Evidence(now.difference + shift, lasting) for shift in (-drift, drift)]
        return all(case.verdict(bad, good) is None for case in best_cases)


def _luck(seeds: Sequence[Tally]) -> float:
    """The variance that the luck of the games gives to one seed's score."""
    return fmean(seed.variance for seed in seeds)


def _lasting_variance(seeds: Sequence[Tally]) -> float:
    """The part of the variance across these seeds that more games clearly cannot remove."""
    if len(seeds) == 1:
        return 0.0
    freedom, luck = len(seeds) - 1, math.sqrt(_luck(seeds))
    spread = stdev(seed.mean for seed in seeds)
    if spread < luck * (1 + REAL_SPREAD / math.sqrt(2 * freedom)):
        return 0.0
    return (intervals.student(freedom) / intervals.Z * (spread - luck)) ** 2 / len(seeds)
