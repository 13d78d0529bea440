"""Tables, as text for a terminal or as Markdown. The first row is the heading."""

import html
import re
import unicodedata
from collections.abc import Iterable

from parlour.support import printable

# What GitHub would take for mark-up, a link, a mention or an emoji. It leaves a_b alone.
MARKUP = re.compile(r"[\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def table(rows: Iterable[Iterable[object]]) -> str:
    """Columns that line up: the first to the left, and the rest to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        right = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("   ".join([row[0] + gaps[0], *right]).rstrip())
    return "\n".join(lines)


def markdown(rows: Iterable[Iterable[object]]) -> str:
    """The same table in Markdown. Every cell stays text, whatever it holds."""
    heading, *body = ([escaped(str(cell)) for cell in row] for row in rows)
    rule = [":--"] + ["--:"] * (len(heading) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *body])


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    return html.escape(MARKUP.sub(r"\\\g<0>", printable(text).strip()), quote=False)


def _width(text: str) -> int:
    spacing = [c for c in text if not unicodedata.combining(c)]
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
