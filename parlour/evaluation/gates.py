"""Gates: tests of the first player's score, for CI."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from parlour.engine import Scoring
from parlour.engine.scoring import WIN_RATE
from parlour.evaluation import intervals, sequential
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.matches import Match
from parlour.evaluation.results import MatchResult, in_words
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
    needs: str | None = None  # What would settle it, if it is undecided.
    forfeited: int = 0  # Games that an opponent forfeited, which count as lost here.
    measure: str = WIN_RATE  # What the score is: "win_rate" or "mean_return".

    def __str__(self) -> str:
        sentences = [self._result(), self._figures(), self._rule()]
        if self.forfeited:
            forfeited = f"{self.forfeited:,} of the games"
            sentences.append(f"An opponent forfeited {forfeited}, which count as lost here.")
        return f"{'passed' if self.passed else 'FAILED'}: {' '.join(sentences)}"

    def _result(self) -> str:
        player, limit = self.players[0], f"{self.limit:g}"
        if self.gate == "at_least":
            reaches = "reaches" if self.passed else "is not shown to reach"
            return f"{player} {reaches} a {in_words(self.measure)} of {limit}."
        if not self.decided:
            claim = "better than" if self.gate == "better_by" else "as good as"
            question = f"whether {player} is {claim} the baseline"
            return f"it is undecided {question}, and the gate needs {self.needs}."
        if self.gate == "better_by":
            found = "better than the baseline" if self.passed else f"not {limit} above the baseline"
        else:
            found = "as good as the baseline" if self.passed else "worse than the baseline"
        return f"{player} is {found}."

    def _figures(self) -> str:
        others = ", ".join(self.players[1:])
        games = f"In {self.games:,} games" + (f" against {others}" if others else "")
        score, found = in_words(self.measure), Estimate(self.mean, self.low, self.high)
        if self.gate == "at_least":
            return f"{games}, its {score} was {found}."
        return f"{games}, its {score} differed from the baseline's by {found:+.4f}."

    def _rule(self) -> str:
        if self.gate == "at_least":
            return "The lower bound is what counts."
        if self.gate == "better_by":
            return f"The gate looks for a gain of {self.limit:g}."
        if self.gate == "margin":
            return f"The gate looks for a loss of {self.limit:g}."
        return f"The gate looks for a loss of {self.limit:.3g}, which is the default margin."


@dataclass(frozen=True)
class Gates:
    """What is asked of the first player, besides being no worse than a baseline if it has one."""

    at_least: float | None = None
    margin: float | None = None
    better_by: float | None = None

    @classmethod
    def checked(cls, scoring: Scoring, has_baseline: bool, **limits: float | str | None) -> "Gates":
        """Make the gates from numbers, or from text such as "0.5%"."""
        given = {name: _limit(name, x, scoring) for name, x in limits.items() if x is not None}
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

    def decide(self, comparison: Comparison, stages: Iterable[object]) -> tuple[bool, str | None]:
        """Say whether the player passed, and what the gate needs if it is undecided.

        Each step through `stages` plays more games, and adds them to the comparison.
        """
        for _ in stages:
            gap = self.gap(comparison)
            bad, good = (0.0, gap) if self.better_by else (-gap, 0.0)
            passed = comparison.evidence().verdict(bad, good)
            if passed is not None:
                return passed, None
            if comparison.games_cannot_help(bad, good):
                return False, "more seeds" if comparison.has_seeds else "a longer saved baseline"
        return False, "more games"

    def against_baseline(self, match: Match, cap: int) -> Verdict:
        """Play the match until it can be told from its baseline's, or for `cap` games."""
        stages = match.play_stages(sequential.stages(match.deals_for(cap)))
        with contextlib.closing(stages):
            passed, needs = self.decide(match.earned, stages)
        gate = "margin" if self.margin else "better_by" if self.better_by else "baseline"
        limit, difference = self.gap(match.earned), match.earned.difference()
        return _verdict(gate, limit, match, difference, passed, needs)

    def against_limit(self, match: Match) -> list[Verdict]:
        """The verdict of `at_least` on the games so far, if that was asked for."""
        if self.at_least is None:
            return []
        score = intervals.across_seeds(match.earned.own, bounds=match.earned.bounds)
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
        needs=needs,
        forfeited=sum(result.forfeits[1:]),
        measure=result.measure,
    )


def _limit(name: str, given: float | str, scoring: Scoring) -> float:
    spelt, shown = options.spelt(name), checks.shown(given)
    is_percentage = isinstance(given, str) and "%" in given
    if is_percentage and not scoring.by_wins:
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
    if not scoring.by_wins:
        return number
    if name != "at_least" and number >= SUSPECT_MARGIN and not is_percentage:
        raise ValueError(
            f"{spelt} of {shown} would be {100 * number:g} points of win rate: "
            f"write {number:g}% for {number:g} points, or a percentage for a margin so wide"
        )
    if not 0 <= number <= 1:
        raise ValueError(f"{spelt} takes a win rate from 0 to 1, such as 0.53 or 53%, not {shown}")
    return number
