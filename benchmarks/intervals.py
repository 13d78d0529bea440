"""How often a match's 95% intervals hold the true value, and how many games shared deals save."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import parlour
from parlour.display import pages
from parlour.engine.state import Array
from parlour.evaluation.intervals import Estimate, across_seeds, error, estimate
from parlour.support.options import option

RATES = 0.0001, 0.001, 0.01, 0.1, 0.3, 0.5  # Those above a half are their mirror images.
DEALS = 10, 100, 1000, 10_000
SEEDS = (2, 2), (2, 5), (2, 10), (3, 3), (5, 5)  # Of two methods.
NOISE = 1, 2, 5, 20  # How many times as widely the first method's seeds are spread.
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
    ("OlympicsThree-v0", ["proportional", "proportional", "random"], "random"),
    ("Tropico-v0", [f"recent,notebook={size}" for size in (6, 5, 4, 2, 1, 0)], "card_counter"),
    ("examples.kuhn_poker:Kuhn-v0", ["nash", "always_bet"], "random"),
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


def seeds_coverage(seeds: tuple[int, int], trials: int) -> float:
    """The worst coverage of the difference between two methods, over the ratios in `NOISE`."""
    rng = np.random.default_rng(0)

    def runs(count: int, spread: float) -> list[Estimate]:
        return [Estimate(x, x, x) for x in rng.normal(0, spread, count).tolist()]

    shares = []
    for noise in NOISE:
        leads = (across_seeds(runs(seeds[0], noise), runs(seeds[1], 1)) for _ in range(trials))
        shares.append(float(np.mean([holds(lead, 0) for lead in leads])))
    return min(shares)


def run(options: Options) -> None:
    rows = [["win rate", *(f"{deals:,} deals" for deals in DEALS)]]
    for rate in RATES:
        shares = (simulated_coverage(rate, deals, options.simulated) for deals in DEALS)
        rows.append([f"{rate:.2%}", *(f"{share:.1%}" for share in shares)])
    print(pages.markdown(rows), end="\n\n", flush=True)

    shares = (seeds_coverage(seeds, options.simulated // 2) for seeds in SEEDS)
    rows = [["seeds", *(f"{one} against {other}" for one, other in SEEDS)]]
    rows.append(["difference covered", *(f"{share:.1%}" for share in shares)])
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
        savings = f"{rotation:.2f}" if truth.measure == "win_rate" else "", f"{pairing:.2f}"
        rows.append([*names, f"{scores:.1%}", f"{differences:.1%}", *savings])
    print(pages.markdown(rows))
