"""A game of Mémo Tropico as text."""

import math

from parlour import words
from parlour.engine.record import Record
from tropico_env.art import ANIMAL_NAMES, COLOUR_NAMES
from tropico_env.settings import Settings
from tropico_env.view import Place, Seat, view


def text(settings: Settings, game: Record, viewer: int | None) -> str:
    seen = view(settings, game, viewer)
    cells = [cell(number, place) for number, place in enumerate(seen.places)]
    height = math.ceil(len(cells) / 3)
    table = ["".join(cells[line::height]).rstrip() for line in range(height)]
    seats = [seat_line(seat) for seat in seen.seats]
    notes = [seen.stack, f"Card: {seen.card}" if seen.card else "", seen.event, seen.news]
    return "\n".join([seen.round, *seats, "", *table, "", *filter(None, notes), ""])


def cell(number: int, place: Place) -> str:
    counter = "?"
    if place.animal is not None:
        name = ANIMAL_NAMES[place.animal]
        counter = name.upper() if place.lifted else f"({name})"
    return f"{'>' if place.marked else ' '}{number:>3} {COLOUR_NAMES[place.colour]:<8}{counter:<13}"


def seat_line(seat: Seat) -> str:
    score = "" if seat.score is None else words.counted(seat.score, "card")
    facts = ", ".join(filter(None, [score, "turner" * bool(seat.turner), seat.notebook]))
    return f"  {seat.label:<14}{facts}".rstrip()
