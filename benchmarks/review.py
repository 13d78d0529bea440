"""How far a review's points lost are from the truth, which takes a long match to find."""

import argparse
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import olympics_env
import parlour
from parlour import Estimate, scripts

RESULTS = Path(__file__).parent / "results"
SEED = 2027  # Nothing was trained or tuned on it.
SMALL_GAME: dict[str, Any] = {"cards": 9, "slots": 3}


def score(player: Any, opponent: Any, games: int, id: str, **settings: Any) -> Estimate:
    """The win rate in points, with a draw as half a win."""
    found = parlour.match(id, [player, opponent], games, seed=SEED, **settings).mean_return[0]
    return Estimate(50 + 50 * found.mean, 50 + 50 * found.low, 50 + 50 * found.high)


def less(one: Estimate, other: Estimate) -> Estimate:
    """As if the two were independent."""
    mean = one.mean - other.mean
    reach = math.hypot(one.high - one.low, other.high - other.low) / 2
    return Estimate(mean, mean - reach, mean + reach)


def compared(name: str, games: int, lost: Estimate, deficit: Estimate) -> dict[str, Any]:
    bias = less(lost, deficit)
    print(f"{name}: lost {lost:.2f}, deficit {deficit:.2f}, bias {bias:+.2f}", flush=True)
    estimates = {"points_lost": lost, "deficit": deficit, "bias": bias}
    return {"match_games": games} | {key: asdict(value) for key, value in estimates.items()}


def champion(options: argparse.Namespace) -> dict[str, Any]:
    """The champion as the judge. Against `proportional` it draws no game in a million."""
    wins = json.loads((RESULTS / "selfplay-strength.json").read_text())["proportional"]["win"]
    best = Estimate(**{end: 100 * rate for end, rate in wins.items()})
    found = {}
    for name in options.players or ["random", "proportional", "planner"]:
        player = scripts.player(name)
        lost = olympics_env.review(player, 10_000, seed=SEED + 1).points_lost
        deficit = less(best, score(player, "proportional", options.games, "Olympics-v0"))
        found[player.name] = compared(player.name, options.games, lost, deficit)
    return found


def solver(options: argparse.Namespace) -> dict[str, Any]:
    """The solver as the judge and as the opponent. Over both seats, its own score is 50."""
    optimal = olympics_env.solve(**SMALL_GAME).policy
    found = {}
    for name in options.players or ["random", "proportional", "planner"]:
        player = scripts.player(name)
        review = olympics_env.review(player, 10_000, opponent=optimal, seed=SEED + 1, **SMALL_GAME)
        got = score(player, optimal, options.games, "Olympics-v0", **SMALL_GAME)
        deficit = less(Estimate(50, 50, 50), got)
        found[player.name] = compared(player.name, options.games, review.points_lost, deficit)
    return found


def main() -> None:
    judges = {"champion": champion, "solver": solver}
    parser = scripts.Parser(description=__doc__)
    parser.add_argument("judge", choices=judges)
    parser.add_argument("players", nargs="*", metavar="PLAYER", help="only these players")
    parser.add_argument("--games", type=int, default=400_000, help="in each long match")
    options = parser.parse_args()
    found = judges[options.judge](options)
    path = RESULTS / f"review-{options.judge}.json"
    earlier = json.loads(path.read_text()) if path.exists() else {}
    with scripts.replacing(path) as temporary:
        temporary.write_text(json.dumps(earlier | found, indent=1) + "\n")


if __name__ == "__main__":
    scripts.run(main)
