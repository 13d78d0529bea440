"""What a seat sees of Animal Olympics, what nobody has seen, and what is true."""

import functools

import numpy as np

from olympics_env.rules import is_face_up, lay_face_up, no_card_fits, place_in_stack
from olympics_env.settings import Settings
from olympics_env.state import PHASES, box
from parlour import kit
from parlour.engine import offsets
from parlour.kit import ABSENT, Array, Field, Layout, State, kernel, seat_after, seen_from, share

SLOT = (
    Field("face_up", (), "1 if the slot is face up"),
    Field("low", (), "the face-up card here; else the nearest to the left, or 0"),
    Field("high", (), "the face-up card here; else the nearest to the right, or `cards + 1`"),
    Field("fits", (), "1 if the card in hand fits the slot"),
)
# No setting moves these, and as constants they let the compiler write eight slots at once.
FACE_UP, LOW, HIGH, FITS, WIDTH = range(len(SLOT) + 1)


def layout(settings: Settings) -> Layout:
    history = settings.view == "history"
    per_card = (settings.cards if history else 0,)
    return Layout(
        Field("rows", (settings.players, settings.slots), "your row, then in turn order", SLOT),
        Field("hand", (1,), "the card in hand"),
        Field("phase", (len(PHASES),), f"one-hot: {', '.join(PHASES)}"),
        Field("to_move", (settings.players,), "one-hot: you, then in turn order"),
        Field("unseen", per_card, "for each card from 1 up: 1 if nobody has seen it"),
        Field("depth", per_card, "for a seen card in the stack: its depth (top is 1) / `loose`"),
        Field("passes", (int(history),), "passes towards the repetition draw, which comes at 1"),
    )


@kernel
def observe(state: State, seat: int, out: Array, at: State) -> None:
    hand, top = state.hand, state.cards + 1
    for row in range(state.players):
        owner = seat_after(state, seat, row)
        slots = out[at.rows + row * state.slots * WIDTH :]
        for slot in range(state.slots):
            low, high = state.low[owner, slot], state.high[owner, slot]
            slots[slot * WIDTH + FACE_UP] = low == high
            slots[slot * WIDTH + LOW] = share(low, top)
            slots[slot * WIDTH + HIGH] = share(high, top)
            slots[slot * WIDTH + FITS] = (low < hand) & (hand < high)
    out[at.hand] = share(hand, top)
    out[at.phase + state.phase] = 1
    out[at.to_move + seen_from(state, seat, state.seat)] = 1
    if at.depth != ABSENT:
        mark_unseen(state, out[at.unseen - 1 :])  # Cards count from 1.
        for depth in range(state.unseen + 1, state.loose):
            card = state.stack[place_in_stack(state, depth)]
            out[at.depth + card - 1] = share(depth, state.loose)
        out[at.passes] = share(state.passes, state.max_passes)


@kernel
def mark_unseen(state: State, unseen: Array) -> None:
    """Set `unseen[card]` for each card from 1 up, using only what every seat has seen."""
    for card in range(1, state.cards + 1):
        unseen[card] = 1
    unseen[state.hand] = 0
    for depth in range(state.unseen + 1, state.loose):
        unseen[state.stack[place_in_stack(state, depth)]] = 0
    for seat in range(state.players):
        for slot in range(state.slots):
            if is_face_up(state, seat, slot):
                unseen[state.low[seat, slot]] = 0


@kit.allocating_kernel
def redeal(state: State, key: int) -> None:
    """Shuffle the cards that nobody has seen. The result does not depend on where they lay."""
    unseen = np.zeros(state.cards + 1, np.bool_)
    mark_unseen(state, unseen)
    cards = np.flatnonzero(unseen)
    while True:
        kit.shuffle(key, cards)
        for dealt in range(state.unseen):
            state.stack[place_in_stack(state, dealt + 1)] = cards[dealt]
        dealt = state.unseen
        for seat in range(state.players):
            for slot in range(state.slots):
                if not is_face_up(state, seat, slot):
                    state.rows[seat, slot] = cards[dealt]
                    dealt += 1
        if not no_card_fits(state):  # Everyone knows this much, or the game would be drawn.
            return
        key = kit.fold_in(key, 0)


def imagined_states(settings: Settings, observations: Array) -> Array:
    """Undo `observe` for the history view. Seat 0 is to move, and every unseen card is a 0."""
    blank, at = _blank_and_offsets(settings)
    states = np.empty(len(observations), blank.dtype)
    kit.compiled(_imagine)(np.ascontiguousarray(observations), at, blank, states)
    return states


@functools.cache
def _blank_and_offsets(settings: Settings) -> tuple[Array, Array]:
    return box(settings), offsets(layout(settings))


@kernel
def _imagine(observations: Array, offsets: Array, blank: Array, states: Array) -> None:
    at = offsets[0]
    for i in range(len(states)):
        states[i] = blank[0]
        state, seen = states[i], observations[i]
        for row in range(state.players):
            for slot in range(state.slots):
                here = at.rows + (row * state.slots + slot) * WIDTH
                if seen[here + FACE_UP]:
                    lay_face_up(state, row, slot, _card(state, seen[here + LOW]))
        state.hand = _card(state, seen[at.hand])
        for phase in range(len(PHASES)):
            if seen[at.phase + phase]:
                state.phase = phase
        for card in range(1, state.cards + 1):
            depth = _within(seen[at.depth + card - 1] * state.loose, 0, state.loose - 1)
            if depth:
                state.stack[depth] = card
                state.unseen = max(state.unseen - 1, 0)
        state.passes = _within(seen[at.passes] * state.max_passes, 0, state.max_passes)


@kernel
def _card(state: State, share: float) -> int:
    return _within(share * (state.cards + 1), 1, state.cards)


@kernel
def _within(number: float, least: int, most: int) -> int:
    """Round a number, and keep it in bounds whatever the caller has passed."""
    return max(least, min(int(number + 0.5), most))


def hidden_state(settings: Settings, states: Array) -> Array:
    """Each slot's card, then whether it is face up; the card in hand, then the stack from the top;
    the share of the stack that is unseen; the passes; the phase; the seat to move."""
    rows = np.s_[:, : settings.players, : settings.slots]
    places = (states["gap"][:, None] + np.arange(1, settings.loose)) % settings.loose
    parts = [
        states["rows"][rows] / (settings.cards + 1),
        states["low"][rows] == states["high"][rows],
        states["hand"] / (settings.cards + 1),
        np.take_along_axis(states["stack"], places, 1) / (settings.cards + 1),
        states["unseen"] / settings.loose,
        states["passes"] / settings.max_passes,
        np.eye(len(PHASES))[states["phase"]],
        np.eye(settings.players)[states["seat"]],
    ]
    return np.hstack([part.reshape(len(states), -1) for part in parts], dtype=np.float32)
