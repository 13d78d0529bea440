"""Play a match, and give win rates and returns with 95% intervals.

Each deal is played once with each player in the first seat. With more players
than seats, each plays against each, and they are ranked. A gate tests the first
player, and must hold in each of its matches.

Exit codes: 0, all is well; 1, a gate failed or was undecided; 2, an error;
130, interrupted; 141, the reader of the output closed it.

  parlour match olympics planner proportional --games 100,000
  parlour match tropico random recent card_counter recent,notebook=5
  parlour match olympics new.zip proportional --baseline old.json --margin 0.5%
  parlour match tropico recent --method ppo ppo-*.zip --method dqn dqn-*.zip
"""

import argparse
import contextlib
import sys

from tqdm import tqdm

from parlour import registry, scripts
from parlour.cli import parsing
from parlour.engine import ON_ILLEGAL
from parlour.evaluation import contests, matches
from parlour.evaluation.arena import Arena
from parlour.evaluation.gates import Gates
from parlour.evaluation.report import Report
from parlour.players import Player, Source, loading
from parlour.players.seating import SEATINGS
from parlour.records.files import recording
from parlour.support import checks, options, words
from parlour.support.workers import Workers

GATE_FAILED = 1
PATIENCE = 1.0  # Seconds before a progress bar shows.
LIMITS = {
    "at_least": "fail unless the lower bound reaches X, such as 0.53 or 53%%",
    "margin": 'play on until "as good as the baseline" can be told from "worse by X" (default: '
    "2%% of win rate, or a fiftieth of the baseline's return)",
    "better_by": 'play on until "better than the baseline by X" can be told from "no better"',
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parsing.add_game_arguments(parser)
    add = parser.add_argument
    add("players", nargs="*", default=[], metavar="PLAYER", help=parsing.PLAYER_HELP)
    games = "in each match (default: 10,000); with --baseline, the most (default: 2,000,000)"
    add("--games", type=int, metavar="N", help=games)
    add("--seed", type=int, metavar="N", help="chooses the deals (default: ones kept for scoring)")
    seating = (
        "all: every order round the table counts equally; rotated: the players keep the order in "
        "which they are named (default: all, or that of a saved baseline)"
    )
    add("--seating", choices=SEATINGS, help=seating)
    add("--jobs", type=int, default=1, metavar="N", help="share the games among N processes")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="print JSON, which can be saved as a baseline")
    form("--markdown", action="store_true", help="print Markdown, for a CI job's summary")
    add(
        "--method",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "PLAYER"),
        help="pool these training runs under a name, with an interval across them; may be "
        "repeated. Each run plays the PLAYER named before --method (default: the id's opponent)",
    )
    parsing.add_record_arguments(parser)
    illegal = "what a player's illegal action does (default: raise, which is an error)"
    add("--on-illegal", choices=ON_ILLEGAL, default="raise", help=illegal)
    about = "These test the first player's win rate or mean return, as the game is scored."
    add = parser.add_argument_group("gates", about).add_argument
    baseline = "a player or folder of seeds to take its place, or a result saved from --json"
    add("--baseline", metavar="PLAYER|FILE", help=baseline)
    for name, text in LIMITS.items():
        add(options.flag(name), metavar="X", help=text)


def run(args: argparse.Namespace) -> int:
    is_gate = any(getattr(args, name) is not None for name in ("baseline", *LIMITS))
    if is_gate and args.method:
        raise ValueError("a gate tests one player, so it does not go with --method")
    games = matches.check_games(matches.GAMES if args.games is None else args.games)
    with (
        contextlib.redirect_stdout(sys.stderr),  # What a policy prints must not spoil the JSON.
        recording(args.record, args.overwrite) as writer,
        Workers(args.jobs) as workers,
        tqdm(unit=" games", unit_scale=True, leave=False, disable=None, delay=PATIENCE) as bar,
    ):
        game, settings = registry.configure_id(args.id, parsing.settings(args))
        arena = Arena(
            game,
            settings,
            args.seed,
            args.on_illegal,
            writer,
            bar.update,
            is_gate,
            args.seating,
            workers,
        )
        arena.protect(Source(args.id).paths)
        title = " ".join([args.id, *args.set])
        players = list(map(scripts.player, args.players))
        if args.method:
            methods = _methods(args.method)
            opponents = matches.opponents_of(args.id, players or None, settings.players)
            runs = [loading.seeds_of(run, game) for each in methods.values() for run in each]
            bar.total = games * sum(map(len, runs))
            report = contests.compare_methods(arena, title, methods, opponents, games)
        else:
            report = _play(args, arena, title, players, bar)
    print(report.json() if args.json else report.markdown() if args.markdown else report)
    return 0 if report.passed else GATE_FAILED


def _play(
    args: argparse.Namespace, arena: Arena, title: str, players: list[Player], bar: tqdm
) -> Report:
    count, seats = len(players), arena.settings.players
    if count < seats:
        wanted = f"{words.counted(seats, 'seat')}: name {words.counted(seats, 'player')}"
        raise ValueError(f"the game has {wanted}, not {count}, or change it with --set players=N")
    baseline = None if args.baseline is None else scripts.player(args.baseline)
    limits = {name: getattr(args, name) for name in LIMITS}
    gates = Gates.checked(arena.scoring, baseline is not None, **limits)
    ranked, games = count > seats, args.games or matches.GAMES
    if baseline is None:  # With one, nobody knows how many games it will take.
        runs = loading.seeds_of(players[0], arena.game)
        bar.total = len(contests.pairings(count, seats) if ranked else runs) * games
    return contests.compare_players(arena, title, players, args.games, baseline, gates, ranked)


def _methods(given: list[list[str]]) -> dict[str, list[Player]]:
    methods = {}
    for name, *runs in given:
        if name in methods:
            raise ValueError(f"the method {checks.shown(name)} is given twice")
        if not runs:
            raise ValueError(f"--method takes a name and then players, not only {name!r}")
        methods[name] = list(map(scripts.player, runs))
    return methods
