"""Plays recorded actions through a game's rules. No randomness is involved."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Game, Settings
from parlour.engine.state import Array, forfeit


class Replay(NamedTuple):
    states: Array  # The state at each stop, with all the rewards earned so far.
    seats: Array  # Who made each action. Actions past the game's end are left out.
    forfeit: bool  # The last of those was illegal.


def replay(game: Game, settings: Settings, deal: Array, actions: Array, stops: Array) -> Replay:
    """Play checked `actions`, and keep the game as it is after each rising number of them."""
    box = _box(game, settings)
    states, seats = np.empty(len(stops), box.dtype), np.empty(len(actions), np.int8)
    played, illegal = _loop(game, box.dtype)(states, box, deal, actions, stops, seats)
    return Replay(states, seats[:played], illegal)


@functools.lru_cache(maxsize=64)
def _box(game: Game, settings: Settings) -> Array:
    box = game.box(settings)
    box["memory"][0, : settings.players] = list(map(settings.memory, range(settings.players)))
    return box


@functools.cache
def _loop(game: Game, state_type: np.dtype[Any]) -> Callable[..., tuple[int, bool]]:
    rules = game.rules

    @kernel
    def play_through(
        states: Array, box: Array, deal: Array, actions: Array, stops: Array, seats: Array
    ) -> tuple[int, bool]:
        states[0] = box[0]
        rules.start(states[0], box[0], deal)
        played, illegal = 0, False
        for k in range(len(stops)):
            if k:
                states[k] = states[k - 1]
            state = states[k]
            while played < stops[k] and not state.over:
                seats[played] = state.seat
                illegal = not bits.has(rules.legal(state), actions[played])
                if illegal:
                    forfeit(state)
                else:
                    rules.step(state, actions[played])
                played += 1
        return played, illegal

    entry: Callable[..., tuple[int, bool]] = compiled(play_through, state_type)
    return entry
