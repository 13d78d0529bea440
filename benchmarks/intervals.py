"""How often a match's 95% intervals hold the true value, and how many games shared deals save.

python benchmarks/intervals.py
"""

import argparse
from typing import Any

import numpy as np

import parlour
from parlour import Estimate, Player
from parlour.display.tables import table
from parlour.engine.state import Array
from parlour.evaluation.intervals import Z, estimate

RATES = 0.0001, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 0.9999
DEALS = 10, 100, 1000, 10_000
TIES = -1, 0, 1  # A deal's two games go as differently as they can, independently, or alike.

OLYMPICS = parlour.batch("Olympics-v0", 1).layout


def by_value(observations: Array, masks: Array, misread: int = 0) -> Array:
    """Olympics: of the slots that a card fits, take the nearest to where its value belongs."""
    card = np.rint(OLYMPICS.split(observations)["hand"] * 40)
    card -= card == misread
    cost = np.hstack([abs(card / 5 - 0.45 - np.arange(8)), np.full((len(card), 2), 9)])
    return np.asarray(np.where(masks, cost, np.inf).argmin(1))


def nudged(observations: Array, masks: Array) -> Array:
    """The same but for one card, as two checkpoints of an agent are nearly the same."""
    return by_value(observations, masks, misread=20)


# The id, the players, and a baseline for the first.
MATCHES: list[tuple[str, list[Any], Any]] = [
    ("Olympics-v0", ["proportional", "random"], by_value),
    ("Olympics-v0", [by_value, "proportional"], nudged),
    ("Tropico-v0", ["card_counter", "recent"], Player("recent", notebook=4)),
    ("TropicoRecall-v0", ["card_counter"], "recent"),
]


def holds(interval: Estimate | None, truth: float) -> bool:
    assert interval
    return interval.low <= truth <= interval.high


def simulated_coverage(rate: float, tie: int, deals: int, trials: int) -> float:
    """Of made-up matches of two players, the share whose interval holds the win rate."""
    both = {-1: max(0, 2 * rate - 1), 0: rate**2, 1: rate}[tie]
    chances = np.clip([1 - 2 * rate + both, 2 * (rate - both), both], 0, 1)  # Of 0, 1 and 2 wins.
    matches = np.random.default_rng(0).multinomial(deals, chances, trials)
    outcomes, counts = np.unique(matches, axis=0, return_counts=True)
    held = [holds(estimate(np.repeat([0, 0.5, 1], outcome)), rate) for outcome in outcomes]
    return float(np.average(held, weights=counts))


def simulated(trials: int) -> str:
    rows = [["win rate", *(f"{deals:,} deals" for deals in DEALS)]]
    for rate in RATES:
        worst = (min(simulated_coverage(rate, tie, n, trials) for tie in TIES) for n in DEALS)
        rows.append([f"{rate:.2%}", *(f"{share:.1%}" for share in worst)])
    return table(rows)


def played(trials: int, short: int, long: int) -> tuple[str, str]:
    """One long match stands for the truth in short ones, and gives the savings."""
    covered = [["match", "baseline", "score", "covered", "difference", "covered"]]
    saved = [["match", "baseline", "rotation", "pairing"]]
    for id, players, baseline in MATCHES:
        truth = parlour.match(id, players, long, seed=0, baseline=baseline)
        assert truth.baseline and truth.difference
        score, difference = truth.score.mean, truth.difference.mean
        runs = [
            parlour.match(id, players, short, seed=seed, baseline=baseline)
            for seed in range(1, trials + 1)
        ]
        scores = np.mean([holds(run.score, score) for run in runs])
        differences = np.mean([holds(run.difference, difference) for run in runs])
        names = [f"{id} {' '.join(truth.players)}", truth.baseline.players[0]]
        shares = f"{score:.4f}", f"{scores:.1%}", f"{difference:+.4f}", f"{differences:.1%}"
        covered.append([*names, *shares])

        rotation = score * (1 - score) / truth.games / variance(truth.score)
        apart = variance(truth.score) + variance(truth.baseline.score)
        pairing = apart / variance(truth.difference)
        saved.append([*names, f"{rotation:.2f}" if truth.win_rate else "", f"{pairing:.2f}"])
    return table(covered), table(saved)


def variance(interval: Estimate) -> float:
    return ((interval.high - interval.low) / (2 * Z)) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--simulated", type=int, default=20_000, help="made-up matches for each figure")
    add("--played", type=int, default=1000, help="short real matches for each figure")
    add("--short", type=int, default=200, help="games in each of those")
    add("--long", type=int, default=400_000, help="games in the match that stands for the truth")
    args = parser.parse_args()
    if min(vars(args).values()) < 1:
        parser.error("every number must be 1 or more")

    print(f"Coverage in {args.simulated:,} simulated matches, for the worst tie within a deal")
    print(simulated(args.simulated), end="\n\n", flush=True)
    covered, saved = played(args.played, args.short, args.long)
    print(f"Coverage in {args.played:,} real matches of {args.short:,} games", covered, sep="\n")
    print("\nGames on separate deals that one game on shared deals is worth", saved, sep="\n")


if __name__ == "__main__":
    main()
