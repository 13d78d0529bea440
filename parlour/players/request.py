"""The games that wait for one player, and what that player may ask about them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from parlour.engine import keys
from parlour.engine.state import Array

if TYPE_CHECKING:
    from parlour.engine.games import Engine
    from parlour.players.seated import Seated


@dataclass
class MoveRequest:
    """Each array has a row per waiting game, and is made only if it is asked for."""

    engine: "Engine"
    player: "Seated"
    which: Array

    @property
    def settings(self) -> Any:
        """The settings, with what this player perceives."""
        return self.player.settings

    @property
    def budget(self) -> int | None:
        return self.player.budget

    @cached_property
    def states(self) -> Array:
        """Copies of the records, for compiled bots, which must leave what is hidden unread."""
        return self.engine.games.take(self.which)

    @cached_property
    def seats(self) -> Array:
        return self.engine.games["seat"][self.which].astype(np.int64)

    @cached_property
    def observations(self) -> Array:
        return self.engine.look(self.which, self.seats, self.player.settings)

    @cached_property
    def masks(self) -> Array:
        return self.engine.masks(self.which)

    @cached_property
    def moves(self) -> Array:
        """How many moves this seat has made in this game."""
        return np.asarray(self.engine.sittings["moves"][self.which, self.seats])

    @cached_property
    def ids(self) -> Array:
        return np.asarray(self.which * self.engine.settings.players + self.seats)

    @cached_property
    def keys(self) -> Array:
        """The same as a bot gets inside the compiled loop."""
        of_seat = keys.fold_in(self.engine.sittings["luck"][self.which], self.seats)
        return np.asarray(keys.fold_in(of_seat, self.moves))
