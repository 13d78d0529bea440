"""A game of Animal Olympics as text."""

import textwrap

from olympics_env.display.view import Slot, View
from olympics_env.settings import Settings
from parlour.kit import State
from parlour.support import words


def text(settings: Settings, state: State, viewer: int | None) -> str:
    seen = View(settings, state, viewer)
    width = 6 if settings.slots <= 10 or viewer is None else 4  # A seat's view fits 80 columns.

    def line(start: str, cells: list[str]) -> str:
        return f"{start:<14}" + "".join(cell.rjust(width) for cell in cells)

    lines = [line("  Slot", [str(slot) for slot in range(settings.slots)])]
    for seat, (label, row) in enumerate(zip(seen.labels, seen.rows, strict=True)):
        lines.append(line(f"{'>' if seat in seen.marked else ' '} {label}", list(map(cell, row))))
    stack = f"Stack: {words.counted(len(seen.stack), 'card')}"
    if any(seen.stack):
        stack += ", from the top: " + " ".join(str(card or "?") for card in seen.stack)
    hand = f"In hand: {seen.hand}, of cards 1-{settings.cards}"
    return "\n".join([*lines, "", *textwrap.wrap(stack, 79), hand, seen.news, ""])


def cell(slot: Slot) -> str:
    if slot.face_up:
        return str(slot.card)
    if slot.card is None:
        return "[_]" if slot.legal else "_"
    return f"[{slot.card}]" if slot.legal else f"({slot.card})"
