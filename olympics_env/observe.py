"""What a seat sees of Animal Olympics, and what is true."""

import numpy as np

from olympics_env.rules import mark_unseen, place_in_stack
from olympics_env.settings import Settings
from olympics_env.state import PHASES
from parlour.engine.compiler import kernel
from parlour.engine.layout import ABSENT, Field, Layout, share
from parlour.engine.record import Array, Record, seat_after, seen_from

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
def observe(game: Record, seat: int, out: Array, at: Record) -> None:
    hand, top = game.hand, game.cards + 1
    for row in range(game.players):
        owner = seat_after(game, seat, row)
        slots = out[at.rows + row * game.slots * WIDTH :]
        for slot in range(game.slots):
            low, high = game.low[owner, slot], game.high[owner, slot]
            slots[slot * WIDTH + FACE_UP] = low == high
            slots[slot * WIDTH + LOW] = share(low, top)
            slots[slot * WIDTH + HIGH] = share(high, top)
            slots[slot * WIDTH + FITS] = (low < hand) & (hand < high)
    out[at.hand] = share(hand, top)
    out[at.phase + game.phase] = 1
    out[at.to_move + seen_from(game, seat, game.seat)] = 1
    if at.depth != ABSENT:
        mark_unseen(game, out[at.unseen - 1 :])  # Cards count from 1.
        for depth in range(game.unseen + 1, game.loose):
            card = game.stack[place_in_stack(game, depth)]
            out[at.depth + card - 1] = share(depth, game.loose)
        out[at.passes] = share(game.passes, game.max_passes)


def hidden_state(settings: Settings, games: Array) -> Array:
    """Each slot's card, then whether it is face up; the card in hand, then the stack from the top;
    the share of the stack that is unseen; the passes; the phase; the seat to move."""
    rows = np.s_[:, : settings.players, : settings.slots]
    places = (games["gap"][:, None] + np.arange(1, settings.loose)) % settings.loose
    parts = [
        games["rows"][rows] / (settings.cards + 1),
        games["low"][rows] == games["high"][rows],
        games["hand"] / (settings.cards + 1),
        np.take_along_axis(games["stack"], places, 1) / (settings.cards + 1),
        games["unseen"] / settings.loose,
        games["passes"] / settings.max_passes,
        np.eye(len(PHASES))[games["phase"]],
        np.eye(settings.players)[games["seat"]],
    ]
    return np.hstack([part.reshape(len(games), -1) for part in parts], dtype=np.float32)
