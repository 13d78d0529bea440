"""The record of one game: its deal and its actions, from which all the rest follows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parlour import registry
from parlour.engine import CHANCE, MAX_ACTIONS, Array, Game, Settings, as_keywords, bits
from parlour.interfaces.batch import new_batch
from parlour.players.batch import Batch
from parlour.records.replay import reperceive, replay
from parlour.support import checks


@dataclass(frozen=True)
class GameRecord:
    """A finished game, as `parlour.read_records` gives it."""

    game: str  # "olympics" or "tropico".
    settings: Any  # As `Batch.settings`, with each seat's own notebook.
    players: tuple[str, ...]  # By seat.
    deal: Any = field(repr=False)  # As `reset(options={"deal": ...})` takes it.
    actions: tuple[int, ...] = field(repr=False)  # Chance's too.
    seats: tuple[int | None, ...] = field(repr=False)  # Who made each action; None is chance.
    winners: tuple[int, ...]  # Seats: none in a draw or in solitaire, and all but one in a forfeit.
    returns: tuple[float, ...]  # By seat.
    forfeit: bool  # The last action was illegal.

    @property
    def decisions(self) -> list[int]:
        """The points at which a seat acted, and not chance: indices into `actions`."""
        return [point for point, seat in enumerate(self.seats) if seat is not None]

    def batch(self, points: ArrayLike = 0, *, autoreset: bool = False, **keywords: Any) -> Batch:
        """A batch with a game for each point: the position after that many of `actions`.

        Args:
            points: A number or a sequence, from 0 to `len(actions)`. Where chance is to move, its
                recorded moves are made first.
            autoreset: Whether a game that ends is dealt again.
            **keywords: Those of `parlour.batch`, but for settings that would change the game.
        """
        wanted = np.atleast_1d(checks.integers("points", points))
        last = len(self.actions)
        if wanted.ndim > 1 or not wanted.size or wanted.min() < 0 or wanted.max() > last:
            allowed = f"a number or a sequence within 0 to {last}"
            raise ValueError(f"points must be {allowed}, not {checks.shown(points)}")
        game, recorded = registry.game_named(self.game), as_keywords(self.settings)
        games = new_batch(
            len(wanted), game=game.address, autoreset=autoreset, **recorded | keywords
        )
        for name, value in as_keywords(games.settings).items():
            cosmetic = name in game.perception and not _changed_seats(self.settings, games.settings)
            if value != recorded[name] and not cosmetic:
                raise ValueError(f"this game was played with {name}={checks.shown(recorded[name])}")

        resting = np.array([*self.decisions, last], np.int64)
        stops, order = np.unique(resting[np.searchsorted(resting, wanted)], return_inverse=True)
        games.load(states_at(self, stops)[order])
        return games

    def perceived(self, **perception: Any) -> "GameRecord":
        """The same moves on the table, by seats that perceive it in another way.

        In Tropico, `notebook=None` takes out each choice of what to forget, and puts in the steps
        in which a seat watches. It raises a `ValueError` if a seat would face a choice that nobody
        made, as it would with a smaller notebook, and for a game that was forfeited.

        Args:
            **perception: `notebook` in Tropico, for all seats or for each; `view` in Olympics.
        """
        game = registry.game_named(self.game)
        checks.known_names("perception", perception, game.perception)
        settings = replace(self.settings, **perception)
        if not (seats := _changed_seats(self.settings, settings)):
            return replace(self, settings=settings)
        deal = settings.read_deal(self.deal)
        if self.forfeit:
            raise ValueError("a game that was forfeited cannot be perceived in another way")
        if not (moves := reperceive(game, self.settings, settings, seats, deal, self.actions)):
            raise ValueError(f"with {perception}, this game needs a move that nobody made")
        return replayed(game, settings, self.players, deal, moves)


def states_at(record: GameRecord, points: ArrayLike) -> Array:
    """The game after each rising number of its actions."""
    game, deal = registry.game_named(record.game), record.settings.read_deal(record.deal)
    return replay(game, record.settings, deal, record.actions, points).states


def replayed(
    game: Game, settings: Settings, players: tuple[str, ...], deal: Array, moves: list[int]
) -> GameRecord:
    """The record of these actions, if they make one whole game."""
    if not moves or min(moves) < 0 or max(moves) >= MAX_ACTIONS:
        wanted = f"a list of integers from 0 to {MAX_ACTIONS - 1}"
        raise ValueError(f"actions must be {wanted}, not {checks.shown(moves)}")
    states, seats, forfeit = replay(game, settings, deal, moves, [len(moves)])
    played, count = len(seats), len(moves)
    if forfeit and (played < count or seats[-1] == CHANCE or moves[-1] >= settings.actions):
        raise ValueError(f"actions[{played - 1}] is {moves[played - 1]}, which is illegal there")
    if played < count:
        raise ValueError(f"the game is over after {played} of its {count} actions")
    if not states["over"][0]:
        raise ValueError(f"the game is not over after its {count} actions")
    return GameRecord(
        game.name,
        settings,
        players,
        settings.write_deal(deal),
        tuple(moves),
        tuple([None if seat == CHANCE else seat for seat in seats.tolist()]),
        tuple(bits.listed(int(states["winners"][0]))),
        tuple(states["rewards"][0, : settings.players].tolist()),
        forfeit,
    )


def _changed_seats(one: Settings, other: Settings) -> int:
    """As bits, the seats for which the rules tell these two perceptions apart."""
    return sum(1 << seat for seat in range(one.players) if one.memory(seat) != other.memory(seat))
