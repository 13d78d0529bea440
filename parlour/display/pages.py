"""A page of paragraphs and tables, as text for a terminal or as Markdown. Names stay text."""

import re
import textwrap
from collections.abc import Sequence

from parlour.display import tables
from parlour.support import printable

WIDTH = 100
Rows = list[list[str]]  # The first is the heading.
Block = tuple[str, ...] | Rows  # Lines that belong together, or a table.

LIST_ITEM = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")


def text(blocks: Sequence[Block]) -> str:
    parts = []
    for block in filter(None, blocks):
        if isinstance(block, tuple):
            parts.append("\n".join(map(_wrapped, block)))
        else:
            parts.append(tables.table(block))
    return "\n\n".join(parts)


def markdown(title: str, blocks: Sequence[Block]) -> str:
    parts = [f"### {tables.escaped(title)}"]
    for block in filter(None, blocks):
        if isinstance(block, tuple):
            parts += (LIST_ITEM.sub(r"\1\\", tables.escaped(line)) for line in block)
        else:
            parts.append(tables.markdown(block))
    return "\n\n".join(parts)


def _wrapped(line: str) -> str:
    return textwrap.fill(printable(line), WIDTH, subsequent_indent="  ", break_on_hyphens=False)
