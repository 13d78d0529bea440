"""The state of one game of Animal Olympics."""

import numpy as np

from olympics_env.settings import MAX_CARDS, MAX_SLOTS, Settings
from parlour.kit import MAX_PLAYERS, Array, state_type

OPENING, OFFERED, DRAWN, TRADED = range(4)
PHASES = "opening", "offered", "drawn", "traded"

STATE = state_type(
    ("max_passes", "i2"),
    ("cards", "i2"),
    ("slots", "i1"),
    ("loose", "i1"),
    ("advanced", "?"),
    ("phase", "i1"),
    ("passes", "i2"),  # Drawn cards passed on since the last trade.
    ("hand", "i1"),
    ("gap", "i1"),  # Where in `stack` the card in hand goes when it is put under.
    ("unseen", "i1"),  # How many cards at the top of the stack nobody has seen.
    ("face_down", "i1", MAX_PLAYERS),
    # A card fits a slot if it lies between the slot's bounds. A face-up card is both its bounds.
    ("low", "u1", (MAX_PLAYERS, MAX_SLOTS)),
    ("high", "u1", (MAX_PLAYERS, MAX_SLOTS)),
    ("rows", "i1", (MAX_PLAYERS, MAX_SLOTS)),  # Hidden, where face down.
    ("stack", "i1", MAX_CARDS),  # A ring of `loose` places. The top card follows the gap.
)


def box(settings: Settings) -> Array:
    state = np.zeros(1, STATE)
    for name in "players", "cards", "slots", "loose", "advanced", "max_passes":
        state[name] = getattr(settings, name)
    state["unseen"] = settings.loose - 1
    state["face_down"][:, : settings.players] = settings.slots
    state["high"][:, : settings.players, : settings.slots] = settings.cards + 1
    return state
