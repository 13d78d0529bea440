"""What Animal Olympics says to a person."""

from olympics_env.settings import Settings
from olympics_env.state import OFFERED, OPENING, TRADED
from parlour import kit
from parlour.engine.dialogue import who
from parlour.kit import State

RULES = """\
Be the first to fill your row with face-up cards that rise from left to right.

Type a slot's number to lay the card in hand there. It must fit: the slot is
face down, and your face-up cards are lower to its left and higher to its
right. They never move again. The card that lay there goes to the next seat.

Or pass. A card that you were offered goes under the stack, and you draw one.
A card that you drew goes to the next seat. With advanced=true you may discard
the card that comes out of your row, so that the next seat does not get it.

_ is a face-down card, and [_] is a slot that the card in hand fits."""


class Dialogue(kit.Dialogue):
    rules = RULES
    hints = ("search",)  # Where there is no judge.
    advisor = "olympics_env.reviewing.judges:hint"

    def names(self, settings: Settings) -> dict[str, int]:
        return {"pass": settings.slots, "discard": settings.slots + 1}

    def question(self, settings: Settings, state: State) -> str:
        if state.phase == TRADED:
            return f"Pass the {state.hand} on, or discard it"
        if state.phase == OPENING:
            return f"Lay the {state.hand} in a slot"
        return f"Lay the {state.hand}, or pass {'and draw' if state.phase == OFFERED else 'it on'}"

    def refusal(self, settings: Settings, state: State, action: int) -> str:
        if action == settings.slots:
            return "The opening card must be laid in a slot."
        if action > settings.slots:
            needs = "" if settings.advanced else ", with advanced=true"
            return f"You may discard only a card that has just come out of your row{needs}."
        if state.phase == TRADED:
            return f"The {state.hand} came out of your row, so you cannot lay it."
        low, high = state.low[state.seat, action], state.high[state.seat, action]
        if low == high:
            return f"Slot {action} holds the {low}, and a face-up card never moves."
        left, right = f"{low} to its left is higher", f"{high} to its right is lower"
        clash = left if low > state.hand else right
        return f"The {state.hand} does not fit slot {action}: the {clash}."

    def report(
        self, settings: Settings, before: State, action: int, after: State, viewer: int | None
    ) -> str:
        mover = who(before.seat, viewer)
        card = before.hand
        if action < settings.slots:
            return f"{mover} laid the {card} in slot {action} and took out the {after.hand}."
        if action > settings.slots:
            return f"{mover} discarded the {card}."
        if before.phase == OFFERED:
            return f"{mover} put the {card} under the stack."
        return f"{mover} passed the {card} on."
