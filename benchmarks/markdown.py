"""Tables for the manual."""

from collections.abc import Iterable
from typing import Any


def table(head: list[Any], rows: Iterable[list[Any]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])
