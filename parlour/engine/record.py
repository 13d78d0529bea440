"""The fields that every game's record starts with, and the end of a game."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from parlour.engine import bits
from parlour.engine.compiler import kernel

Record: TypeAlias = Any  # One element of a structured array, with its fields as attributes.
Array: TypeAlias = NDArray[Any]

MAX_PLAYERS = 6
TABLE = MAX_PLAYERS  # The pseudo-seat that makes the chance moves, uniformly among the legal ones.
NOBODY = -1


def record_type(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    common = [
        ("rewards", "f8", MAX_PLAYERS),  # Earned, and not yet handed out.
        ("memory", "i1", MAX_PLAYERS),  # What `Settings.memory` says for each seat's player.
        ("players", "i1"),
        ("seat", "i1"),  # The seat to move, or TABLE.
        ("over", "?"),
        ("winners", "i1"),  # A set, since a forfeit has several.
    ]
    return np.dtype([*common, *fields], align=True)


@kernel
def seat_after(game: Record, seat: int, steps: int = 1) -> int:
    seat += steps
    return int(seat - game.players if seat >= game.players else seat)


@kernel
def seen_from(game: Record, viewer: int, seat: int) -> int:
    """How many seats after `viewer` this one comes."""
    return int(seat - viewer if seat >= viewer else seat - viewer + game.players)


@kernel
def finish(game: Record, winner: int, rewarded: bool = True) -> None:
    """End the game. It is drawn if the winner is NOBODY."""
    game.over = True
    if winner != NOBODY:
        game.winners = bits.only(winner)
        if rewarded:
            _pay(game, winner, 1.0)


@kernel
def forfeit(game: Record) -> None:
    game.over = True
    game.winners = bits.first_n(game.players) & ~bits.only(game.seat)
    _pay(game, game.seat, -1.0)


@kernel
def _pay(game: Record, payee: int, amount: float) -> None:
    for seat in range(game.players):
        game.rewards[seat] += amount if seat == payee else -amount / (game.players - 1)
