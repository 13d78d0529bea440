"""How often the sequential gates err, and how many games they take."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import parlour
from benchmarks.intervals import by_value
from parlour.display import pages
from parlour.engine.state import Array
from parlour.evaluation import intervals, sequential
from parlour.evaluation.gates import CAP, Gates
from parlour.evaluation.intervals import RATE, UNBOUNDED
from parlour.evaluation.sequential import Comparison
from parlour.support.options import option


@dataclass
class Options:
    trials: int = option("made-up matches for each error", 2000)
    seeds: int = option("real matches for each gate", 40)
    long: int = option("games that measure the real regression", 2_000_000)


class Case(NamedTuple):
    rate: float = 0.5  # The baseline's win rate.
    alike: float = 0  # The share of deals that go the same way for both.
    saved: int = 0  # The games of a saved baseline.
    seeds: int = 1  # On each side.
    spread: float = 0  # The standard deviation of a seed's true win rate.
    seats: int = 2
    by_order: float = 0  # The two orders round the table add this to a win rate, or take it off.
    stakes: tuple[int, ...] = ()  # Each game is for one of these, and the score is a return.


CASES = {
    "unrelated players": Case(),
    "97% won": Case(rate=0.97),
    "9 deals in 10 go alike": Case(alike=0.9),
    "three seats, orders 40 points apart": Case(rate=0.6, seats=3, by_order=0.2),
    "returns, stakes of 1 or 2": Case(stakes=(1, 2)),
    "returns, a stake of 5 in one game of 50": Case(stakes=(1,) * 49 + (5,)),
    "saved, 1,000 games": Case(saved=1000),
    "saved, 10,000 games": Case(saved=10_000),
    "saved, 100,000 games": Case(saved=100_000),
    "2 seeds, 0.3 points apart": Case(seeds=2, spread=0.003),
    "3 seeds, 1 point apart": Case(seeds=3, spread=0.01),
    "5 seeds, 0.5 points apart": Case(seeds=5, spread=0.005),
}


def trial(
    case: Case, gates: Gates, lead: float, rng: np.random.Generator
) -> tuple[bool, bool, int]:
    """Whether a made-up match with this true lead passed, was undecided, and its games."""

    def scores(rate: float, lead: float, order: Array) -> Array:
        """The mean of each deal's games, for a player that leads the baseline by so much."""
        shape = case.seats, len(order)
        if not case.stakes:
            return np.asarray((rng.random(shape) < rate + lead + order).mean(0))
        won = rng.random(shape) < rate + lead / (2 * np.mean(case.stakes))
        return np.asarray((np.where(won, 1, -1) * rng.choice(case.stakes, shape)).mean(0))

    def orders(deals: int) -> Array:
        return rng.choice([-case.by_order, case.by_order], deals)

    own, other = case.rate + case.spread * rng.standard_normal((2, case.seeds))
    stored = []
    if case.saved:
        stored = [intervals.estimate(scores(case.rate, 0, orders(case.saved // case.seats)))]
    comparison, played = Comparison(UNBOUNDED if case.stakes else RATE, stored), 0

    def stages() -> Iterator[int]:
        nonlocal played
        for deals in sequential.stages(CAP // case.seats):
            order, played = orders(deals - played), deals
            theirs = [scores(rate, 0, order) for rate in other]
            ours = [scores(rate, lead / (1 - case.alike), order) for rate in own]
            if case.alike:
                ours = [np.where(rng.random(len(order)) < case.alike, theirs[0], ours[0])]
            comparison.add(ours, [] if stored else theirs)
            yield deals

    passed, needs = gates.decide(comparison, stages())
    return passed, needs is not None, case.seats * played


def errors(case: Case, gates: Gates, trials: int) -> tuple[float, float, float, float]:
    """The shares of good players failed, good ones undecided and bad ones passed; mean games."""
    rng = np.random.default_rng(0)
    leads = (gates.better_by, 0) if gates.better_by else (0, -0.02)
    good, bad = (np.mean([trial(case, gates, x, rng) for _ in range(trials)], 0) for x in leads)
    return 1 - good[0] - good[1], good[1], bad[0], (good[2] + bad[2]) / 2


def regressed(observations: Array, masks: Array) -> Array:
    """`by_value`, with a fault that costs about half a point."""
    return by_value(observations, masks, slope=5.15)


def passes(seed: int, margin: float | None) -> tuple[bool, int]:
    """Whether the regression got through the gate, and after how many games."""
    players, games = [regressed, "proportional"], list[int]()
    try:
        parlour.gate(
            "olympics", players, baseline=by_value, margin=margin, seed=seed, progress=games.append
        )
    except AssertionError:
        return False, sum(games)
    return True, sum(games)


def run(options: Options) -> None:
    for title, gates in ("--baseline alone", Gates()), ("--better-by 2%", Gates(better_by=0.02)):
        rows = [[title, "good failed", "good undecided", "bad passed", "games"]]
        for name, case in CASES.items():
            *shares, games = errors(case, gates, options.trials)
            rows.append([name, *(f"{abs(x):.1%}" for x in shares), f"{round(games, -2):,.0f}"])
        print(pages.markdown(rows), end="\n\n", flush=True)
    players = [regressed, "proportional"]
    loss = parlour.match("olympics", players, options.long, seed=0, baseline=by_value).difference
    rows = [[f"a real change of {loss:.2%}", f"caught, of {options.seeds}", "games"]]
    for name, margin in ("--baseline alone", None), ("--margin 0.5%", 0.005):
        passed, counts = np.transpose([passes(1 + seed, margin) for seed in range(options.seeds)])
        rows.append([name, str(options.seeds - passed.sum()), f"{counts.mean():,.0f}"])
    print(pages.markdown(rows))
