"""How a game talks to a person, in `parlour play` and `parlour replay`."""

from typing import Any

from parlour import words
from parlour.engine.record import TABLE, Record


class Dialogue:
    """This one knows actions by their numbers alone. A game overrides what it can say better."""

    rules = ""  # In brief, with a key to the game's text.
    hints: tuple[str, ...] = ()  # Bots, from the strongest. The first that can play gives hints.

    def names(self, settings: Any) -> dict[str, int]:
        """The actions that are typed as a word, or as the start of one, and not as a number."""
        return {}

    def question(self, settings: Any, game: Record) -> str:
        """What the seat to move is to choose. The legal answers are listed after it."""
        return "Your move"

    def refusal(self, settings: Any, game: Record, action: int) -> str:
        """Why this action of the action space is illegal."""
        return "That move is not legal now."

    def pause(self, settings: Any, game: Record) -> float | None:
        """If the seat to move only looks and passes: for how many seconds, or `math.inf`."""
        return None

    def report(
        self, settings: Any, before: Record, action: int, after: Record, viewer: int | None
    ) -> str:
        """What `viewer` may know of a legal move: a sentence, or nothing."""
        if viewer not in (None, before.seat):
            return "" if before.seat == TABLE else f"Seat {before.seat} moved."
        return f"{words.who(before.seat, viewer)} played {action}."
