"""Phrases that every game's text and pictures share. `viewer` is a seat; None is a spectator."""

from collections.abc import Iterable

from parlour.engine import bits
from parlour.engine.record import TABLE, Record


def label(seat: int, viewer: int | None) -> str:
    return f"Seat {seat} (you)" if seat == viewer else f"Seat {seat}"


def who(seat: int, viewer: int | None) -> str:
    """The subject of a sentence. In the past tense, both forms take the same verb."""
    if seat == TABLE:
        return "The table"
    return "You" if seat == viewer else f"Seat {seat}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def runs(numbers: Iterable[int]) -> str:
    """Rising numbers, with runs of three or more shortened: `0, 1, 4-7`."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][-1] == number - 1:
            spans[-1].append(number)
        else:
            spans.append([number])
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 2 else ", ".join(map(str, s)) for s in spans)


def outcome(game: Record, viewer: int | None) -> str:
    winners = bits.listed(game.winners)
    if len(winners) > 1:
        return f"{who(game.seat, viewer)} forfeited the game."
    return f"{who(winners[0], viewer)} won the game." if winners else "The game is drawn."
