"""Players and methods in order of strength."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from parlour.display.pages import Rows
from parlour.evaluation.intervals import Estimate, across_seeds, average
from parlour.evaluation.results import MatchResult

Results = Mapping[tuple[int, ...], MatchResult]  # By seating: indices into the players.


@dataclass(frozen=True)
class Standing:
    """A player's or a method's line in a ranking, with its `name` and its mean `draw_rate`."""

    name: str
    score: Estimate  # The win rate over all its matches; in solitaire, the mean return.
    draw_rate: float
    rating: Estimate | None = None  # In Elo points, where the players met each other.
    seeds: tuple[Estimate, ...] = ()  # A method's score for each of its training runs.


@dataclass(frozen=True)
class Lead:
    """The `difference` by which a `method` leads the one named `over`, across their seeds."""

    method: str
    over: str
    difference: Estimate


def of_players(
    names: Sequence[str], results: Results, ratings: Sequence[Estimate]
) -> tuple[list[Standing], Rows]:
    """The standings, best first, and their cross table. Solitaire has no ratings and no table."""
    if not ratings:
        alone = [Standing(name, results[k,].score, 0.0) for k, name in enumerate(names)]
        return sorted(alone, key=lambda standing: -standing.score.mean), []
    wins, draws = {}, {}  # Of each player against each other one.
    for (one, other, *more), result in results.items():
        wins[one, other], draws[one, other] = result.win_rate[0], result.draw_rate[0].mean
        if not more:
            wins[other, one], draws[other, one] = result.win_rate[1], result.draw_rate[1].mean
    order = sorted(range(len(names)), key=lambda k: -ratings[k].mean)
    standings, rows = [], [["", *(str(place) for place in range(1, len(order) + 1))]]
    for place, k in enumerate(order, 1):
        pairs = [pair for pair in wins if pair[0] == k]
        score, drawn = average([wins[p] for p in pairs]), fmean(draws[p] for p in pairs)
        standings.append(Standing(names[k], score, drawn, ratings[k]))
        rows.append([str(place), *("" if j == k else f"{wins[k, j].mean:.1%}" for j in order)])
    return standings, rows


def of_methods(methods: Mapping[str, MatchResult]) -> list[Standing]:
    """Best first, from the match that each method's runs played against the same opponent."""
    standings = []
    for name, result in methods.items():
        draws = result.draw_rate[0].mean if result.draw_rate else 0.0
        standings.append(Standing(name, result.score, draws, seeds=result.seeds or (result.score,)))
    return sorted(standings, key=lambda standing: -standing.score.mean)


def leads(standings: Sequence[Standing], of_rates: bool) -> list[Lead]:
    """Each pair of methods of which at least one has several seeds."""
    return [
        Lead(one.name, other.name, across_seeds(one.seeds, other.seeds, of_rates=of_rates))
        for one, other in itertools.combinations(standings, 2)
        if len(one.seeds) + len(other.seeds) > 2
    ]
