"""What a seat sees of Mémo Tropico, and what is true."""

import numpy as np

from parlour.engine import bits
from parlour.engine.compiler import kernel
from parlour.engine.layout import Field, Layout, share
from parlour.engine.record import NOBODY, Array, Record, seat_after, seen_from
from tropico_env.deck import ANIMAL, KINDS, LIFT, SWAP_PLACES
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import (
    EVENTS,
    FIRST_COLOUR,
    KIND,
    NAMED,
    SECOND_COLOUR,
    SECOND_PICK,
    STEPS,
    WAIT,
    WATCH,
)


def layout(settings: Settings) -> Layout:
    animals, colours = (settings.covers,), (settings.colours,)
    rivals = (settings.players if settings.players > 1 else 0,)
    place = (
        Field("colour", colours, "one-hot: the cover's colour"),
        Field("picked", (), "1 for the first cover picked, during the second pick"),
        Field("in_event", (), "watch step: 1 for the places of the event"),
        Field("known", (), "1 if the event shows the counter here, or the notebook has it"),
        Field("counter", animals, "one-hot: that counter's animal"),
        Field("wanted", (), "1 if that animal is the card's"),
        Field("age", (), "notebook: `n / (n + covers)`, if it was last shown `n` events ago"),
        Field("to_come", (), "notebook: that animal's `unturned`"),
    )
    return Layout(
        Field("places", (settings.covers,), "each place", place),
        Field("step", (len(STEPS),), f"one-hot: {', '.join(STEPS)} (you cannot move)"),
        Field("card_kind", (len(KINDS),), f"one-hot: {', '.join(KINDS)}; zeros with no card up"),
        Field("card_animal", animals, "one-hot"),
        Field("card_colours", (2, *colours), "one-hot each; zeros where the kind uses none"),
        Field("event", (len(EVENTS),), f"watch step, one-hot: {', '.join(EVENTS)}"),
        Field("actor", (settings.players,), "watch step, one-hot from you on: the seat that acted"),
        Field("rounds_left", (1,), "(`max_rounds` - cards turned) / `max_rounds`"),
        Field("scores", rivals, "yours, then in turn order, over the highest possible"),
        Field("turner", rivals, "one-hot from you on"),
        Field("unturned", animals, "notebook: each animal's cards never turned / the most any had"),
    )


@kernel
def observe(game: Record, seat: int, out: Array, at: Record) -> None:
    step = WAIT if game.over or game.seat != seat else game.step
    out[at.step + step] = 1
    out[at.rounds_left] = share(game.max_rounds - game.turned, game.max_rounds)
    first, width = at.places + at.colour, at.places_width  # Read once, and not after each write.
    for place in range(game.covers):
        out[first + place * width + game.colour[place]] = 1
    if game.step == SECOND_PICK and not game.over:
        out[at.places + game.picked * at.places_width + at.picked] = 1
    if game.card_up:
        observe_card(game, out, at)
    if game.players > 1:
        out[at.turner + seen_from(game, seat, game.turner)] = 1
        for i in range(game.players):
            out[at.scores + i] = share(game.scores[seat_after(game, seat, i)], game.top_score)
    if step == WATCH:
        observe_event(game, seat, out, at)
    elif game.memory[seat] != NO_NOTEBOOK:
        observe_notebook(game, seat, out, at)


@kernel
def observe_card(game: Record, out: Array, at: Record) -> None:
    kind = game.card[KIND]
    out[at.card_kind + kind] = 1
    out[at.card_animal + game.card[NAMED]] = 1
    out[at.card_colours + game.card[FIRST_COLOUR]] = kind != ANIMAL
    out[at.card_colours + game.colours + game.card[SECOND_COLOUR]] = kind not in (ANIMAL, LIFT)


@kernel
def observe_event(game: Record, seat: int, out: Array, at: Record) -> None:
    out[at.event + game.event] = 1
    if game.actor != NOBODY:
        out[at.actor + seen_from(game, seat, game.actor)] = 1
    places = game.event_places
    while places:
        place, places = bits.lowest(places), bits.without_lowest(places)
        out[at.places + place * at.places_width + at.in_event] = 1
        if game.event != SWAP_PLACES:
            observe_counter(game, place, out, at)


@kernel
def observe_notebook(game: Record, seat: int, out: Array, at: Record) -> None:
    unturned, most = out[at.unturned :], game.most_copies
    for animal in range(game.covers):
        unturned[animal] = share(game.unturned[animal], most)
    places = game.notebooks[seat]
    while places:
        place, places = bits.lowest(places), bits.without_lowest(places)
        observe_counter(game, place, out, at)
        here, age = at.places + place * at.places_width, game.events - game.shown_at[place]
        out[here + at.age] = share(age, age + game.covers)
        out[here + at.to_come] = unturned[game.animal[place]]


@kernel
def observe_counter(game: Record, place: int, out: Array, at: Record) -> None:
    here, animal = at.places + place * at.places_width, game.animal[place]
    out[here + at.known] = 1
    out[here + at.counter + animal] = 1
    out[here + at.wanted] = game.card_up & (animal == game.card[NAMED])


def hidden_state(settings: Settings, games: Array) -> Array:
    """By place: the animal, the colour, which notebooks have it, its age, and its part in the last
    event. Then the card and the stack from the top, the scores, and where the round stands."""
    places, seats = np.arange(settings.covers), np.arange(settings.players)
    depths = np.arange(len(settings.cards))
    ring = (games["top"][:, None] + depths) % len(depths)
    stack = np.take_along_axis(games["stack"], ring[..., None], 1)
    scale = np.array([len(KINDS), settings.covers, settings.colours, settings.colours])
    age = games["events"][:, None] - games["shown_at"][:, places]
    parts = [
        games["animal"][:, places, None] == places,
        games["colour"][:, places, None] == np.arange(settings.colours),
        games["notebooks"][:, seats, None] >> places & 1,
        age / (age + settings.covers),
        games["event_places"][:, None] >> places & 1,
        (games["card"] + 1) / scale * games["card_up"][:, None],
        (stack + 1) / scale * (depths < games["in_stack"][:, None])[..., None],
        games["scores"][:, seats] / settings.top_score,
        games["turned"] / settings.max_rounds,
        games["misses"] / settings.players,
        np.eye(len(EVENTS))[games["event"]],
        np.eye(len(STEPS))[np.where(games["over"], WAIT, games["step"])],
        (games["picked"][:, None] == places) & (games["step"] == SECOND_PICK)[:, None],
        games["turner"][:, None] == seats,
        games["seat"][:, None] == seats,
    ]
    return np.hstack([part.reshape(len(games), -1) for part in parts], dtype=np.float32)
