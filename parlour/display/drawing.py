"""A canvas for the games' pictures. Pillow loads when the first one is made."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parlour.engine import Array
from parlour.support import extras

Point = tuple[float, float]

FELT, SHADE, PAPER, INK, MIST, GOLD = (
    "#17594a", "#0f4035", "#fdf6e3", "#26262e", "#b5d4c9", "#ffd23f"
)  # fmt: skip
FINE = 2  # Pillow's shapes have jagged edges, so they are drawn this much larger, then reduced.


def pillow(module: str) -> Any:
    return extras.need(f"PIL.{module}", "draw")


@functools.cache
def _font(size: float) -> Any:
    return pillow("ImageFont").load_default(size * FINE)


@functools.lru_cache(maxsize=1024)
def _lettering(words: str, size: float, anchor: str, bold: bool) -> tuple[Any, int, int]:
    """A mask of the words, and its offset. Most of a frame's time would go on setting type."""
    style = {"anchor": anchor, "stroke_width": math.ceil(size / 30) if bold else 0}
    left, top, right, bottom = _font(size).getbbox(words, **style)
    mask = pillow("Image").new("L", (right - left, bottom - top))
    pillow("ImageDraw").Draw(mask).text((-left, -top), words, 255, _font(size), **style)
    return mask, left, top


def ink_on(colour: str) -> str:
    """Dark or light, whichever stands out from this colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 140 else PAPER


def towards(centre: Point, distance: float, turns: float) -> Point:
    """The point at this bearing, in turns clockwise from the top."""
    angle = math.tau * turns
    return centre[0] + distance * math.sin(angle), centre[1] - distance * math.cos(angle)


class Canvas:
    """Shapes are placed by their centres, in pixels from the top left."""

    def __init__(self, width: int, height: int, colour: str | None = FELT) -> None:
        """With no colour, the canvas is transparent: a sticker to `paste` on another."""
        size = width * FINE, height * FINE
        self.image = pillow("Image").new("RGB" if colour else "RGBA", size, colour or 0)
        self._pen = pillow("ImageDraw").Draw(self.image)

    def box(
        self, at: Point, size: Point, fill: str | None, radius: float = 0, edge: str | None = None
    ) -> None:
        self._pen.rounded_rectangle(_bounds(at, size), round(radius * FINE), fill, edge, 2 * FINE)

    def oval(self, at: Point, size: Point, fill: str) -> None:
        self._pen.ellipse(_bounds(at, size), fill)

    def disc(self, at: Point, radius: float, fill: str) -> None:
        self.oval(at, (2 * radius, 2 * radius), fill)

    def polygon(self, points: Sequence[Point], fill: str) -> None:
        self._pen.polygon([(x * FINE, y * FINE) for x, y in points], fill)

    def line(self, points: Sequence[Point], colour: str, width: float) -> None:
        self._pen.line([(x * FINE, y * FINE) for x, y in points], colour, round(width * FINE))
        for point in points:
            self.disc(point, width / 2, colour)

    def text(
        self, at: Point, words: object, size: float, colour: str,
        align: str = "m", bold: bool = False,
    ) -> None:  # fmt: skip
        """One line, whose left end, middle or right end (`align` l, m or r) is at the point."""
        mask, left, top = _lettering(str(words), size, f"{align}m", bold)
        self.image.paste(colour, (round(at[0] * FINE) + left, round(at[1] * FINE) + top), mask)

    def paragraph(self, at: Point, words: str, size: float, colour: str, width: float) -> float:
        """Lines broken to fit `width`. Returns the height at which the next line would be."""
        lines: list[str] = []
        for word in words.split():
            if lines and _font(size).getlength(f"{lines[-1]} {word}") <= width * FINE:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        for number, line in enumerate(lines):
            self.text((at[0], at[1] + 1.3 * size * number), line, size, colour, "l")
        return at[1] + 1.3 * size * len(lines)

    def paste(self, at: Point, sticker: "Canvas") -> None:
        image = sticker.image
        corner = round(at[0] * FINE - image.width / 2), round(at[1] * FINE - image.height / 2)
        self.image.paste(image, corner, image)

    def outline(self, colour: str) -> None:
        """Draw a line round everything on a sticker."""
        spread = self.image.getchannel("A").filter(pillow("ImageFilter").MaxFilter(2 * FINE + 1))
        self.image.paste(colour, mask=pillow("ImageChops").subtract(spread, self.image.split()[3]))

    def pixels(self) -> Array:
        return np.array(self.image.reduce(FINE))


def save_gif(draw: Callable[[Any], Array], states: Any, fps: float, file: Path) -> int:
    """Write the pictures of these states, and say how many frames they made."""
    # One palette for all, so that the file holds only what changes from frame to frame.
    image, sample = pillow("Image"), list(map(draw, states[:: len(states) // 8 or 1]))
    palette = image.fromarray(np.vstack(sample)).quantize(255, image.Quantize.MAXCOVERAGE)
    changes = itertools.groupby(image.fromarray(draw(state)) for state in states)
    frames = [new.quantize(palette=palette, dither=image.Dither.NONE) for new, _ in changes]
    durations = [1000 / fps] * len(frames)
    durations[0], durations[-1] = 2000 / fps, 4000 / fps
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return len(frames)


def _bounds(at: Point, size: Point) -> list[int]:
    (x, y), (width, height) = at, size
    edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return [round(edge * FINE) for edge in edges]
