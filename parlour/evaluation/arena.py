"""What the matches of one command share, and the checks that a player passes to enter them."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from parlour.engine import ON_ILLEGAL, BotName, Game, Settings, scoring_of
from parlour.evaluation import saved
from parlour.evaluation.saved import SavedResult
from parlour.players import Player, PlayerLike, Seated, Source, loading, seat_player, source_of
from parlour.players.folders import RUN
from parlour.players.identity import change_in_play, identify
from parlour.players.seating import ALL, SEATINGS
from parlour.records.files import RecordWriter
from parlour.support import FilePath, checks, seeds
from parlour.support.workers import Workers

Runs = list[Player]  # One loaded player, or one for each seed of a training run or method.


class Arena:
    """The game, the deals, the seating, the workers and the file of records."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        seed: int | None,
        on_illegal: str = "raise",
        writer: RecordWriter | None = None,
        progress: Callable[[int], object] | None = None,
        is_gate: bool = False,
        seating: str | None = None,
        workers: Workers | None = None,
    ) -> None:
        if not (progress is None or callable(progress)):
            raise TypeError(f"progress must be a function, not {checks.shown(progress)}")
        if seed is None:  # An agent may learn from records, so no default deal is for both uses.
            recorded = seeds.RECORDED_GATE if is_gate else seeds.RECORDING
            seed = recorded if writer else seeds.EVALUATION
        self.game, self.settings, self.writer, self.progress = game, settings, writer, progress
        self.seed = checks.integer("seed", seed, 0)
        self.on_illegal = checks.choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.scoring = scoring_of(game, settings)
        self.seating = ALL if seating is None else checks.choice("seating", seating, SEATINGS)
        self._is_seating_chosen = seating is not None
        self.workers = workers or Workers()
        if self.workers.count > 1 and game.address.startswith("__main__:"):
            raise ValueError(
                f"other processes cannot import {game.name} from the running script: "
                "move the game to a module, or use one job"
            )
        self.protect(Source(game.address).paths)

    def protect(self, inputs: Iterable[FilePath]) -> None:
        if self.writer:
            self.writer.protect(inputs)

    def enter(self, player: PlayerLike) -> Player:
        """Load a player, and check that it can play here."""
        loaded = loading.load(player, self.game)
        self.protect(source_of(loaded).paths)
        self.seat(loaded)
        check_copy(loaded, self.game, self.settings, self.workers)
        return loaded

    def enter_runs(self, *players: PlayerLike) -> Runs:
        """As `enter`, for the runs of one method. A folder gives each of its seeds."""
        runs: Runs = []
        for player in players:
            found = loading.seeds_of(Player(player), self.game)
            if len(found) > 1:
                self.protect([Path(found[0].policy).with_name(RUN)])
            runs += map(self.enter, found)
        _check_distinct(runs)
        return runs

    def seat(self, player: Player) -> Seated:
        return seat_player(player, self.game, self.settings)

    def identified(self, players: Sequence[Player]) -> list[Source]:
        """Return the players' sources. Any workers try their moves, having them ready to play."""
        ask = functools.partial(identify, game=self.game, settings=self.settings)
        copies = self.workers.map(ask, players)
        return [
            dataclasses.replace(source_of(player), behaviour=copy.behaviour)
            for player, copy in zip(players, copies, strict=True)
        ]

    def baseline(self, given: PlayerLike) -> Runs | SavedResult:
        """Load a baseline. A saved result brings the seating that it was played with."""
        if (path := saved.path_of(given)) is None:
            return [] if given is None else self.enter_runs(given)
        self.protect([path])
        result = saved.read(path, self.game, self.settings, self.on_illegal)
        if result.seating not in (None, self.seating) and self._is_seating_chosen:
            raise ValueError(
                f"the baseline {path} was played with seating={result.seating!r}, and this match "
                f"asks for {self.seating!r}: leave the seating out, or save the baseline again"
            )
        self.seating = result.seating or self.seating
        return result


def check_copy(player: PlayerLike, game: Game, settings: Settings, workers: Workers) -> None:
    """Raise if the workers' copy of a player does not play as the player does.

    A function from a module is sent by its name. A worker imports that module afresh, and so lacks
    whatever the program has put into it since.
    """
    if workers.count == 1:
        return
    loaded = loading.load(player, game)
    if isinstance(loaded.policy, BotName):
        return
    identified = functools.partial(identify, game=game, settings=settings)
    (copy,) = workers.map(identified, [loaded])
    if change_in_play(identified(loaded), copy):
        raise ValueError(
            f"{loaded.name} plays differently in another process, which imports its module afresh: "
            "keep what it needs in an object or a closure, or use one job"
        )


def _check_distinct(runs: Runs) -> None:
    """A run that counted twice would make the spread between seeds look smaller than it is."""
    for one, other in itertools.combinations(runs, 2):
        ours, theirs = source_of(one), source_of(other)
        is_object = not ours.sha256 and not isinstance(one.policy, str)  # Two may have one name.
        same = one.policy is other.policy if is_object else ours.is_same(theirs)
        if same and ours.options == theirs.options:
            raise ValueError(f"{one.name} and {other.name} are the same run: give each seed once")
