"""Matches: every deal is played once with each player in the first seat."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from parlour import registry
from parlour.engine import Game, Scoring, Settings
from parlour.evaluation import ratings, results
from parlour.evaluation.arena import Arena, Runs
from parlour.evaluation.lineups import Lineup
from parlour.evaluation.results import MatchResult
from parlour.evaluation.saved import SavedResult
from parlour.evaluation.sequential import Comparison
from parlour.evaluation.tables import Outcomes, Table
from parlour.players import Player, PlayerLike
from parlour.records.files import recording
from parlour.support import FilePath, checks, words
from parlour.support.workers import Workers

GAMES, MAX_GAMES = 10_000, 1_000_000_000
# A batch is what one job plays at a time. Large ones are fastest, but jobs need several to share.
GAMES_AT_ONCE, FEWEST_AT_ONCE, BATCHES = 4096, 1024, 32
RECORDED_AT_ONCE = 256  # So that a log of moves stays small.
SEARCHED_AT_ONCE = 64  # So that progress shows, and jobs can share even a short match.
OPTIONS = (
    "games", "seed", "baseline", "seating", "jobs", "record", "overwrite", "on_illegal", "progress",
)  # fmt: skip


def match(
    id: str,
    players: Sequence[PlayerLike],
    games: int = GAMES,
    *,
    seed: int | None = None,
    baseline: PlayerLike = None,
    seating: str | None = None,
    jobs: int = 1,
    record: FilePath | None = None,
    overwrite: bool = False,
    on_illegal: str = "raise",
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> MatchResult:
    """Play each deal once with each player in the first seat, and take a deal as one sample.

    Args:
        id: An id, or a game's name. Only its game's settings count, and not its opponent.
        players: One for each seat. The first may be a folder of several seeds.
        games: How many to play, up to a billion, rounded up to a whole number of deals.
        seed: Chooses the deals and all other luck. The default's deals are kept from training,
            and a match that records has a default of its own.
        baseline: For `difference`: a player or a folder of seeds to take the first one's place on
            the same deals, or the path of a saved result.
        seating: With "all", every order of the players round the table is equally likely in each
            deal. With "rotated", they always follow each other in the order of the list. The
            default is "all", unless `baseline` is a result that was saved with the other.
        jobs: How many processes share the games. It changes no figure.
        record: A new file for the games (not the baseline's), which `read_records` reads.
        overwrite: Let `record` replace a file, unless the match reads that file.
        on_illegal: "raise" a `PlayerError`, "forfeit" the game, or play a "random" move instead.
        progress: Called with the number of games just finished, as `tqdm.update` is.
        **settings: The game's. `players` is the length of the list.
    """
    game, checked = configure_for(id, players, settings, OPTIONS)
    with recording(record, overwrite) as writer, Workers(jobs) as workers:
        arena = Arena(
            game, checked, seed, on_illegal, writer, progress, seating=seating, workers=workers
        )
        return play(arena, players, games, baseline)


def configure_for(
    id: str, players: Sequence[PlayerLike], settings: Mapping[str, Any], options: Collection[str]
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


def opponents_of(id: str, opponent: PlayerLike, seats: int) -> list[PlayerLike]:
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


def check_games(games: object) -> int:
    return checks.integer("games", games, 1, MAX_GAMES)


def play(
    arena: Arena, players: Sequence[PlayerLike], games: int, baseline: PlayerLike = None
) -> MatchResult:
    """`match`, once the settings are checked and there is a player for each seat."""
    games = check_games(games)
    runs, opponents = arena.enter_runs(players[0]), list(map(arena.enter, players[1:]))
    compared = baseline_for(arena.baseline(baseline), opponents)
    played = Match(arena, runs, opponents, games, compared)
    played.play_until(played.deals_for(games))
    return played.result()


def baseline_for(baseline: Runs | SavedResult, opponents: Sequence[Player]) -> Runs | MatchResult:
    """The runs that are to play these opponents, or the saved match in which they were played."""
    return baseline.against(opponents) if isinstance(baseline, SavedResult) else baseline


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
        baseline: Runs | MatchResult | None = None,
    ) -> None:
        self._arena, self._deals, self._seats = arena, 0, arena.settings.players
        self._stored = baseline if isinstance(baseline, MatchResult) else None
        rivals = baseline if isinstance(baseline, list) else []
        self._at_once = self._deals_at_once(games, [*runs, *rivals, *opponents])
        self.lineups = [self._lineup([run, *opponents], bool(arena.writer)) for run in runs]
        self._baselines = [self._lineup([run, *opponents], False) for run in rivals]
        self.folds = np.zeros((2, ratings.FOLDS))
        stored = (self._stored.seeds or [self._stored.score]) if self._stored else []
        bounds = arena.scoring.score_bounds
        self._as_played = Comparison(bounds, stored)
        self.earned = Comparison(bounds, stored)  # For gates: see `Scores.earned`.

    def _deals_at_once(self, games: int, players: Sequence[Player]) -> int:
        """This must not depend on the number of jobs, as a network's rounding may on its batch."""
        at_once = min(max(games // BATCHES, FEWEST_AT_ONCE), GAMES_AT_ONCE)
        if self._arena.writer:
            at_once = RECORDED_AT_ONCE
        if any(self._arena.seat(player).is_slow for player in players):
            at_once = SEARCHED_AT_ONCE
        return min(self.deals_for(games), at_once // self._seats)

    def _lineup(self, players: Sequence[Player], is_recorded: bool) -> Lineup:
        arena = self._arena
        table = Table(
            game=arena.game,
            settings=arena.settings,
            players=players,
            seed=arena.seed,
            on_illegal=arena.on_illegal,
            seating=arena.seating,
            deals_at_once=self._at_once,
            is_recorded=is_recorded,
        )
        return Lineup(table, arena.scoring)

    def deals_for(self, games: int) -> int:
        return math.ceil(games / self._seats)

    def play_until(self, deals: int) -> None:
        for _ in self.play_stages([deals]):
            pass

    def play_stages(self, stops: Iterable[int]) -> Generator[int, None, None]:
        """Play on, and pause each time that the number of deals so far is one of the `stops`.

        Workers play ahead, but their games count only when the caller asks for that stage.
        """
        stops = list(stops)
        tables = [lineup.table for lineup in [*self.lineups, *self._baselines]]
        batches, ahead = itertools.tee(self._batches(self._deals, stops))
        seed = self._arena.seed
        tasks = (_Task(table, deals, seed) for deals in ahead for table in range(len(tables)))
        outcomes = self._arena.workers.map(functools.partial(_play, tables), tasks)
        with contextlib.closing(outcomes):
            for stop in stops:
                while self._deals < stop:
                    self._add(next(batches), outcomes)
                yield stop

    def _batches(self, start: int, stops: Sequence[int]) -> Iterator[range]:
        for stop in stops:
            for first in range(start, stop, self._at_once):
                yield range(first, min(first + self._at_once, stop))
            start = max(start, stop)

    def _add(self, deals: range, outcomes: Iterator[Outcomes]) -> None:
        """Count these deals, for which `outcomes` has next an entry from each table."""
        own = []
        for lineup in self.lineups:
            played = next(outcomes)
            if self._arena.writer:
                self._arena.writer.write(played.records)
            own.append(lineup.add(played))
        baseline = [lineup.add(next(outcomes)).score for lineup in self._baselines]
        self._as_played.add([scores.score for scores in own], baseline)
        self.earned.add([scores.earned for scores in own], baseline)
        self.folds += ratings.by_fold(deals.start, own[0].share)
        self._deals = deals.stop
        if self._arena.progress is not None:
            self._arena.progress(len(deals) * self._seats * len(own))

    def result(self) -> MatchResult:
        scoring = self._arena.scoring
        own = _pooled(self.lineups, scoring)
        baseline = _pooled(self._baselines, scoring) if self._baselines else self._stored
        if baseline is None:
            return own
        return replace(own, baseline=baseline, difference=self._as_played.difference())


class _Task(NamedTuple):
    """A batch of deals at one table. A worker seeds the players' own generators from all of it."""

    table: int
    deals: range
    seed: int


def _play(tables: Sequence[Table], task: _Task) -> Outcomes:
    return tables[task.table].play(task.deals)


def _pooled(lineups: Sequence[Lineup], scoring: Scoring) -> MatchResult:
    """Runs whose score never varies may be alike by being perfect. Others are copies."""
    for (j, one), (k, other) in itertools.combinations(enumerate(lineups, 1), 2):
        if one.checksum == other.checksum and len(one.scores_seen) > 1:
            raise ValueError(
                f"runs {j} ({one.names[0]}) and {k} ({other.names[0]}) played every game alike, "
                "so they cannot count as two seeds: give each run once"
            )
    return results.pooled([lineup.result() for lineup in lineups], scoring)
