"""What each guess needed the seat to remember. It goes in `info`, never in an observation."""

import numpy as np

from parlour.kit import Array
from tropico_env.deck import NAMED
from tropico_env.settings import Settings
from tropico_env.state import GUESS


def diagnose(settings: Settings, states: Array, seats: Array) -> dict[str, Array]:
    """Facts about the guess that each seat is about to make, or -1 if it is not to guess.

    `right_place` is the right action, so with `question="what"` it is an animal.
    """
    animals = states["animal"][:, : settings.covers].astype(np.int64)
    guessing = (states["step"] == GUESS) & (states["seat"] == seats) & ~states["over"]
    named = states["card"][:, NAMED]
    if settings.question == "what":
        there = np.arange(len(states)), named
        right = animals[there]
    else:
        right = (animals == named[:, None]).argmax(1)
        there = np.arange(len(states)), right
    facts = {
        "right_place": right,
        "age": states["events"] - states["shown_at"][there],
        "moves": states["moves"][there],
    }
    info = {name: np.where(guessing, fact, -1).astype(np.int64) for name, fact in facts.items()}
    return info | {"animals": animals}
