"""Matches: every deal is played once for each rotation of the seats."""

import contextlib
import dataclasses
import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from parlour import checks, registry, words
from parlour.engine.game import Game, Settings
from parlour.engine.games import Engine
from parlour.engine.state import Array
from parlour.evaluation.intervals import Tally
from parlour.evaluation.results import MatchResult
from parlour.players import seating
from parlour.players.player import Player
from parlour.players.seated import Seated, seat_player
from parlour.records.files import FilePath, RecordWriter
from parlour.records.record import logged

GAMES_AT_ONCE = 4096
SLOW_GAMES_AT_ONCE = 256  # So that progress shows during a search, and a log of moves stays small.
RATES = "win_rate", "draw_rate", "loss_rate", "seat_win_rate"
OPTIONS = "games", "seed", "baseline", "record", "overwrite", "on_illegal", "progress"
# What an id may be registered with besides its game's settings.
INTERFACE_OPTIONS = {
    *("opponent", "seat", "seed", "on_illegal", "threads", "diagnostics", "dict_observations"),
    *("autoreset", "autoreset_mode", "render_mode", "spectator"),
}


def match(
    id: str,
    players: Sequence[Any],
    games: int = 10_000,
    *,
    seed: int = 0,
    baseline: Any = None,
    record: FilePath | None = None,
    overwrite: bool = False,
    on_illegal: str = "raise",
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> MatchResult:
    """Play each deal once with each player in the first seat, and take a deal as one sample.

    Args:
        id: An id, or a game's name. Only its game's settings count, and not its opponent.
        players: One for each seat, in turn order. Their number is the setting `players`.
        games: How many to play, rounded up to a whole number of deals.
        seed: Chooses the deals and all other luck. Use one that training did not.
        baseline: A player to take the first one's place on the same deals, for `difference`.
        record: A new file for the games (not the baseline's), which `read_records` reads.
        overwrite: Let `record` replace a file.
        on_illegal: By default a player's illegal action raises `PlayerError`.
        progress: Called with the number of games just finished, as `tqdm.update` is.
        **settings: The game's.
    """
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be a function, not {checks.shown(progress)}")
    game, checked = configure_for(id, players, settings, OPTIONS)
    with recording(record, overwrite) as writer:
        return play(game, checked, players, games, seed, baseline, on_illegal, writer, progress)


def game_of(id: str) -> Game:
    game: Game = pkgutil.resolve_name(registry.lookup(id)["game"])
    return game


def configure(
    id: str, settings: Mapping[str, Any], options: Collection[str] = ()
) -> tuple[Game, Settings]:
    """The game of an id, with these settings. What the id says of its interface is left out."""
    keywords = registry.lookup(id)
    address = keywords.pop("game")
    own = {name: value for name, value in keywords.items() if name not in INTERFACE_OPTIONS}
    return registry.configure(address, own | dict(settings), options)


def configure_for(
    id: str, players: Sequence[Any], settings: Mapping[str, Any], options: Collection[str]
) -> tuple[Game, Settings]:
    """As `configure`, with a seat for each of these players."""
    if not checks.is_sequence(players):
        raise TypeError(f"players must be a list, one for each seat, not {checks.shown(players)}")
    seats = {"players": registry.lookup(id).get("players", len(players))}
    listed = f"the list has {words.counted(len(players), 'player')}"
    try:
        game, checked = configure(id, seats | dict(settings), options)
    except ValueError as error:
        if not str(error).startswith("players"):
            raise
        raise ValueError(f"a match needs a player for each seat, and {listed}: {error}") from None
    if checked.players != len(players):
        raise ValueError(f"{id} has players={checked.players}, but {len(players)} were given")
    return game, checked


def recording(
    path: FilePath | None, overwrite: bool
) -> contextlib.AbstractContextManager[RecordWriter | None]:
    checks.flag("overwrite", overwrite)
    return contextlib.nullcontext() if path is None else RecordWriter(path, overwrite)


def count_deals(games: int, settings: Settings) -> int:
    return -(-checks.integer("games", games, 1) // settings.players)


def play(
    game: Game,
    settings: Settings,
    players: Sequence[Any],
    games: int,
    seed: int,
    baseline: Any,
    on_illegal: str,
    writer: RecordWriter | None,
    progress: Callable[[int], object] | None,
) -> MatchResult:
    """`match`, once the settings are checked and there is a player for each seat."""
    deals, seed = count_deals(games, settings), checks.integer("seed", seed, 0)
    line_ups = [players] if baseline is None else [players, [baseline, *players[1:]]]
    seated = [[seat_player(Player(p), game, settings) for p in line_up] for line_up in line_ups]
    slow = writer or any(player.budget for line_up in seated for player in line_up)
    at_once = min(deals, (SLOW_GAMES_AT_ONCE if slow else GAMES_AT_ONCE) // settings.players)
    own = _Table(game, settings, seated[0], at_once, on_illegal, writer)
    other = None if baseline is None else _Table(game, settings, seated[1], at_once, on_illegal)
    difference = Tally(-1, 1)
    for first in range(0, deals, at_once):
        count = min(at_once, deals - first)
        scores = own.play(seed, first, count)
        if other:
            difference.add(scores - other.play(seed, first, count))
        if progress is not None:
            progress(count * settings.players)
    if not other:
        return own.result()
    paired = difference.estimate()
    return dataclasses.replace(own.result(), baseline=other.result(), difference=paired)


class _Table:
    """One line-up of players, and the tallies of its games."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        players: Sequence[Seated],
        deals: int,
        on_illegal: str,
        writer: RecordWriter | None = None,
    ) -> None:
        self.names, self.writer, self.games = tuple(p.name for p in players), writer, 0
        self.engine = engine = Engine(game, settings, deals * len(players), on_illegal=on_illegal)
        engine.lenient, engine.log = engine.on_illegal != "raise", [] if writer else None
        engine.sit(seating.rotated(players))
        engine.seat_agent(engine.everyone % len(players))
        self.turn = engine.blank_turn()
        rivals = players if len(players) > 1 else []
        self.tallies = {name: [Tally() for _ in rivals] for name in RATES}
        self.tallies["mean_return"] = [Tally(-1, 1) for _ in players]

    def play(self, seed: int, first: int, deals: int) -> Array:
        """Play these deals out, and return the first player's score on each."""
        engine, seats = self.engine, len(self.names)
        games = deals * seats
        engine.seed(seed, first + engine.everyone // seats)
        engine.deal_again(engine.everyone[:games], self.turn)
        self.games += games
        if self.writer:
            for record in logged(engine):
                self.writer.write(record)
            engine.log = []

        n, shape = np.arange(seats), (deals, seats, seats)  # Deal, rotation, seat.
        by_player = np.s_[:, n[:, None], (n[:, None] + n) % seats]
        won = (engine.games["winners"][:games, None] >> n & 1).reshape(shape) == 1
        drawn = np.broadcast_to(~won.any(2, keepdims=True), shape)
        outcomes = {
            "win_rate": won[by_player],
            "draw_rate": drawn,
            "loss_rate": (~won & ~drawn)[by_player],
            "seat_win_rate": won,
            "mean_return": engine.games["rewards"][:games, :seats].reshape(shape)[by_player],
        }
        by_deal: dict[str, Array] = {name: values.mean(1) for name, values in outcomes.items()}
        for name, tallies in self.tallies.items():
            for k, tally in enumerate(tallies):
                tally.add(by_deal[name][:, k])
        return by_deal["win_rate" if seats > 1 else "mean_return"][:, 0]

    def result(self) -> MatchResult:
        found: dict[str, Any] = {k: tuple(map(Tally.estimate, v)) for k, v in self.tallies.items()}
        return MatchResult(self.names, self.games, **found)
