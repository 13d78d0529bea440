"""A game of Mémo Tropico as a picture: the ring of covers round the card, and a panel of words."""

import math

from parlour.display.drawing import GOLD, INK, MIST, PAPER, SHADE, Canvas, Point, ink_on, towards
from parlour.kit import Array, State
from tropico_env.display import art
from tropico_env.display.view import Card, Place, View
from tropico_env.settings import Settings

PANEL = 240
HEADINGS = "find", "swap places", "lift", "swap covers"


def picture(settings: Settings, state: State, viewer: int | None) -> Array:
    seen = View(settings, state, viewer)
    radius = 48 if settings.covers <= 10 else 38  # Of a cover.
    ring = max(224 - radius, (radius + 7) / math.sin(math.pi / settings.covers))
    side = 16 * math.ceil((ring + radius + 16) / 8)  # Video codecs like multiples of 16.
    height = max(side, 384 + 48 * settings.players)
    canvas, centre = Canvas(side + PANEL, height), (side / 2, height / 2)

    canvas.disc(centre, ring + 14, SHADE)
    canvas.disc(centre, ring - 14, "#1c6856")
    bearings = [number / settings.covers for number in seen.swapped]
    if seen.swapped and seen.counters_moved:
        arrow(canvas, centre, ring - radius - 17, bearings)
    elif seen.swapped:
        colours = [seen.places[number].colour for number in seen.swapped]
        covers_only(canvas, centre, ring - radius - 22, bearings, colours)
    if seen.card:
        card(canvas, centre, seen.card)
    for number, place in enumerate(seen.places):
        cover(canvas, towards(centre, ring, number / settings.covers), radius, number, place)
    canvas.box((side + PANEL / 2, height / 2), (PANEL, height), SHADE)
    panel(canvas, side + 18, height, seen)
    return canvas.pixels()


def cover(canvas: Canvas, at: Point, radius: int, number: int, place: Place) -> None:
    """A lifted counter lies on white. One that is only known is drawn on its cover."""
    (x, y), paint = at, art.PAINTS[place.colour]
    if place.marked:
        canvas.disc(at, radius + 7, PAPER)
        canvas.disc(at, radius + 2.5, SHADE)
    canvas.disc(at, radius, paint)
    if place.animal is None:
        art.swatch(canvas, (x, y - radius / 6), radius / 2, place.colour)
        name = art.COLOUR_NAMES[place.colour]
    else:
        if place.lifted:
            canvas.disc(at, radius - 5, PAPER)
        canvas.paste((x, y - radius / 5), art.animal(place.animal, round(radius * 1.1)))
        art.swatch(canvas, towards(at, radius - 3, 1 / 8), 12, place.colour)
        name = art.ANIMAL_NAMES[place.animal]
    ink = INK if place.lifted else ink_on(paint)
    canvas.text((x, y + radius / 2), name, round(radius * 0.31), ink)
    canvas.disc(towards(at, radius - 3, -1 / 8), 12, INK)
    canvas.text(towards(at, radius - 3, -1 / 8), number, 14, PAPER)


def card(canvas: Canvas, at: Point, face: Card) -> None:
    x, y = at
    canvas.box(at, (108, 148), PAPER, 10)
    lower = 0 if face.colours else -10
    canvas.text((x, y - 58), HEADINGS[face.kind], 15, INK)
    for i, colour in enumerate(face.colours):
        art.swatch(canvas, (x + 36 * i - 18 * (len(face.colours) - 1), y - 32), 14, colour)
    middle = x, y + 17 + 2 * lower
    if face.asks_what:
        canvas.text(middle, "?", 52, INK, bold=True)
    else:
        canvas.paste(middle, art.animal(face.number, 64 if face.colours else 84))
    name = f"on place {face.number}" if face.asks_what else art.ANIMAL_NAMES[face.number]
    canvas.text((x, y + 59 + lower / 2), name, 17, INK)


def arrow(canvas: Canvas, centre: Point, reach: float, bearings: list[float]) -> None:
    """A two-headed arrow between two places, the short way round the card."""
    path = arc(centre, reach, bearings)
    for point in path:  # Dots, close enough to make a smooth line.
        canvas.disc(point, 1.8, GOLD)
    for (x, y), (x_before, y_before) in (path[0], path[9]), (path[-1], path[-10]):
        heading = math.atan2(x - x_before, y_before - y) / math.tau
        canvas.polygon([towards((x, y), 10, heading + turn) for turn in (0, 0.36, -0.36)], GOLD)


def covers_only(
    canvas: Canvas, centre: Point, reach: float, bearings: list[float], colours: list[int]
) -> None:
    """A dotted line with a small cover at each end. An arrow would say that the animals moved."""
    path = arc(centre, reach, bearings)
    dots = max(4, round(sum(map(math.dist, path, path[1:])) / 9))
    for dot in range(dots):
        canvas.disc(path[dot * len(path) // dots], 1.6, MIST)
    for end, colour in zip((path[0], path[-1]), colours, strict=True):
        art.swatch(canvas, end, 10, colour)


def arc(centre: Point, reach: float, bearings: list[float]) -> list[Point]:
    start, sweep = bearings[0], (bearings[1] - bearings[0] + 0.5) % 1 - 0.5
    return [
        towards(centre, reach - 7 * math.sin(math.pi * share), start + sweep * share)
        for share in (step / 500 for step in range(501))
    ]


def panel(canvas: Canvas, left: float, height: int, seen: View) -> None:
    width = PANEL - 36
    y = canvas.paragraph((left, 28), seen.round, 13, MIST, width) + 14
    for seat in seen.seats:
        canvas.text((left, y), seat.label, 17, PAPER, "l")
        if seat.turner:
            canvas.text((left + 108, y + 1), "turner", 13, GOLD, "l")
        if seat.score is not None:
            canvas.text((left + width, y), seat.score, 22, PAPER, "r", bold=True)
        y = canvas.paragraph((left, y + 19), seat.notebook, 13, MIST, width) + 12
    canvas.line([(left, y - 6), (left + width, y - 6)], "#2d7a67", 1)
    y += 16
    notes = (seen.stack, 13, MIST), (str(seen.card or ""), 16, MIST), (seen.event, 18, PAPER)
    for note, size, colour in notes:
        y = canvas.paragraph((left, y), note, size, colour, width) + (12 if note else 0)
    canvas.paragraph((left, height - 52), seen.news, 18, GOLD, width)
