"""How often a match's 95% intervals hold the true value, and how many games shared deals save."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import parlour
from parlour.display import pages
from parlour.engine.state import Array
from parlour.evaluation.intervals import Estimate, error, estimate
from parlour.support.options import option

RATES = 0.0001, 0.001, 0.01, 0.1, 0.3, 0.5  # Those above a half are their mirror images.
DEALS = 10, 100, 1000, 10_000
OLYMPICS = parlour.batch("Olympics-v0", 1).layout


@dataclass
class Options:
    simulated: int = option("made-up matches for each figure", 20_000)
    played: int = option("short real matches for each figure", 1000)
    short: int = option("games in each of those", 200)
    long: int = option("games in the match that stands for the truth", 400_000)


def by_value(observations: Array, masks: Array, slope: float = 5.0, misread: int = 0) -> Array:
    """Olympics: of the slots that a card fits, take the nearest to where its value belongs."""
    card = np.rint(OLYMPICS.split(observations)["hand"] * 40)
    card -= card == misread
    cost = np.hstack([abs(card / slope - 0.45 - np.arange(8)), np.full((len(card), 2), 9)])
    return np.asarray(np.where(masks, cost, np.inf).argmin(1))


def nudged(observations: Array, masks: Array) -> Array:
    """The same but for one card, as two checkpoints of an agent are nearly the same."""
    return by_value(observations, masks, misread=20)


MATCHES: list[tuple[str, list[Any], Any]] = [  # The id, the players, and a baseline.
    ("Olympics-v0", ["proportional", "random"], by_value),
    ("Olympics-v0", [by_value, "proportional"], nudged),
    ("Tropico-v0", ["card_counter", "recent"], "recent,notebook=4"),
    ("TropicoRecall-v0", ["card_counter"], "recent"),
]


def holds(interval: Any, truth: float) -> bool:
    return isinstance(interval, Estimate) and interval.low <= truth <= interval.high


def simulated_coverage(rate: float, deals: int, trials: int) -> float:
    """The worst of three: a deal's two games go as differently as they can, by chance, or alike."""
    shares = []
    for both in 0, rate**2, rate:
        chances = [1 - 2 * rate + both, 2 * (rate - both), both]  # Of 0, 1 and 2 wins.
        matches = np.random.default_rng(0).multinomial(deals, chances, trials)
        outcomes, counts = np.unique(matches, axis=0, return_counts=True)
        held = [holds(estimate(np.repeat([0, 0.5, 1], outcome)), rate) for outcome in outcomes]
        shares.append(float(np.average(held, weights=counts)))
    return min(shares)


def run(options: Options) -> None:
    rows = [["win rate", *(f"{deals:,} deals" for deals in DEALS)]]
    for rate in RATES:
        shares = (simulated_coverage(rate, deals, options.simulated) for deals in DEALS)
        rows.append([f"{rate:.2%}", *(f"{share:.1%}" for share in shares)])
    print(pages.markdown(rows), end="\n\n", flush=True)

    rows = [["match", "baseline", "score covered", "difference covered", "rotation", "pairing"]]
    for id, players, baseline in MATCHES:
        truth, *runs = (
            parlour.match(id, players, games, seed=seed, baseline=baseline)
            for seed, games in enumerate([options.long] + [options.short] * options.played)
        )
        assert truth.baseline and truth.difference
        scores = np.mean([holds(run.score, truth.score.mean) for run in runs])
        differences = np.mean([holds(run.difference, truth.difference.mean) for run in runs])
        variance = error(truth.score) ** 2
        rotation = truth.score.mean * (1 - truth.score.mean) / truth.games / variance
        pairing = (variance + error(truth.baseline.score) ** 2) / error(truth.difference) ** 2
        names = f"{id} {' '.join(truth.players)}", truth.baseline.players[0]
        savings = f"{rotation:.2f}" if truth.win_rate else "", f"{pairing:.2f}"
        rows.append([*names, f"{scores:.1%}", f"{differences:.1%}", *savings])
    print(pages.markdown(rows))
