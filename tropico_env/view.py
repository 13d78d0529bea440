"""What a seat, or a spectator, may see of a game. Text and pictures show this and nothing else."""

from dataclasses import dataclass

from parlour import words
from parlour.engine import bits
from parlour.engine.record import NOBODY, TABLE, Record
from tropico_env.art import ANIMAL_NAMES, COLOUR_NAMES
from tropico_env.deck import COLOURS_USED, LIFT, SWAP_COVERS, SWAP_PLACES
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import DROP, FIRST_PICK, GUESS, GUESSED, NAMED, SECOND_PICK, STUDY, WATCH

CARDS = (
    "Find the {0}.",
    "Swap two covers, {1} and {2}, with their counters. Find the {0}.",
    "Lift one {1} cover. Find the {0}.",
    "Swap two covers, {1} and {2}, leaving their counters. Find the {0}.",
)


@dataclass(frozen=True)
class Place:
    colour: int
    animal: int | None  # None if it is hidden.
    lifted: bool  # The event shows the counter, and not a notebook or a spectator's knowledge.
    marked: bool  # It is in the event, or is the first pick of a swap.


@dataclass(frozen=True)
class Card:
    kind: int
    animal: int
    colours: tuple[int, ...]

    def __str__(self) -> str:
        colours = (COLOUR_NAMES[colour] for colour in self.colours)
        return CARDS[self.kind].format(ANIMAL_NAMES[self.animal], *colours)


@dataclass(frozen=True)
class Seat:
    label: str
    score: int | None
    turner: bool
    notebook: str


@dataclass(frozen=True)
class View:
    round: str
    seats: list[Seat]
    places: list[Place]
    swapped: list[int]  # The two places, if the event is a swap.
    card: Card | None
    stack: str
    event: str
    news: str


def view(settings: Settings, game: Record, viewer: int | None) -> View:
    watching = not game.over and game.step == WATCH and game.seat == viewer
    sees_event = watching or viewer is None
    # A spectator is told of the last event until the next, but picks and play clear its marks.
    stale = game.step in (FIRST_PICK, SECOND_PICK) or (game.event == STUDY and game.turned)
    in_event = bits.listed(game.event_places) if sees_event and not stale else []
    picked = game.picked if game.step == SECOND_PICK and not game.over else NOBODY
    known = range(settings.covers) if viewer is None else bits.listed(game.notebooks[viewer])

    def place(number: int) -> Place:
        lifted = number in in_event and game.event != SWAP_PLACES
        animal = int(game.animal[number]) if lifted or number in known else None
        marked = number == picked or (number in in_event and game.event != STUDY)
        return Place(int(game.colour[number]), animal, bool(lifted), bool(marked))

    def seat(number: int) -> Seat:
        alone = settings.players == 1
        score = None if alone and viewer is not None and not game.over else int(game.scores[number])
        notebook = ""
        if game.memory[number] != NO_NOTEBOOK and viewer in (None, number):
            entries = bits.listed(game.notebooks[number])
            notebook = f"notebook ({len(entries)}/{game.memory[number]}) {words.runs(entries)}"
        turner = not alone and number == int(game.turner)
        return Seat(words.label(number, viewer), score, turner, notebook.strip())

    kind, animal, *colours = game.card.tolist()
    now = f"Round {game.turned} of {settings.max_rounds}" if game.turned else "Before round 1"
    goal = settings.cards_to_win and f". First to {words.counted(settings.cards_to_win, 'card')}"
    when = "" if watching else "Last event: "
    return View(
        round=now + (goal or ""),
        seats=[seat(number) for number in range(settings.players)],
        places=[place(number) for number in range(settings.covers)],
        swapped=in_event if game.event in (SWAP_PLACES, SWAP_COVERS) else [],
        card=Card(kind, animal, tuple(colours[: COLOURS_USED[kind]])) if game.card_up else None,
        stack=stack(game) if viewer is None else "",
        event=when + event(game, viewer) if sees_event else "",
        news=news(game, viewer),
    )


def stack(game: Record) -> str:
    top = [(int(game.top) + depth) % int(game.deck_size) for depth in range(min(game.in_stack, 3))]
    animals = ", ".join(ANIMAL_NAMES[game.stack[card, NAMED]] for card in top)
    return f"Stack of {game.in_stack}: {animals or 'empty'}{'...' * int(game.in_stack > 3)}"


def event(game: Record, viewer: int | None) -> str:
    """The last event, with the counters that it showed."""
    if game.event == STUDY:
        return "Every counter was shown."
    places = bits.listed(game.event_places)
    found = " and ".join(f"the {ANIMAL_NAMES[game.animal[place]]}" for place in places)
    return deed(game, viewer) + ("." if game.event == SWAP_PLACES else f": {found}.")


def deed(game: Record, viewer: int | None) -> str:
    """Who did what in the last event."""
    verbs = {
        SWAP_PLACES: "swapped the covers and counters on",
        LIFT: "lifted the cover on",
        SWAP_COVERS: "swapped only the covers on",
        GUESSED: "guessed place",
    }
    actor = words.who(TABLE if game.actor == NOBODY else game.actor, viewer)
    return f"{actor} {verbs[game.event]} {' and '.join(map(str, bits.listed(game.event_places)))}"


def news(game: Record, viewer: int | None) -> str:
    """What the game waits for, or how it ended."""
    if game.over:
        return words.outcome(game, viewer) if game.players > 1 else "The game is over."
    if viewer not in (None, game.seat):
        return "Waiting for the others."
    if game.step == WATCH and viewer is None:
        return "The seats are watching."
    if game.step == WATCH:
        return "Study the counters." if game.event == STUDY else "Watch and remember."
    task = {DROP: "forget a place", GUESS: "guess", SECOND_PICK: "pick the second cover"}
    return f"{words.who(game.seat, viewer)} must {task.get(game.step, 'pick a cover')}."
