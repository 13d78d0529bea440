"""Pages of paragraphs and tables, as text for a terminal or as Markdown. Names stay text."""

import html
import re
import textwrap
import unicodedata

from parlour.support import printable

Rows = list[list[str]]  # A table. The first row is its heading.
Block = tuple[str, ...] | Rows  # Lines that belong together, or a table.

# What GitHub would take for mark-up, a link, a mention or an emoji. It leaves a_b alone.
MARKUP = re.compile(r"[\\`*\[\]|~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
LIST_ITEM = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")
WRAPPER = textwrap.TextWrapper(100, "", "  ", break_long_words=False, break_on_hyphens=False)


def text(*blocks: Block) -> str:
    parts = []
    for block in filter(None, blocks):
        if isinstance(block, tuple):
            parts.append("\n".join(WRAPPER.fill(printable(line)) for line in block))
        else:
            parts.append(_lined_up(block))
    return "\n\n".join(parts)


def markdown(*blocks: Block) -> str:
    parts: list[str] = []
    for block in filter(None, blocks):
        if isinstance(block, tuple):
            parts += (LIST_ITEM.sub(r"\1\\", escaped(line)) for line in block)
        else:
            heading, *body = (list(map(escaped, row)) for row in block)
            rule = [":--"] + ["--:"] * (len(heading) - 1)
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *body]))
    return "\n\n".join(parts)


def escaped(text: str) -> str:
    """Text that Markdown shows as it is."""
    return html.escape(MARKUP.sub(r"\\\g<0>", printable(text).strip()), quote=False)


def _lined_up(rows: Rows) -> str:
    """The first column to the left, and the rest to the right."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        right = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        lines.append("   ".join([row[0] + gaps[0], *right]).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    spacing = [c for c in text if not unicodedata.combining(c)]
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
