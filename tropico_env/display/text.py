"""A game of Mémo Tropico as text."""

import math
import textwrap

from parlour.kit import State
from parlour.support import words
from tropico_env.display.art import ANIMAL_NAMES, COLOUR_NAMES
from tropico_env.display.view import Place, Seat, View
from tropico_env.settings import Settings


def text(settings: Settings, state: State, viewer: int | None) -> str:
    seen = View(settings, state, viewer)
    cells = [cell(number, place) for number, place in enumerate(seen.places)]
    table = [line.rstrip() for line in (ring if len(cells) <= 14 else columns)(cells)]
    seats = [seat_line(seat) for seat in seen.seats]
    notes = [seen.stack, f"Card: {seen.card}" if seen.card else "", seen.event, seen.news]
    lines = [line for note in notes for line in textwrap.wrap(note, 79)]
    return "\n".join([seen.round, *seats, "", *table, "", *lines, ""])


def ring(cells: list[str]) -> list[str]:
    """Clockwise from the top, as in the picture."""
    lines = []
    for right in range(len(cells) // 2 + 1):
        left = -right % len(cells)
        gap = round(22 * math.sin(math.tau * right / len(cells)))
        both = cells[right] if left == right else cells[left] + " " * gap + cells[right]
        lines.append(both.center(72))
    return lines


def columns(cells: list[str]) -> list[str]:
    """For a ring that would be too tall for a terminal."""
    height = math.ceil(len(cells) / 3)
    return ["".join(cells[line::height]) for line in range(height)]


def cell(number: int, place: Place) -> str:
    counter = "?"
    if place.animal is not None:
        name = ANIMAL_NAMES[place.animal]
        counter = name.upper() if place.lifted else f"({name})"
    return f"{'>' if place.marked else ' '}{number:>3} {COLOUR_NAMES[place.colour]:<8}{counter:<13}"


def seat_line(seat: Seat) -> str:
    score = "" if seat.score is None else words.counted(seat.score, "card")
    facts = ", ".join(filter(None, [score, "turner" if seat.turner else "", seat.notebook]))
    return textwrap.fill(f"  {seat.label:<14}{facts}", 79, subsequent_indent=" " * 16)
