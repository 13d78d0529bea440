"""Players and methods in order of strength."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from parlour.display.pages import Rows
from parlour.engine.scoring import WIN_RATE
from parlour.evaluation.intervals import Bounds, Estimate, across_seeds, average
from parlour.evaluation.results import MatchResult

Results = Mapping[tuple[int, ...], MatchResult]  # By pairing: indices into the players.


@dataclass(frozen=True)
class Standing:
    """A player's or a method's line in a ranking, with its `name` and its mean `draw_rate`."""

    name: str
    score: Estimate  # Its win rate or mean return over all its matches, as the game is scored.
    draw_rate: float
    rating: Estimate | None = None  # In Elo points, where players met and are scored by wins.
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
    """The standings, best first, and their cross table, which solitaire lacks.

    The order is that of the `ratings`, or of the scores if there are none.
    """
    sample = next(iter(results.values()))
    if len(sample.players) == 1:
        alone = [Standing(name, results[k,].score, 0.0) for k, name in enumerate(names)]
        return sorted(alone, key=_strength, reverse=True), []

    scores, draws = {}, {}  # Of each player against each other one.
    for (one, other, *more), result in results.items():
        scores[one, other], draws[one, other] = result.score, result.draw_rate[0].mean
        if not more:
            scores[other, one], draws[other, one] = result.scores[1], result.draw_rate[1].mean
    standings = []
    for k, name in enumerate(names):
        pairs = [pair for pair in scores if pair[0] == k]
        score = average([scores[pair] for pair in pairs])
        drawn = fmean(draws[pair] for pair in pairs)
        standings.append(Standing(name, score, drawn, ratings[k] if ratings else None))

    order = sorted(range(len(names)), key=lambda k: _strength(standings[k]), reverse=True)
    spec = ".1%" if sample.measure == WIN_RATE else "+.3f"
    rows = [["", *(str(place) for place in range(1, len(order) + 1))]]
    for place, k in enumerate(order, 1):
        cells = ["" if j == k else format(scores[k, j].mean, spec) for j in order]
        rows.append([str(place), *cells])
    return [standings[k] for k in order], rows


def _strength(standing: Standing) -> float:
    return (standing.rating or standing.score).mean


def of_methods(methods: Mapping[str, MatchResult]) -> list[Standing]:
    """Best first, from the match that each method's runs played against the same opponent."""
    standings = []
    for name, result in methods.items():
        draws = result.draw_rate[0].mean if result.draw_rate else 0.0
        standings.append(Standing(name, result.score, draws, seeds=result.seeds or (result.score,)))
    return sorted(standings, key=_strength, reverse=True)


def leads(standings: Sequence[Standing], bounds: Bounds) -> list[Lead]:
    """Each pair of methods of which at least one has several seeds."""
    return [
        Lead(one.name, other.name, across_seeds(one.seeds, other.seeds, bounds=bounds))
        for one, other in itertools.combinations(standings, 2)
        if len(one.seeds) + len(other.seeds) > 2
    ]
