"""Pictures of a game."""

from parlour.engine.record import Array, Record
from tropico_env.settings import Settings


def text(settings: Settings, game: Record, seat: int | None) -> str:
    raise NotImplementedError


def picture(settings: Settings, game: Record, seat: int | None) -> Array:
    raise NotImplementedError
