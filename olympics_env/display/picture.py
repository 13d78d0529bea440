"""A game of Animal Olympics as a picture: each row is a lane of a running track."""

import colorsys
import math

from olympics_env.display.view import Slot, View
from olympics_env.settings import Settings
from parlour.display.drawing import GOLD, INK, MIST, PAPER, SHADE, Canvas, Point
from parlour.kit import Array, State
from parlour.support import words

TRACK, BACK, PAW = "#b8503a", "#22406e", "#41669f"
CARD, SMALL = (62, 88), (28, 36)
PITCH, LANE = 72, 124  # From slot to slot, and from row to row.
MARGIN, STACK_LEFT, ROW_LEFT = 24, 164, 120


def picture(settings: Settings, state: State, viewer: int | None) -> Array:
    seen = View(settings, state, viewer)
    width = ROW_LEFT + PITCH * max(settings.slots, 8) + MARGIN
    per_line = (width - STACK_LEFT - MARGIN) // (SMALL[0] + 4)
    top = 64 + max(math.ceil(len(seen.stack) / per_line) * (SMALL[1] + 4), 112)
    bottom = top + settings.players * LANE
    canvas = Canvas(width, bottom + 56)

    canvas.text((MARGIN + 44, 26), "In hand", 16, MIST)
    canvas.text((width - MARGIN, 26), f"Cards 1-{settings.cards}", 16, MIST, "r")
    face(canvas, (MARGIN + 44, 102), (80, 112), seen.hand, settings.cards)
    stack(canvas, seen, per_line)
    canvas.box((width / 2, (top + bottom) / 2), (width, bottom - top), TRACK)
    for y in range(top, bottom + 1, LANE):
        canvas.box((width / 2, y), (width, 1.5), PAPER)
    for seat, row in enumerate(seen.rows):
        y = top + seat * LANE + LANE // 2
        marked = seat in seen.marked
        canvas.box((ROW_LEFT / 2, y), (ROW_LEFT - 16, 32), GOLD if marked else None, 16)
        canvas.text((ROW_LEFT / 2, y), seen.labels[seat], 16, INK if marked else PAPER)
        for number, slot in enumerate(row):
            place(canvas, (ROW_LEFT + (number + 0.5) * PITCH, y - 7), number, slot, settings.cards)
    canvas.box((width / 2, bottom + 29), (width, 56), SHADE)
    canvas.text((width / 2, bottom + 28), seen.news, 20, GOLD if state.over else PAPER)
    return canvas.pixels()


def stack(canvas: Canvas, seen: View, per_line: int) -> None:
    order = ", top first" if any(seen.stack) else ""
    heading = f"Stack: {words.counted(len(seen.stack), 'card')}{order}"
    canvas.text((STACK_LEFT, 26), heading, 16, MIST, "l")
    for depth, card in enumerate(seen.stack):
        line, column = divmod(depth, per_line)
        at = STACK_LEFT + 14 + column * (SMALL[0] + 4), 64 + line * (SMALL[1] + 4)
        back(canvas, at, SMALL, card)


def place(canvas: Canvas, at: Point, number: int, slot: Slot, cards: int) -> None:
    if slot.legal:
        canvas.box((at[0], at[1] + 8), (CARD[0] + 7, CARD[1] + 24), GOLD, 10)
    if slot.card and slot.face_up:
        face(canvas, at, CARD, slot.card, cards)
    else:
        back(canvas, at, CARD, slot.card)
    canvas.text((at[0], at[1] + 54), number, 14, INK if slot.legal else PAPER)


def face(canvas: Canvas, at: Point, size: Point, card: int, cards: int) -> None:
    """The number, over a podium that is as high as the card."""
    (x, y), (width, height), share = at, size, card / cards
    hue = colorsys.hsv_to_rgb(0.58 * (1 - share), 0.72, 0.88)
    rise = height * (0.07 + 0.38 * share)
    canvas.box(at, size, PAPER, width / 9)
    podium = "#" + bytes(round(255 * part) for part in hue).hex()
    canvas.box((x, y + height / 2 - 5 - rise / 2), (width - 10, rise), podium, 3)
    canvas.text((x, y - height / 4), card, width // 2 - 2, INK, bold=True)


def back(canvas: Canvas, at: Point, size: Point, card: int | None) -> None:
    """A paw print; or the card's number, for a viewer who knows it."""
    (x, y), width = at, size[0]
    canvas.box(at, size, BACK, width / 9, PAW)
    if card:
        canvas.text(at, card, max(13, width // 3), "#b9cdee")
        return
    canvas.oval((x, y + 0.11 * width), (0.36 * width, 0.28 * width), PAW)
    for across, up in (-0.23, 0.05), (-0.09, 0.18), (0.09, 0.18), (0.23, 0.05):
        canvas.oval((x + across * width, y - up * width), (0.13 * width, 0.17 * width), PAW)
