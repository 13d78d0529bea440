"""What Mémo Tropico says to a person."""

import math

from parlour import kit
from parlour.engine.dialogue import who
from parlour.kit import State
from tropico_env.deck import STUDY
from tropico_env.display.art import ANIMAL_NAMES, COLOUR_NAMES
from tropico_env.display.view import who_did_what
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import DROP, GUESS, SECOND_PICK, WATCH

STUDY_SECONDS = 30
RULES = """\
An animal's counter lies under each cover. Remember where, and win the cards.
Each round a card names an animal. Some first make the turner pick covers: to
lift one, to swap two with their counters, or to swap two and leave their
counters, which are shown. Then each seat guesses once, from the turner on, and
the first right guess wins the card.

Type a place's number. ? is a hidden counter; one in CAPITALS is being shown;
one in (brackets) is in your notebook; > marks a place that was just touched.
A notebook follows its counters for you. When it is too full, forget a place."""


class Dialogue(kit.Dialogue):
    rules = RULES
    hints = ("champion", "card_counter")

    def has_hints(self, settings: Settings) -> bool:
        return settings.notebook is not None  # A bot knows only what the notebook holds.

    def names(self, settings: Settings) -> dict[str, int]:
        return {"pass": settings.pass_action}

    def question(self, settings: Settings, state: State) -> str:
        if state.step == DROP:
            return "Choose a place to forget"
        if state.step == GUESS and state.asks_what:
            animals = (f"{number} {ANIMAL_NAMES[number]}" for number in range(settings.covers))
            return f"Which animal is on place {state.card.named}: {', '.join(animals)}"
        if state.step == GUESS:
            return f"Find the {ANIMAL_NAMES[state.card.named]}"
        return f"Pick one {wanted_colour(state)} cover"

    def refusal(self, settings: Settings, state: State, action: int) -> str:
        if action == settings.pass_action:
            return "You cannot pass: " + ("type a number." if state.asks_what else "name a place.")
        if state.step == DROP:
            return f"Place {action} is not in your notebook."
        if state.step == SECOND_PICK and action == state.picked:
            return f"You have picked {action} already, and a swap takes two covers."
        colour = COLOUR_NAMES[state.colour[action]]
        return f"The cover on {action} is {colour}, and the card asks for {wanted_colour(state)}."

    def pause(self, settings: Settings, state: State) -> float | None:
        if state.step != WATCH:
            return None
        if state.event != STUDY:
            return math.inf
        return STUDY_SECONDS / settings.covers if state.studies_each else STUDY_SECONDS

    def report(
        self, settings: Settings, before: State, action: int, after: State, viewer: int | None
    ) -> str:
        """It names no hidden counter, and does not repeat an event that the viewer is shown."""
        mover = who(before.seat, viewer)
        said = []
        has_notebook = viewer is not None and before.memory[viewer] != NO_NOTEBOOK
        if has_notebook and after.events > before.events:
            said += [f"{who_did_what(after, viewer)}."]
        if before.step == GUESS:
            named = before.card.named
            card = f"animal on place {named}" if before.asks_what else ANIMAL_NAMES[named]
            seat = (before.turner + before.misses) % settings.players  # Chance may guess for it.
            right = after.scores[seat] > before.scores[seat]
            won = "won the card" if before.asks_what else f"won the {card} card"
            outcome = won if right else f"missed the {card}"
            said += [f"{who(seat, viewer)} {outcome}."]
        if before.step == DROP and viewer is None:
            said += [f"{mover} forgot place {action}."]
        return " ".join(said)


def wanted_colour(state: State) -> str:
    colour = state.card.second_colour if state.step == SECOND_PICK else state.card.first_colour
    return COLOUR_NAMES[int(colour)]
