"""What the champion does that the rulebook's advice does not, and where the rulebook's 12 goes."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import parlour
from olympics_env.state import DRAWN, OFFERED
from parlour.evaluation.intervals import estimate

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parents[1]
ID, SEED = "olympics_env:Olympics-v0", 2025
CARDS, SLOTS, PASS = 39, 8, 8
ROW = {0: 3, 2: 7, 3: 10, 6: 29}  # The rulebook's example, by slot.


def choices(games: int) -> dict[str, Array]:
    """What the champion saw and did at each choice of games against itself, and the advice."""
    batch = parlour.batch(ID, games, seed=SEED, autoreset=False)
    turn, steps = batch.reset(), []
    while not turn.done.all():
        moves = batch.bot_actions("champion")
        step = turn.observation, moves, batch.bot_actions("proportional")
        steps.append([part[turn.mask.sum(1) > 1] for part in step])
        turn = batch.step(moves)
    observations, moves, advice = map(np.concatenate, zip(*steps, strict=True))
    seen = batch.layout.split(observations)
    cards = {
        name: np.rint(seen[name] * (CARDS + 1)).astype(int) for name in ("low", "high", "hand")
    }
    return {**seen, **cards, "phase": seen["phase"].argmax(1), "move": moves, "advice": advice}


def with_one_habit(habit: str, games: int) -> dict[str, float]:
    """The win rate against the advice of a player who follows it, but for one habit."""
    batch = parlour.batch(ID, games // 2, seed=SEED, autoreset=False)
    batch.reset()
    batch, seat = batch.select(np.arange(games) // 2), np.arange(games) % 2
    turn = batch.observe()
    while not turn.done.all():
        moves = batch.bot_actions("proportional")
        if len(mine := np.flatnonzero((turn.seat == seat) & (moves != PASS))):
            own = batch.select(mine).bot_actions("champion")
            moves[mine] = np.where((own == PASS) == (habit == "refusing"), own, moves[mine])
        turn = batch.step(moves)
    return asdict(estimate(turn.won[np.arange(games), seat].reshape(-1, 2).mean(1)))


def offered_a_twelve(rival: Array) -> parlour.Batch:
    """The game in which each seat has taken four cards in turn, and seat 0 is offered the 12."""
    slots = [slot for pair in zip(ROW, rival.nonzero()[0].tolist(), strict=True) for slot in pair]
    cards = [rival[slot] if i % 2 else ROW[slot] for i, slot in enumerate(slots)] + [12]
    deal = np.zeros(CARDS, int)
    deal[2 * SLOTS] = cards[0]
    for i, slot in enumerate(slots):  # Each trade takes out the card that the other seat lays next.
        deal[i % 2 * SLOTS + slot] = cards[i + 1]
    deal[deal == 0] = np.setdiff1d(np.arange(1, CARDS + 1), cards)
    game = parlour.batch(ID, 1, autoreset=False)
    game.reset(options={"deal": deal})
    for slot in slots:
        game.step([slot])
    return game


def the_twelve(seen: dict[str, Array], rivals: int = 100, deals: int = 100) -> dict[str, Any]:
    """Play out each move with the champion in both seats, against rows that it really builds."""
    rows = (seen["low"] * seen["face_up"])[:, 1].astype(int)
    rows = rows[((rows > 0).sum(1) == len(ROW)) & ~np.isin(rows, [*ROW.values(), 12]).any(1)]
    moves = {"slot 4": 4, "slot 5": 5, "refuse": PASS}
    wins, picks = np.zeros((rivals, len(moves))), []
    for number, rival in enumerate(np.random.default_rng(SEED).permutation(rows)[:rivals]):
        game = offered_a_twelve(rival)
        picks.append(game.bot_actions("champion").item())
        games = game.select([0] * deals)
        games.redeal(SEED + number)
        games = games.select(np.tile(np.arange(deals), len(moves)))
        turn = games.step(np.repeat(list(moves.values()), deals))
        while not turn.done.all():
            turn = games.step(games.bot_actions("champion"))
        wins[number] = turn.won[:, 0].reshape(len(moves), deals).mean(1)

    def mean(samples: Array) -> dict[str, float]:
        centre, reach = samples.mean(), 2 * samples.std(ddof=1) / len(samples) ** 0.5
        return {"mean": centre, "low": centre - reach, "high": centre + reach}

    found: dict[str, Any] = {"rows": rivals, "deals": deals}
    for (name, move), own in zip(moves.items(), wins.T, strict=True):
        found[name] = {"picked": picks.count(move), "win": mean(own)}
        found[name]["slot 4 is better by"] = mean(wins[:, 0] - own)
    return found


def draw(seen: dict[str, Array]) -> Figure:
    """How often the champion refuses an offered card that fits. The advice never does."""
    low, high, left = seen["low"][:, 0], seen["high"][:, 0], SLOTS - seen["face_up"][:, 0].sum(1)
    length = ((low[:, :, None] == low[:, None]) & (low < high)[:, None]).sum(2)
    room = np.where(low < high, (high - low - 1) / np.maximum(length, 1), np.inf)
    tightest = room[np.arange(len(room)), seen["advice"]] == room.min(1)

    def refusals(by: Array, where: Array) -> tuple[Array, Array]:
        where = where & (seen["phase"] == OFFERED)
        values, which, counts = np.unique(by[where], return_inverse=True, return_counts=True)
        return values, np.bincount(which, seen["move"][where] == PASS) / counts

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    first, later = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    first.bar(*refusals(seen["hand"][:, 0], left == SLOTS))
    first.set(title="With an empty row", xlabel="card")
    first.set(ylabel="offers refused, of those that fit", ylim=(0, 1))
    first.yaxis.set_major_formatter("{x:.0%}")
    later.plot(*refusals(left, ~tightest), "o-", label="the card fits a roomier run")
    later.plot(
        *refusals(left, tightest), "s-", label="the card fits the tightest run", clip_on=False
    )
    later.set(title="As the row fills", xlabel="face-down slots", xlim=(SLOTS + 0.5, 0.5))
    later.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=50_000, help="for each habit's win rate")
    games = parser.parse_args().games // 2 * 2
    seen = choices(5000)
    draw(seen).savefig(ROOT / "docs/images/champion-habits.png")
    move, trades = seen["move"], seen["move"] != PASS
    found = {
        "seed": SEED,
        "offers refused": np.mean(move[seen["phase"] == OFFERED] == PASS),
        "drawn cards passed on": np.mean(move[seen["phase"] == DRAWN] == PASS),
        "trades into another slot": np.mean(move[trades] != seen["advice"][trades]),
        "games": games,
        **{habit: with_one_habit(habit, games) for habit in ("refusing", "placing")},
        "twelve": the_twelve(seen),
    }
    text = json.dumps(found, indent=1)
    (ROOT / "benchmarks/results/selfplay-habits.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
