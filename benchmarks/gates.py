"""How often the sequential gates err, and how many games they need beside a test of fixed length.

python benchmarks/gates.py
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import parlour
from parlour import scripts
from parlour.display.tables import table
from parlour.engine.state import Array
from parlour.evaluation import intervals
from parlour.evaluation.gates import CAP, STORED_SEPARATION, Z_POWER, Gates
from parlour.evaluation.sequential import Comparison

SCORES = np.array([0, 0.5, 1])  # Of a deal's two games, the share won. A draw is not a win.
OWN, BASELINE = np.repeat(SCORES, 3), np.tile(SCORES, 3)
OLYMPICS = parlour.batch("Olympics-v0", 1).layout


def wins(rate: float) -> Array:
    return np.array([(1 - rate) ** 2, 2 * rate * (1 - rate), rate**2])


def unrelated(rate: float, lead: float) -> Array:
    """The chances of a deal's scores: the player's by row, and the baseline's by column."""
    return np.outer(wins(rate + lead), wins(rate))


def near_twins(rate: float, lead: float) -> Array:
    """Nine deals in ten go the same way for both."""
    return np.asarray(0.9 * np.diag(wins(rate)) + 0.1 * unrelated(rate, 10 * lead))


def twins(rate: float, lead: float) -> Array:
    """The same, but for a rare deal that one of them loses twice: the hardest lead to notice."""
    chances: Array = (1 - abs(lead)) * np.diag(wins(rate))
    chances[(2, 0) if lead > 0 else (0, 2)] += abs(lead)
    return chances


@dataclass(frozen=True)
class Case:
    name: str
    chances: Callable[[float, float], Array]
    rate: float  # The baseline's win rate.
    stored: float = 0  # For a saved baseline: its games, as a multiple of the fewest allowed.


CASES = [
    Case("unrelated players", unrelated, 0.5),
    Case("half the games drawn", unrelated, 0.25),
    Case("97% won", unrelated, 0.97),
    Case("near twins", near_twins, 0.5),
    Case("twins", twins, 0.5),
    Case("saved, as short as allowed", unrelated, 0.5, stored=1.02),
    Case("saved, 4 times as long", unrelated, 0.5, stored=4),
    Case("saved, 97% won", unrelated, 0.97, stored=2),
]


def variance(chances: Array, values: Array) -> float:
    return float(chances @ values**2 - (chances @ values) ** 2)


def stored_deals(case: Case, gap: float) -> int:
    return math.ceil(
        case.stored * variance(wins(case.rate), SCORES) * (STORED_SEPARATION / gap) ** 2
    )


def trial(case: Case, gates: Gates, lead: float, rng: np.random.Generator) -> tuple[bool, int]:
    """Whether the gate passed a made-up match with this true lead, and after how many games."""
    assert gates.test
    stored = None
    if case.stored:
        counts = rng.multinomial(stored_deals(case, gates.test.gap), wins(case.rate))
        stored = intervals.estimate(np.repeat(SCORES, counts))
    comparison = Comparison(stored)
    chances = case.chances(case.rate, lead).ravel()
    played = 0

    def play_until(deals: int) -> None:
        nonlocal played
        counts = rng.multinomial(deals - played, chances)
        comparison.add(np.repeat(OWN, counts), None if stored else np.repeat(BASELINE, counts))
        played = deals

    passed = gates.test.run(comparison, play_until, CAP // 2)
    return bool(passed), 2 * played


def fixed_games(case: Case, gates: Gates) -> float:
    """What a test of fixed length needs for errors of 5%, if it is told the true variance."""
    assert gates.test
    room = (gates.test.gap / (2 * Z_POWER)) ** 2  # The variance that its estimate may have.
    if case.stored:
        spread = variance(wins(case.rate), SCORES)
        return 2 * spread / (room - spread / stored_deals(case, gates.test.gap))
    leads = gates.test.good, gates.test.bad
    return (
        2 * max(variance(case.chances(case.rate, x).ravel(), OWN - BASELINE) for x in leads) / room
    )


def errors(case: Case, gates: Gates, trials: int) -> tuple[float, float, float]:
    """The shares of good players failed and of bad ones passed, and the mean games of both."""
    assert gates.test
    rng = np.random.default_rng([CASES.index(case), gates.margin is None])
    good, bad = (
        np.array([trial(case, gates, lead, rng) for _ in range(trials)])
        for lead in (gates.test.good, gates.test.bad)
    )
    return 1 - good[:, 0].mean(), bad[:, 0].mean(), (good[:, 1].mean() + bad[:, 1].mean()) / 2


def simulated(gates: Gates, trials: int) -> str:
    rows = [["case", "good failed", "bad passed", "mean games", "fixed test"]]
    for case in CASES:
        failed, passed, games = errors(case, gates, trials)
        counts = (f"{round(count, -2):,.0f}" for count in (games, fixed_games(case, gates)))
        rows.append([case.name, f"{failed:.1%}", f"{passed:.1%}", *counts])
    return table(rows)


def by_value(observations: Array, masks: Array, slope: float = 5.0) -> Array:
    """Olympics: of the slots that a card fits, take the nearest to where its value belongs."""
    card = np.rint(OLYMPICS.split(observations)["hand"] * 40)
    cost = np.hstack([abs(card / slope - 0.45 - np.arange(8)), np.full((len(card), 2), 9)])
    return np.asarray(np.where(masks, cost, np.inf).argmin(1))


def regressed(observations: Array, masks: Array) -> Array:
    """The same, with a fault that costs about half a point."""
    return by_value(observations, masks, slope=5.15)


def passes(seed: int, margin: float | None) -> tuple[bool, int]:
    """Whether the regression got through the gate, and after how many games."""
    players = [regressed, "proportional"]
    counts: list[int] = []
    try:
        parlour.gate(
            "olympics", players, baseline=by_value, margin=margin, seed=seed, progress=counts.append
        )
    except AssertionError:
        return False, sum(counts)
    return True, sum(counts)


def played(seeds: int, long: int) -> str:
    truth = parlour.match("olympics", [regressed, "proportional"], long, baseline=by_value)
    rows = [["gate", "caught", "mean games"]]
    for name, margin in ("--baseline", None), ("--baseline --margin 0.5%", 0.005):
        runs = np.array([passes(seed=seed, margin=margin) for seed in range(1, seeds + 1)])
        rows.append([name, f"{seeds - runs[:, 0].sum()} of {seeds}", f"{runs[:, 1].mean():,.0f}"])
    return f"The loss in {long:,} games is {truth.difference:.2%}.\n{table(rows)}"


def main() -> None:
    parser = scripts.Parser(description=__doc__)
    add = parser.add_argument
    add("--margin", type=float, default=0.005, help="of the simulated gates (default: 0.5%%)")
    add("--trials", type=int, default=2000, help="made-up matches for each error (default: 2,000)")
    add("--seeds", type=int, default=40, help="real matches for each gate (default: 40)")
    add("--long", type=int, default=2_000_000, help="games that measure the real regression")
    args = parser.parse_args()
    if min(args.trials, args.seeds, args.long) < 1 or not 0 < args.margin <= 0.03:
        parser.error("every count must be 1 or more, and the margin above 0 and at most 3%")
    for name in "margin", "better_by":
        print(f"{name}={args.margin:g}, in {args.trials:,} simulated matches for each error")
        print(simulated(Gates(**{name: args.margin}), args.trials), end="\n\n", flush=True)
    print("A real regression in Olympics", played(args.seeds, args.long), sep="\n")


if __name__ == "__main__":
    scripts.run(main)
