"""What a seat, or a spectator, may see of a game. Text and pictures show this and nothing else."""

from typing import NamedTuple

from parlour.engine.dialogue import label, outcome, who
from parlour.kit import CHANCE, NOBODY, State, bits
from parlour.support import words
from tropico_env.deck import COLOURS_USED, GUESSED, LIFT, STUDY, SWAP_COVERS, SWAP_PLACES
from tropico_env.display.art import ANIMAL_NAMES, COLOUR_NAMES
from tropico_env.rules import shown_animal
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import DROP, GUESS, SECOND_PICK, WATCH

ACTIONS = (
    "",
    "Swap two covers, {} and {}, with their counters. ",
    "Lift one {} cover. ",
    "Swap two covers, {} and {}, leaving their counters. ",
)


class Place(NamedTuple):
    colour: int
    animal: int | None  # None if it is hidden.
    lifted: bool  # The event shows the counter, and not a notebook or a spectator's knowledge.
    marked: bool  # It is in the event, or is the first pick of a swap.


class Card(NamedTuple):
    kind: int
    number: int  # An animal, or the place that it asks about.
    asks_what: bool
    colours: tuple[int, ...]

    def __str__(self) -> str:
        action = ACTIONS[self.kind].format(*(COLOUR_NAMES[colour] for colour in self.colours))
        if self.asks_what:
            return f"{action}Name the animal on place {self.number}."
        return f"{action}Find the {ANIMAL_NAMES[self.number]}."


class Seat(NamedTuple):
    label: str
    score: int | None
    turner: bool
    notebook: str


class View:
    def __init__(self, settings: Settings, state: State, viewer: int | None) -> None:
        watching = not state.over and state.step == WATCH and state.seat == viewer
        # A spectator is told of the last event until the next, but picks and play clear its marks.
        # Where events may deceive, the next one's deceit has by then replaced what it was told.
        picking = state.step not in (WATCH, DROP, GUESS)
        deceptive = settings.feints or settings.mistakes
        sees_event = watching or (viewer is None and not (picking and deceptive))
        stale = picking or (state.event == STUDY and state.turned)
        in_event = bits.listed(state.event_places) if sees_event and not stale else []
        picked = state.picked if state.step == SECOND_PICK and not state.over else NOBODY
        known = range(settings.covers) if viewer is None else bits.listed(state.notebooks[viewer])

        def place(number: int) -> Place:
            lifted = number in in_event and state.event != SWAP_PLACES
            animal = shown_animal(state, number) if lifted else None
            animal = int(state.animal[number]) if number in known else animal
            marked = number == picked or (number in in_event and state.event != STUDY)
            return Place(int(state.colour[number]), animal, bool(lifted), bool(marked))

        turned = f"Round {state.turned} of {settings.max_rounds}"
        self.round = turned if state.turned else "Before round 1"
        if settings.cards_to_win:
            self.round += f". First to {words.counted(settings.cards_to_win, 'card')}"
        self.seats = [seat(state, number, viewer) for number in range(settings.players)]
        self.places = [place(number) for number in range(settings.covers)]
        self.swapped = in_event if state.event in (SWAP_PLACES, SWAP_COVERS) else []
        self.counters_moved = state.event == SWAP_PLACES and not (state.feint and viewer is None)
        kind, named, *colours = state.card.tolist()
        card = Card(kind, named, bool(state.asks_what), tuple(colours[: COLOURS_USED[kind]]))
        self.card = card if state.card_up else None
        self.stack = stack(state) if viewer is None else ""
        when = "" if watching else "Last event: "
        self.event = when + event(state, viewer) if sees_event else ""
        self.news = news(state, viewer)


def seat(state: State, number: int, viewer: int | None) -> Seat:
    alone = state.players == 1
    score = None if alone and viewer is not None and not state.over else int(state.scores[number])
    notebook = ""
    if state.memory[number] != NO_NOTEBOOK and viewer in (None, number):
        entries = bits.listed(state.notebooks[number])
        notebook = f"notebook ({len(entries)}/{state.memory[number]}) {words.runs(entries)}"
    turner = not alone and number == int(state.turner)
    return Seat(label(number, viewer), score, turner, notebook.strip())


def stack(state: State) -> str:
    depths = range(min(state.in_stack, 3))
    top = [(int(state.top) + depth) % int(state.deck_size) for depth in depths]
    names = [f"place {place}" for place in range(state.covers)] if state.asks_what else ANIMAL_NAMES
    animals = ", ".join(names[state.stack[card]["named"]] for card in top)
    return f"Stack of {state.in_stack}: {animals or 'empty'}{'...' if state.in_stack > 3 else ''}"


def event(state: State, viewer: int | None) -> str:
    """The last event, with the counters that it showed."""
    if state.event == STUDY and not (state.studies_each and state.step == WATCH):
        return "Every counter was shown."
    places = bits.listed(state.event_places)
    found = " and ".join(f"the {ANIMAL_NAMES[shown_animal(state, place)]}" for place in places)
    if state.event == STUDY:
        return f"The counter on {places[0]} was shown: {found}."
    told = who_did_what(state, viewer) + ("." if state.event == SWAP_PLACES else f": {found}.")
    if viewer is None and (state.feint or state.mistake):
        told += " It was a feint: the counters stayed." if state.feint else " That was a mistake."
    return told


def who_did_what(state: State, viewer: int | None) -> str:
    verbs = {
        SWAP_PLACES: "swapped the covers and counters on",
        LIFT: "lifted the cover on",
        SWAP_COVERS: "swapped only the covers on",
        GUESSED: "guessed place",
    }
    actor = who(CHANCE if state.actor == NOBODY else state.actor, viewer)
    return f"{actor} {verbs[state.event]} {' and '.join(map(str, bits.listed(state.event_places)))}"


def news(state: State, viewer: int | None) -> str:
    """What the game waits for, or how it ended."""
    if state.over:
        return outcome(state, viewer) if state.players > 1 else "The game is over."
    if viewer not in (None, state.seat):
        return "Waiting for the others."
    if state.step == WATCH and viewer is None:
        return "The seats are watching."
    if state.step == WATCH and (state.feints or state.mistakes):
        return f"{100 * state.feints:g}% of swaps and {100 * state.mistakes:g}% of lifts deceive."
    if state.step == WATCH:
        return "Study the counters." if state.event == STUDY else "Watch and remember."
    task = {DROP: "forget a place", GUESS: "guess", SECOND_PICK: "pick the second cover"}
    return f"{who(state.seat, viewer)} must {task.get(state.step, 'pick a cover')}."
