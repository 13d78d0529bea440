"""Pictures of a game."""

from olympics_env.settings import Settings
from parlour.engine.record import Array, Record


def text(settings: Settings, game: Record, seat: int | None) -> str:
    raise NotImplementedError


def picture(settings: Settings, game: Record, seat: int | None) -> Array:
    raise NotImplementedError
