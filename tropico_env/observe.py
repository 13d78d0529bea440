"""What a seat sees of Mémo Tropico, and what is true."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from parlour import kit
from parlour.kit import NOBODY, Array, Field, State, bits, kernel, seat_after, seen_from, share
from tropico_env.deck import ANIMAL, EVENTS, KINDS, LIFT, SWAP_PLACES
from tropico_env.rules import shown_animal
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import GUESS, SECOND_PICK, STEPS, WAIT, WATCH


def layout(settings: Settings) -> kit.Layout:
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
    return kit.Layout(
        Field("places", (settings.covers,), "each place", place),
        Field("step", (len(STEPS),), f"one-hot: {', '.join(STEPS)} (you cannot move)"),
        Field("card_kind", (len(KINDS),), f"one-hot: {', '.join(KINDS)}; zeros with no card up"),
        Field("card_animal", animals, "one-hot; with `question='what'`, the card's place"),
        Field("card_colours", (2, *colours), "one-hot each; zeros where the kind uses none"),
        Field("event", (len(EVENTS),), f"watch step, one-hot: {', '.join(EVENTS)}"),
        Field("actor", (settings.players,), "watch step, one-hot from you on: the seat that acted"),
        Field("rounds_left", (1,), "(`max_rounds` - cards turned) / `max_rounds`"),
        Field("scores", rivals, "yours, then in turn order, over the highest possible"),
        Field("turner", rivals, "one-hot from you on"),
        Field("unturned", animals, "notebook: each animal's cards never turned / the most any had"),
    )


@kernel
def observe(state: State, seat: int, out: Array, at: State) -> None:
    step = WAIT if state.over or state.seat != seat else state.step
    out[at.step + step] = 1
    out[at.rounds_left] = share(state.max_rounds - state.turned, state.max_rounds)
    first, width = at.places + at.colour, at.places_width  # Read once, and not after each write.
    for place in range(state.covers):
        out[first + place * width + state.colour[place]] = 1
    if state.step == SECOND_PICK and not state.over:
        out[at.places + state.picked * at.places_width + at.picked] = 1
    if state.card_up:
        observe_card(state, out, at)
    if state.players > 1:
        out[at.turner + seen_from(state, seat, state.turner)] = 1
        for i in range(state.players):
            out[at.scores + i] = share(state.scores[seat_after(state, seat, i)], state.top_score)
    if step == WATCH:
        observe_event(state, seat, out, at)
    elif state.memory[seat] != NO_NOTEBOOK:
        observe_notebook(state, seat, out, at)


@kernel
def observe_card(state: State, out: Array, at: State) -> None:
    kind = state.card.kind
    out[at.card_kind + kind] = 1
    out[at.card_animal + state.card.named] = 1
    out[at.card_colours + state.card.first_colour] = kind != ANIMAL
    out[at.card_colours + state.colours + state.card.second_colour] = kind not in (ANIMAL, LIFT)


@kernel
def observe_event(state: State, seat: int, out: Array, at: State) -> None:
    out[at.event + state.event] = 1
    if state.actor != NOBODY:
        out[at.actor + seen_from(state, seat, state.actor)] = 1
    places = state.event_places
    while places:
        place, places = bits.lowest(places), bits.without_lowest(places)
        out[at.places + place * at.places_width + at.in_event] = 1
        if state.event != SWAP_PLACES:
            observe_counter(state, place, shown_animal(state, place), out, at)


@kernel
def observe_notebook(state: State, seat: int, out: Array, at: State) -> None:
    unturned, most = out[at.unturned :], state.most_copies
    for animal in range(state.covers):
        unturned[animal] = share(state.unturned[animal], most)
    places = state.notebooks[seat]
    while places:
        place, places = bits.lowest(places), bits.without_lowest(places)
        observe_counter(state, place, state.animal[place], out, at)
        here, age = at.places + place * at.places_width, state.events - state.shown_at[place]
        out[here + at.age] = share(age, age + state.covers)
        out[here + at.to_come] = unturned[state.animal[place]]


@kernel
def observe_counter(state: State, place: int, animal: int, out: Array, at: State) -> None:
    here = at.places + place * at.places_width
    out[here + at.known] = 1
    out[here + at.counter + animal] = 1
    out[here + at.wanted] = state.card_up & (animal == state.card.named)


def hidden_state(settings: Settings, states: Array) -> Array:
    """By place: the animal, the colour, which notebooks have it, its age, and its part in the last
    event. Then the card and the stack from the top, the scores, and where the round stands."""
    places, seats = np.arange(settings.covers), np.arange(settings.players)
    depths = np.arange(len(settings.cards))
    ring = (states["top"][:, None] + depths) % len(depths)
    stack = structured_to_unstructured(np.take_along_axis(states["stack"], ring, 1))
    scale = np.array([len(KINDS), settings.covers, settings.colours, settings.colours])
    age = states["events"][:, None] - states["shown_at"][:, places]
    parts = [
        states["animal"][:, places, None] == places,
        states["colour"][:, places, None] == np.arange(settings.colours),
        states["notebooks"][:, seats, None] >> places & 1,
        age / (age + settings.covers),
        states["event_places"][:, None] >> places & 1,
        (structured_to_unstructured(states["card"]) + 1) / scale * states["card_up"][:, None],
        (stack + 1) / scale * (depths < states["in_stack"][:, None])[..., None],
        states["scores"][:, seats] / settings.top_score,
        states["turned"] / settings.max_rounds,
        states["misses"] / settings.players,
        np.eye(len(EVENTS))[states["event"]],
        np.eye(len(STEPS))[np.where(states["over"], WAIT, np.minimum(states["step"], WAIT))],
        (states["picked"][:, None] == places) & (states["step"] == SECOND_PICK)[:, None],
        states["turner"][:, None] == seats,
        states["seat"][:, None] == seats,
    ]
    if settings.feints or settings.mistakes:
        parts += [states["feint"], states["mistake"][:, None] == places]
    return np.hstack([part.reshape(len(states), -1) for part in parts], dtype=np.float32)


def diagnose(settings: Settings, states: Array, seats: Array) -> dict[str, Array]:
    """For `info`: facts about the guess that each seat is about to make, or -1 if there is none.

    `right_place` is the right action, so with `question="what"` it is an animal.
    """
    animals = states["animal"][:, : settings.covers].astype(np.int64)
    guessing = (states["step"] == GUESS) & (states["seat"] == seats) & ~states["over"]
    named = states["card"]["named"]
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
