"""Wald's sequential probability ratio test, as chess engines' developers use it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from parlour.engine.state import Array
from parlour.evaluation import intervals
from parlour.evaluation.intervals import Estimate, Tally, Z

# Stopping at these odds gives each error a chance of at most 1 in 31...
LOG_ODDS = math.log(30)
# ...and stopping once the hypotheses lie this many standard errors apart adds about 1 in 100.
SEPARATION = 4.1
# An estimate this many standard errors from a hypothesis rules it out, however fine the margin.
OVERWHELMING = 4.0
SHORTEST_STAGE, LONGEST_STAGE = 256, 2048  # Deals between two looks at the evidence.


class Comparison:
    """A player's scores less a baseline's: deal by deal, or else against its stored score."""

    def __init__(self, stored: Estimate | None = None) -> None:
        self._stored = stored
        self._own = Tally()
        self._other = Tally()
        self._paired = Tally(-1, 1)

    def add(self, scores: Array, baseline: Array | None = None) -> None:
        self._own.add(scores)
        if baseline is not None:
            self._other.add(baseline)
            self._paired.add(scores - baseline)

    def evidence(self) -> tuple[float, float]:
        """The difference so far, and the variance of that estimate."""
        if self._stored:
            stored_error = intervals.reach(self._stored) / Z
            return self._own.mean - self._stored.mean, self._own.variance() + stored_error**2
        # Twins show no difference, but the next one may be as large as their scores lie apart.
        ends = [*self._own.extremes, *self._other.extremes]
        span = max(ends) - min(ends)
        return self._paired.mean, self._paired.variance((-span, span))

    def difference(self, score: Estimate) -> Estimate:
        """The interval to report, given the player's own."""
        return intervals.unpaired(score, self._stored) if self._stored else self._paired.estimate()


@dataclass(frozen=True)
class SequentialTest:
    """Tells a difference of `good`, which passes, from one of `bad`, which is lower and fails."""

    bad: float
    good: float

    @property
    def gap(self) -> float:
        return self.good - self.bad

    def run(
        self, comparison: Comparison, play_until: Callable[[int], object], cap: int
    ) -> bool | None:
        """Have deals added to the comparison until it passes or fails; None if `cap` comes first.

        The stages depend only on the count, so that recording a match cannot change its verdict.
        """
        deals = 0
        while deals < cap:
            deals = min(cap, deals + min(max(deals // 4, SHORTEST_STAGE), LONGEST_STAGE))
            play_until(deals)
            if (passed := self.verdict(*comparison.evidence())) is not None:
                return passed
        return None

    def verdict(self, mean: float, variance: float) -> bool | None:
        """Whether this estimate of the difference passes, or None if it is too soon to say."""
        error = math.sqrt(variance)
        lean = mean - (self.good + self.bad) / 2
        decided = (
            self.gap * abs(lean) / variance >= LOG_ODDS
            or self.gap >= SEPARATION * error
            or self.gap / 2 + abs(lean) >= OVERWHELMING * error
        )
        return lean > 0 if decided else None
