"""The state of one game of Mémo Tropico."""

import functools
from typing import Any

import numpy as np

from parlour.kit import MAX_PLAYERS, Array, state_type
from tropico_env.deck import KINDS, MAX_CARDS
from tropico_env.settings import MAX_COVERS, Settings

WATCH, DROP, FIRST_PICK, SECOND_PICK, GUESS, WAIT = range(6)
STEPS = "watch", "drop", "first pick", "second pick", "guess", "wait"
ROLL, MISTAKE = 6, 7  # Only chance makes these, so a seat sees them as WAIT.
CARD = np.dtype([(name, "u1") for name in ("kind", "named", "first_colour", "second_colour")])

# Room for (covers, cards). Each is a compilation, so there are few.
SIZE_CLASSES = (12, 64), (MAX_COVERS, 256), (MAX_COVERS, MAX_CARDS)


@functools.cache
def sized_state(covers: int, cards: int) -> np.dtype[Any]:
    return state_type(
        ("covers", "i1"),
        ("colours", "i1"),
        ("random_picks", "?"),
        ("notebook_guesses", "?"),
        ("show_guesses", "?"),
        ("reward_guesses", "?"),
        ("asks_what", "?"),
        ("studies_each", "?"),
        ("step", "u1"),
        ("deck_size", "i2"),
        ("cards_to_win", "i2"),
        ("max_rounds", "i2"),
        ("top_score", "i2"),
        ("most_copies", "i2"),  # The most cards that any animal has.
        ("turned", "i2"),
        ("top", "i2"),  # Where in `stack` the top card lies.
        ("in_stack", "i2"),
        ("turner", "i1"),
        ("misses", "i1"),  # Wrong guesses in this round.
        ("picked", "i1"),  # The first cover of a swap.
        ("feint", "?"),  # Hidden. This round's swap leaves its counters.
        ("mistake", "u1"),  # Hidden. This round's lift shows the animal so many after the true one.
        ("card_up", "?"),
        ("card", CARD),
        ("event", "u1"),  # The last one: its kind...
        ("actor", "i1"),  # ...the seat that acted, or NOBODY...
        ("event_places", "i8"),  # ...and its set of places.
        ("events", "i4"),
        ("scores", "i2", MAX_PLAYERS),
        ("notebooks", "i8", MAX_PLAYERS),  # Each a set of places.
        ("feints", "f8"),
        ("mistakes", "f8"),
        ("chance", "f8"),  # That this round deceives, given the digits rolled so far.
        ("colour", "u1", covers),  # By place, like the next three.
        ("animal", "u1", covers),  # Hidden.
        ("shown_at", "i4", covers),  # The event that last showed the counter...
        ("moves", "i2", covers),  # ...and how often it has moved since.
        ("unturned", "i2", covers),  # By animal: its cards that have never been turned.
        ("stack", CARD, cards),  # Hidden. A ring; in the box, the deck in order.
    )


def box(settings: Settings) -> Array:
    cards = np.array([(KINDS.index(kind), *rest) for kind, *rest in settings.cards], CARD)
    room = next(s for s in SIZE_CLASSES if settings.covers <= s[0] and len(cards) <= s[1])
    state = np.zeros(1, sized_state(*room))
    for name in "players", "covers", "colours", "show_guesses", "max_rounds", "top_score":
        state[name] = getattr(settings, name)
    state["feints"], state["mistakes"] = settings.feints, settings.mistakes
    state["asks_what"] = settings.question == "what"
    state["studies_each"] = settings.study == "each"
    state["random_picks"] = settings.picks == "random"
    state["notebook_guesses"] = settings.guesses == "notebook"
    state["reward_guesses"] = settings.reward == "guess"
    state["cards_to_win"] = min(settings.cards_to_win or MAX_CARDS + 1, MAX_CARDS + 1)
    state["deck_size"] = state["in_stack"] = len(cards)
    state["stack"][0, : len(cards)] = cards
    state["unturned"] = np.bincount(cards["named"], minlength=room[0])
    state["most_copies"] = state["unturned"].max()
    return state
