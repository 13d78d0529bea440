"""Plays recorded actions through a game's rules. No luck is involved."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Game, Settings
from parlour.engine.state import Array, forfeit


class Replay(NamedTuple):
    games: Array  # The game at each stop, with all the rewards earned so far.
    seats: Array  # Who made each action. Actions past the game's end are left out.
    forfeit: bool  # The last of those was illegal.


def replay(game: Game, settings: Settings, deal: Array, actions: Array, stops: Array) -> Replay:
    """Play checked `actions`, and keep the game as it is after each rising number of them."""
    box = _box(game, settings)
    games, seats = np.empty(len(stops), box.dtype), np.empty(len(actions), np.int8)
    played, illegal = _loop(game, box.dtype)(games, box, deal, actions, stops, seats)
    return Replay(games, seats[:played], illegal)


@functools.lru_cache(maxsize=64)
def _box(game: Game, settings: Settings) -> Array:
    box = game.box(settings)
    box["memory"][0, : settings.players] = list(map(settings.memory, range(settings.players)))
    return box


@functools.cache
def _loop(spec: Game, record: np.dtype[Any]) -> Callable[..., tuple[int, bool]]:
    rules = spec.rules

    @kernel
    def play_through(
        games: Array, box: Array, deal: Array, actions: Array, stops: Array, seats: Array
    ) -> tuple[int, bool]:
        games[0] = box[0]
        rules.start(games[0], box[0], deal)
        played, illegal = 0, False
        for k in range(len(stops)):
            if k:
                games[k] = games[k - 1]
            game = games[k]
            while played < stops[k] and not game.over:
                seats[played] = game.seat
                illegal = not bits.has(rules.legal(game), actions[played])
                if illegal:
                    forfeit(game)
                else:
                    rules.step(game, actions[played])
                played += 1
        return played, illegal

    entry: Callable[..., tuple[int, bool]] = compiled(play_through, record)
    return entry
