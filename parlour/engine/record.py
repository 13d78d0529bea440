"""The names that the template of release 0.1 imports. New games use `parlour.kit`."""

from parlour.engine.state import CHANCE as TABLE
from parlour.engine.state import MAX_PLAYERS, NOBODY, finish, seat_after
from parlour.engine.state import state_type as record_type

__all__ = ["MAX_PLAYERS", "NOBODY", "TABLE", "finish", "record_type", "seat_after"]
