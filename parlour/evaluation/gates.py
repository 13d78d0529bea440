"""Gates: tests of the first player's score, for CI."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from parlour.evaluation import intervals, sequential
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.matches import Match
from parlour.evaluation.results import MatchResult
from parlour.evaluation.sequential import Comparison
from parlour.support import checks, options, spelling

CAP = 2_000_000  # Games, unless the user says otherwise.
MARGIN = 0.02  # Of a win rate, or of a baseline's return, unless the user says otherwise.
SUSPECT_MARGIN = 0.25  # From here up, a bare number was probably meant as a percentage.
# A stored interval caps what can be known. Nearer to `SEPARATION`, deciding would take for ever.
STORED_SEPARATION = 4.5


@dataclass(frozen=True)
class Verdict:
    """Whether one gate `passed` in one match, after so many `games`. `low` to `high` is 95%."""

    gate: str  # "at_least", "margin", "better_by", or "baseline" for the default margin.
    limit: float  # The score to reach, or the margin.
    players: tuple[str, ...]  # The names in the match.
    mean: float  # The score for "at_least"; for the others, the score less the baseline's.
    low: float
    high: float
    passed: bool
    decided: bool  # False if the games could not settle it, which fails.
    games: int
    detectable: float | None = None  # For "baseline": the loss that it catches 95 times in 100.
    needs: str | None = None  # What would settle it, if it is undecided.
    forfeited: int = 0  # Games that an opponent forfeited, which count as lost here.

    def __str__(self) -> str:
        first, *others = self.players
        score = f"win rate against {', '.join(others)}" if others else "mean return"
        less = "" if self.gate == "at_least" else " less the baseline's"
        found = f"{first}'s {score}{less} is {Estimate(self.mean, self.low, self.high)}"
        if forfeited := self.forfeited:
            found += f", with the games that an opponent forfeited ({forfeited:,}) counted as lost"
        return f"{'passed' if self.passed else 'FAILED'}: {found}; {self._reason()}"

    def _reason(self) -> str:
        games, unit = f"{self.games:,} games", "win rate" if len(self.players) > 1 else "return"
        if self.gate == "at_least":
            return f"the lower bound must reach a {unit} of {self.limit}"
        good, bad = '"as good as the baseline"', f'"worse by {self.limit:g}"'
        if self.gate == "better_by":
            good, bad = f'"better by {self.limit:g}"', '"no better than the baseline"'
        elif self.gate == "baseline":
            bad = f'"worse by {self.limit:.3g}" (the default margin)'
        if not self.decided:
            return f"undecided after {games}, between {good} and {bad}: it needs {self.needs}"
        chosen, rejected = (good, bad) if self.passed else (bad, good)
        return f"{games} decided for {chosen} and against {rejected}"


@dataclass(frozen=True)
class Gates:
    """What is asked of the first player, besides being no worse than a baseline if it has one."""

    at_least: float | None = None
    margin: float | None = None
    better_by: float | None = None

    @classmethod
    def checked(cls, seats: int, has_baseline: bool, **limits: Any) -> "Gates":
        """From numbers, or from text such as "0.5%"."""
        given = {name: _limit(name, x, seats) for name, x in limits.items() if x is not None}
        margins = [options.spelt(name) for name in given if name != "at_least"]
        if len(margins) > 1:
            raise ValueError(f"give {' or '.join(margins)}, not both")
        if margins and not has_baseline:
            raise ValueError(f"{margins[0]} needs a baseline: a player, or a saved result")
        return cls(**given)

    def check_stored(self, stored: MatchResult) -> None:
        """Raise if this saved result is too short for the margin that was asked for."""
        gap = self.margin or self.better_by
        finest = STORED_SEPARATION * intervals.error(stored.score)
        if gap and gap < finest and not stored.seeds:
            games = min(stored.games * (finest / gap) * (finest / gap), 1e18)
            raise ValueError(
                f"a margin of {gap:g} is finer than the baseline's stored interval allows: its "
                f"{stored.games:,} games gave {stored.score}. Use a margin of {1.05 * finest:.2g} "
                f"or more, or save the baseline again with {1.05 * games:,.0f} games or more"
            )

    def gap(self, comparison: Comparison) -> float:
        """How far the good answer lies above the bad one."""
        baseline = fmean(seed.mean for seed in comparison.baseline)
        return self.margin or self.better_by or MARGIN * max(1, abs(baseline))

    def decide(
        self, comparison: Comparison, play_until: Callable[[int], object], cap: int
    ) -> tuple[bool, str | None]:
        """Have up to `cap` deals played. Say whether it passed, and what it needs if undecided."""
        for deals in sequential.stages(cap):
            play_until(deals)
            evidence, gap = comparison.evidence(), self.gap(comparison)
            passed = evidence.verdict(0, gap) if self.better_by else evidence.verdict(-gap, 0)
            if passed is not None:
                return passed, None
            if evidence.games_cannot_help(gap):
                return False, "more seeds" if comparison.has_seeds else "a longer saved baseline"
        return False, "more games"

    def against_baseline(self, match: Match, cap: int) -> Verdict:
        """Play the match until it can be told from its baseline's, or for `cap` games."""
        passed, needs = self.decide(match.earned, match.play_until, match.deals_for(cap))
        gate = "margin" if self.margin else "better_by" if self.better_by else "baseline"
        limit, difference = self.gap(match.earned), match.earned.difference()
        return _verdict(gate, limit, match, difference, passed, needs)

    def against_limit(self, match: Match) -> list[Verdict]:
        """The verdict of `at_least` on the games so far, if that was asked for."""
        if self.at_least is None:
            return []
        score = intervals.across_seeds(match.earned.own, of_rates=match.earned.of_rates)
        return [_verdict("at_least", self.at_least, match, score, score.low >= self.at_least)]


def _verdict(
    gate: str, limit: float, match: Match, found: Estimate, passed: bool, needs: str | None = None
) -> Verdict:
    result = match.result()
    return Verdict(
        gate,
        limit,
        result.players,
        **vars(found),
        passed=passed,
        decided=needs is None,
        games=result.games,
        detectable=limit if gate == "baseline" else None,
        needs=needs,
        forfeited=sum(result.forfeits[1:]),
    )


def _limit(name: str, given: Any, seats: int) -> float:
    spelt, shown = options.spelt(name), checks.shown(given)
    is_percentage = isinstance(given, str) and "%" in given
    if is_percentage and seats == 1:
        raise ValueError(
            f"{spelt} cannot be a percentage, as {shown} is: the score of this game is a mean "
            "return, the sum of a game's rewards. Give it in those units, as a match prints them"
        )
    try:
        given = spelling.number(given) if isinstance(given, str) else given
    except ValueError as error:
        raise ValueError(f"{spelt}: {error}") from None
    number = checks.number(spelt, given, -1e100, 1e100)
    if name != "at_least" and number <= 0:
        raise ValueError(f"{spelt} must be above 0, as no run can prove equality; not {shown}")
    if seats > 1 and name != "at_least" and number >= SUSPECT_MARGIN and not is_percentage:
        raise ValueError(
            f"{spelt} of {shown} would be {100 * number:g} points of win rate: "
            f"write {number:g}% for {number:g} points, or a percentage for a margin so wide"
        )
    if seats > 1 and not 0 <= number <= 1:
        raise ValueError(f"{spelt} takes a win rate from 0 to 1, such as 0.53 or 53%, not {shown}")
    return number
