"""Numbers and users' text, as messages and pictures put them."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """Users' text, with line breaks and terminal codes spelt out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def runs(numbers: Iterable[int]) -> str:
    """Rising numbers, with runs of three or more shortened: `0, 1, 4-7`."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][-1] == number - 1:
            spans[-1].append(number)
        else:
            spans.append([number])
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 2 else ", ".join(map(str, s)) for s in spans)
