"""Play a match, and give win rates with 95% intervals.

Each deal is played once with each player in the first seat. With more players
than seats, each plays against each, and a gate must hold in every match of the
first player.

Exit codes: 0, all is well; 1, a gate failed; 2, an error.

  parlour match olympics planner proportional --games 100000
  parlour match tropico random recent card_counter recent,notebook=5
  parlour match olympics new.zip proportional --at-least 0.49 --baseline old.zip
"""

import argparse
import contextlib
import dataclasses
import itertools
import json
import math
import sys
from collections.abc import Iterator
from typing import Any

from parlour.cli import parsing
from parlour.cli.progress import ProgressBar
from parlour.display.tables import table
from parlour.engine.games import ON_ILLEGAL
from parlour.evaluation import matches
from parlour.evaluation.results import MatchResult
from parlour.players.seated import seat_player
from parlour.records.record import as_keywords
from parlour.words import printable

GATE_FAILED = 1
Results = dict[tuple[int, ...], MatchResult]  # By line-up: indices into the players named.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parsing.add_game_arguments(parser)
    add = parser.add_argument
    add("players", nargs="+", metavar="PLAYER", help=parsing.PLAYER_HELP)
    add("--games", type=int, default=10_000, metavar="N", help="in each match (default: 10000)")
    add("--seed", type=int, default=0, metavar="N", help="chooses the deals (default: 0)")
    add("--json", action="store_true", help="print JSON, and no table")
    add(
        "--at-least",
        type=float,
        metavar="X",
        help="fail unless the lower bound on the first player's win rate, from 0 to 1, reaches X "
        "(in solitaire: on its mean return)",
    )
    add(
        "--baseline",
        metavar="PLAYER",
        help="play the same deals with this player in the first one's place, and fail if the first "
        "is worse by the paired interval",
    )
    add("--record", metavar="FILE", help="write the games to a new file, as JSON Lines")
    add("--overwrite", action="store_true", help="let --record replace a file")
    add(
        "--on-illegal",
        choices=ON_ILLEGAL,
        default="raise",
        help="what a player's illegal action does (default: raise, which is an error)",
    )


def run(args: argparse.Namespace) -> int:
    # What a policy prints must not spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        game, settings = parsing.game_and_settings(args)
        line_ups = _line_ups(len(args.players), settings.players)
        _check_threshold(args.at_least, settings.players)
        deals = matches.count_deals(args.games, settings)
        bar = ProgressBar(len(line_ups) * deals * settings.players)
        with matches.recording(args.record, args.overwrite) as writer, bar:
            players = [parsing.player(text) for text in args.players]
            baseline = None if args.baseline is None else parsing.player(args.baseline)
            # Before any match, so that the last cannot fail for a misspelt name.
            seated = [seat_player(player, game, settings) for player in players]
            results = {
                line_up: matches.play(
                    game, settings, [players[k] for k in line_up], args.games, args.seed,
                    None if line_up[0] else baseline, args.on_illegal, writer, bar,
                )
                for line_up in line_ups
            }  # fmt: skip

    names = [player.name for player in players]
    firsts = [result for line_up, result in results.items() if line_up[0] == 0]
    gates = [gate for result in firsts for gate in _gates(result, args.at_least)]
    passed = all(gate["passed"] for gate in gates)
    if args.json:
        about = {"game": game.name, "settings": as_keywords(settings), "seed": args.seed}
        played = [dataclasses.asdict(result) for result in results.values()]
        found = {"players": names, "matches": played, "gates": gates, "passed": passed}
        print(json.dumps(about | found, indent=2))
    else:
        title = " ".join([args.id, *args.set])
        each = " a match" if len(results) > 1 else ""
        games = f"{deals * settings.players:,} games{each} on {deals:,} deals"
        print(printable(f"{title}: {games}, seed {args.seed}"), _tables(names, results), sep="\n\n")
        # A bot keeps its own notebook, and a model may have learned with one that it lacks here.
        for name in game.perception:
            own = (f"{one.name} has {getattr(one.settings, name)}" for one in seated)
            print(printable(f"{name}: {', '.join(own)}"))
        if gates:
            print("", *map(_verdict, gates), sep="\n")
    return 0 if passed else GATE_FAILED


def _line_ups(players: int, seats: int) -> list[tuple[int, ...]]:
    """One match; or, for a cross table, each player against each other one in all other seats."""
    if players < seats:
        raise ValueError(
            f"the game has {seats} seats: name {seats} players, not {players}, or --set players=N"
        )
    if players == seats or seats == 1:
        return list(itertools.combinations(range(players), seats))
    pairs = itertools.combinations if seats == 2 else itertools.permutations
    return [(one, *[other] * (seats - 1)) for one, other in pairs(range(players), 2)]


def _check_threshold(at_least: float | None, seats: int) -> None:
    if at_least is None:
        return
    if seats > 1 and not 0 <= at_least <= 1:
        raise ValueError(f"--at-least takes a win rate from 0 to 1, such as 0.53, not {at_least}")
    if not math.isfinite(at_least):
        raise ValueError(f"--at-least takes a finite mean return, not {at_least}")


def _gates(result: MatchResult, at_least: float | None) -> Iterator[dict[str, Any]]:
    if at_least is not None:
        found = {"players": result.players, **dataclasses.asdict(result.score)}
        yield {"gate": "at_least", "limit": at_least, **found, "passed": found["low"] >= at_least}
    if result.difference:
        found = {"players": result.players, **dataclasses.asdict(result.difference)}
        yield {"gate": "baseline", "limit": 0, **found, "passed": found["high"] >= 0}


def _verdict(gate: dict[str, Any]) -> str:
    first, *others = gate["players"]
    score = f"win rate against {', '.join(others)}" if others else "mean return"
    less, bound = (" less the baseline's", "upper") if gate["gate"] == "baseline" else ("", "lower")
    return printable(
        f"{'passed' if gate['passed'] else 'FAILED'}: {first}'s {score}{less} is "
        f"{gate['mean']:.4f} ({gate['low']:.4f} to {gate['high']:.4f}); "
        f"the {bound} bound must reach {gate['limit']}"
    )


def _tables(names: list[str], results: Results) -> str:
    first, *rest = results.values()
    if not first.win_rate and rest:
        rows = [[name, f"{results[k,].score:+.3f}"] for k, name in enumerate(names)]
        return table([["player", "return (95% interval)"], *rows])
    if rest:
        return _cross_table(names, results)
    seats = (f"seat {seat} wins {rate.mean:.2%}" for seat, rate in enumerate(first.seat_win_rate))
    return f"{first}\n\n{', '.join(seats)}".rstrip()


def _cross_table(names: list[str], results: Results) -> str:
    cells = [[""] * len(names) for _ in names]
    for (one, other, *more), result in results.items():
        cells[one][other] = f"{result.win_rate[0]:.1%}"
        if not more:
            cells[other][one] = f"{result.win_rate[1]:.1%}"
    rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
    about = "The row's win rate, with its 95% interval, against the column in every other seat:"
    return f"{about}\n\n{table([['', *names], *rows])}"
