"""What each guess needed the seat to remember. It goes in `info`, never in an observation."""

import numpy as np

from parlour.engine.record import Array
from tropico_env.settings import Settings
from tropico_env.state import GUESS, NAMED


def diagnose(settings: Settings, games: Array, seats: Array) -> dict[str, Array]:
    """Facts about the guess that each seat is about to make, or -1 if it is not to guess."""
    animals = games["animal"][:, : settings.covers].astype(np.int64)
    guessing = (games["step"] == GUESS) & (games["seat"] == seats) & ~games["over"]
    place = (animals == games["card"][:, NAMED, None]).argmax(1)
    there = np.arange(len(games)), place
    facts = {
        "right_place": place,
        "age": games["events"] - games["shown_at"][there],
        "moves": games["moves"][there],
    }
    info = {name: np.where(guessing, fact, -1).astype(np.int64) for name, fact in facts.items()}
    return info | {"animals": animals}
