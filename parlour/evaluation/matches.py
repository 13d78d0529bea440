"""Matches: every deal is played once for each rotation of the seats."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from parlour import registry
from parlour.engine import ON_ILLEGAL, Game, Games, Settings
from parlour.evaluation import ratings, results, saved
from parlour.evaluation.lineups import Lineup
from parlour.evaluation.results import MatchResult
from parlour.evaluation.saved import SavedResult
from parlour.evaluation.sequential import Comparison
from parlour.players import Player, Seated, Source, loading, seat_player, source_of
from parlour.records.files import RecordWriter, recording
from parlour.support import FilePath, checks, seeds, words

GAMES, MAX_GAMES = 10_000, 1_000_000_000
GAMES_AT_ONCE = 4096
SLOW_GAMES_AT_ONCE = 256  # So that progress shows during a search, and a log of moves stays small.
OPTIONS = "games", "seed", "baseline", "record", "overwrite", "on_illegal", "progress"

Runs = list[Player]  # One loaded player, or one for each seed of a training run or method.


def match(
    id: str,
    players: Sequence[Any],
    games: int = GAMES,
    *,
    seed: int | None = None,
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
        players: One for each seat, in turn order. The first may be a folder of several seeds.
        games: How many to play, up to a billion, rounded up to a whole number of deals.
        seed: Chooses the deals and all other luck. The default's deals are kept from training,
            and a match that records has a default of its own.
        baseline: For `difference`: a player or a folder of seeds to take the first one's place on
            the same deals, or the path of a saved result.
        record: A new file for the games (not the baseline's), which `read_records` reads.
        overwrite: Let `record` replace a file, unless the match reads that file.
        on_illegal: "raise" a `PlayerError`, "forfeit" the game, or play a "random" move instead.
        progress: Called with the number of games just finished, as `tqdm.update` is.
        **settings: The game's. `players` is the length of the list.
    """
    game, checked = configure_for(id, players, settings, OPTIONS)
    with recording(record, overwrite) as writer:
        arena = Arena(game, checked, seed, on_illegal, writer, progress)
        return play(arena, players, games, baseline)


def configure_for(
    id: str, players: Sequence[Any], settings: Mapping[str, Any], options: Collection[str]
) -> tuple[Game, Settings]:
    """The game of an id and its settings, with a seat for each of these players."""
    if not checks.is_sequence(players):
        raise TypeError(f"players must be a list, one for each seat, not {checks.shown(players)}")
    seats = {"players": registry.lookup(id).get("players", len(players))}
    listed = f"the list has {words.counted(len(players), 'player')}"
    try:
        game, checked = registry.configure_id(id, seats | dict(settings), options)
    except ValueError as error:
        if not str(error).startswith("players"):
            raise
        raise ValueError(f"a match needs a player for each seat, and {listed}: {error}") from None
    if checked.players != len(players):
        raise ValueError(f"{id} has players={checked.players}, but {len(players)} were given")
    return game, checked


def opponents_of(id: str, opponent: Any, seats: int) -> list[Any]:
    """A player for each seat but one: from one for all, a list of them, or the id's if None."""
    others = seats - 1
    if opponent is None:
        opponent = registry.opponent_of(id) if others else []
    named = list(opponent) if checks.is_sequence(opponent) else [opponent]
    if named and not others:
        raise ValueError("solitaire has no opponent: name none, or set players=2")
    if len(named) not in (1, others):
        each = f", or one for each of the {others} other seats" if others > 1 else ""
        raise ValueError(f"name one opponent{each}, not {len(named)}")
    return named if len(named) == others else named * others


class Arena:
    """What the matches of one command share: the game, the deals and the file of records."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        seed: int | None,
        on_illegal: str = "raise",
        writer: RecordWriter | None = None,
        progress: Callable[[int], object] | None = None,
        is_gate: bool = False,
    ) -> None:
        if not (progress is None or callable(progress)):
            raise TypeError(f"progress must be a function, not {checks.shown(progress)}")
        if seed is None:  # An agent may learn from records, so no default deal is for both uses.
            recorded = seeds.RECORDED_GATE if is_gate else seeds.RECORDING
            seed = recorded if writer else seeds.EVALUATION
        self.game, self.settings, self.writer, self.progress = game, settings, writer, progress
        self.seed = checks.integer("seed", seed, 0)
        self.on_illegal = checks.choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.protect(Source(game.address).paths)

    def protect(self, inputs: Iterable[FilePath]) -> None:
        if self.writer:
            self.writer.protect(inputs)

    def enter(self, player: Any) -> Player:
        """Load a player, and check that it can play here."""
        loaded = loading.load(player, self.game)
        self.protect(source_of(loaded).paths)
        self.seat(loaded)
        return loaded

    def enter_runs(self, *players: Any) -> Runs:
        """As `enter`, for the runs of one method. A folder gives each of its seeds."""
        runs: Runs = []
        for player in players:
            found = loading.seeds_of(Player(player), self.game)
            if len(found) > 1:
                self.protect([Path(found[0].policy).with_name("run.json")])
            runs += map(self.enter, found)
        _check_distinct(runs)
        return runs

    def seat(self, player: Player) -> Seated:
        return seat_player(player, self.game, self.settings)

    def baseline(self, given: Any) -> Runs | SavedResult:
        if (path := saved.path_of(given)) is None:
            return [] if given is None else self.enter_runs(given)
        self.protect([path])
        return saved.read(path, self.game, self.settings, self.on_illegal)


def check_games(games: object) -> int:
    return checks.integer("games", games, 1, MAX_GAMES)


def play(arena: Arena, players: Sequence[Any], games: int, baseline: Any = None) -> MatchResult:
    """`match`, once the settings are checked and there is a player for each seat."""
    games = check_games(games)
    runs, opponents = arena.enter_runs(players[0]), list(map(arena.enter, players[1:]))
    played = Match(arena, runs, opponents, games, arena.baseline(baseline))
    played.play_until(played.deals_for(games))
    return played.result()


class Match:
    """A match that is played in stages, up to `games`. Each of the `runs` plays every deal.

    A baseline that is a player plays the same deals. One that is a result is compared unpaired.
    """

    def __init__(
        self,
        arena: Arena,
        runs: Runs,
        opponents: Sequence[Player],
        games: int,
        baseline: Runs | SavedResult | None = None,
    ) -> None:
        self._arena, self._deals, self._seats = arena, 0, arena.settings.players
        self._stored = baseline.against(opponents) if isinstance(baseline, SavedResult) else None
        rivals = baseline if isinstance(baseline, list) else []
        searches = any(arena.seat(each).budget for each in [*runs, *rivals, *opponents])
        at_once = SLOW_GAMES_AT_ONCE if arena.writer or searches else GAMES_AT_ONCE
        self._at_once = min(self.deals_for(games), at_once // self._seats)
        self.lineups = [self._lineup([run, *opponents], arena.writer) for run in runs]
        self._baselines = [self._lineup([run, *opponents], None) for run in rivals]
        self.folds = np.zeros((2, ratings.FOLDS))
        stored = (self._stored.seeds or [self._stored.score]) if self._stored else []
        self._as_played = Comparison(self._seats > 1, stored)
        self.earned = Comparison(self._seats > 1, stored)  # For gates: see `Scores.earned`.

    def _lineup(self, players: Sequence[Player], writer: RecordWriter | None) -> Lineup:
        arena, size = self._arena, self._at_once * self._seats
        games = Games(arena.game, arena.settings, size, on_illegal=arena.on_illegal)
        return Lineup(games, list(map(arena.seat, players)), arena.seed, writer)

    def deals_for(self, games: int) -> int:
        return math.ceil(games / self._seats)

    def play_until(self, deals: int) -> None:
        while self._deals < deals:
            first, count = self._deals, min(self._at_once, deals - self._deals)
            own = [lineup.play(first, count) for lineup in self.lineups]
            baseline = [lineup.play(first, count).score for lineup in self._baselines]
            self._as_played.add([scores.score for scores in own], baseline)
            self.earned.add([scores.earned for scores in own], baseline)
            self.folds += ratings.by_fold(first, own[0].share)
            self._deals += count
            if self._arena.progress is not None:
                self._arena.progress(count * self._seats * len(own))

    def result(self) -> MatchResult:
        own = _pooled(self.lineups)
        baseline = _pooled(self._baselines) if self._baselines else self._stored
        if baseline is None:
            return own
        return replace(own, baseline=baseline, difference=self._as_played.difference())


def _check_distinct(runs: Runs) -> None:
    """A run that counted twice would make the spread between seeds look smaller than it is."""
    for one, other in itertools.combinations(runs, 2):
        ours, theirs = source_of(one), source_of(other)
        is_object = not ours.sha256 and not isinstance(one.policy, str)  # Two may have one name.
        same = one.policy is other.policy if is_object else ours.is_same(theirs)
        if same and ours.options == theirs.options:
            raise ValueError(f"{one.name} and {other.name} are the same run: give each seed once")


def _pooled(lineups: Sequence[Lineup]) -> MatchResult:
    """Runs whose score never varies may be alike by being perfect. Others are copies."""
    for (j, one), (k, other) in itertools.combinations(enumerate(lineups, 1), 2):
        if one.checksum == other.checksum and len(one.scores_seen) > 1:
            raise ValueError(
                f"runs {j} ({one.names[0]}) and {k} ({other.names[0]}) played every game alike, "
                "so they cannot count as two seeds: give each run once"
            )
    return results.pooled([lineup.result() for lineup in lineups])
