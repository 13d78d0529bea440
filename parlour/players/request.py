"""The games that wait for one player, and what that player may ask about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from parlour.engine import Array, Games
from parlour.engine.keys import fold_in, fraction
from parlour.players.batch import Batch


@dataclass
class Request:
    """A `MoveRequest`, with what our own players need besides. An array is made when asked for."""

    games: Games
    which: Array
    settings: Any
    batch_of: Callable[[Games], Batch]  # Lets a search play some games of its own.
    budget: int | None = None
    first_id: int = 0

    @cached_property
    def states(self) -> Array:
        return self.games.states.take(self.which)

    @cached_property
    def seats(self) -> Array:
        return self.games.states["seat"][self.which].astype(np.int64)

    @cached_property
    def observations(self) -> Array:
        return self.games.look(self.which, self.seats, self.settings)

    @cached_property
    def masks(self) -> Array:
        return self.games.masks(self.which)

    @cached_property
    def moves(self) -> Array:
        """How many moves this seat has made in this game."""
        return np.asarray(self.games.episodes["moves"][self.which, self.seats])

    @property
    def starts(self) -> Array:
        """Whether this is the seat's first move of its game."""
        return np.asarray(self.moves == 0)

    @cached_property
    def ids(self) -> Array:
        """A number for each seat of each game, under which a player may keep its memory."""
        return np.asarray(self.first_id + self.which * self.settings.players + self.seats)

    @cached_property
    def keys(self) -> Array:
        """The same as a bot gets inside the compiled loop."""
        of_seat = fold_in(self.games.episodes["key"][self.which], self.seats)
        return np.asarray(fold_in(of_seat, self.moves))

    def draw(self, probabilities: Array) -> Array:
        """Draw an action for each row. The seat's own key keeps a game alike in any batch."""
        total = probabilities.cumsum(1)
        return np.asarray((total <= fraction(self.keys)[:, None] * total[:, -1:]).sum(1))
