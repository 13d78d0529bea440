"""What a seat, or a spectator, may see of a game. Text and pictures show this and nothing else."""

from typing import NamedTuple

from olympics_env.rules import fitting_slots, is_face_up
from olympics_env.settings import Settings
from olympics_env.state import TRADED
from parlour.engine.dialogue import label, outcome, who
from parlour.kit import State, bits
from parlour.support import words

HELD = "drew the opening card, {}", "got the {} from seat {}", "drew the {}", "took out the {}"


class Slot(NamedTuple):
    card: int | None  # None if it is hidden.
    face_up: bool
    legal: bool


class View:
    def __init__(self, settings: Settings, state: State, viewer: int | None) -> None:
        seats, self.hand = range(settings.players), int(state.hand)
        may_lay = not state.over and state.phase != TRADED
        legal = bits.listed(fitting_slots(state, state.seat, self.hand)) if may_lay else []

        def slot(seat: int, number: int) -> Slot:
            face_up = is_face_up(state, seat, number)
            card = int(state.rows[seat, number]) if face_up or viewer is None else None
            return Slot(card, face_up, seat == state.seat and number in legal)

        def in_stack(depth: int) -> int | None:
            remembered = settings.view == "history" and depth > state.unseen
            card = int(state.stack[(int(state.gap) + depth) % settings.loose])
            return card if remembered or viewer is None else None

        self.labels = [label(seat, viewer) for seat in seats]
        self.rows = [[slot(seat, number) for number in range(settings.slots)] for seat in seats]
        self.marked = bits.listed(state.winners) if state.over else [int(state.seat)]
        self.stack = [in_stack(depth) for depth in range(1, settings.loose)]  # From the top.
        held = HELD[state.phase].format(self.hand, (state.seat - 1) % settings.players)
        self.news = outcome(state, viewer) if state.over else f"{who(state.seat, viewer)} {held}."
        if may_lay:
            noun = "slots" if len(legal) > 1 else "slot"
            self.news += f" It fits {noun} {words.runs(legal)}." if legal else " It fits no slot."
