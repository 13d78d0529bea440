"""The settings of Animal Olympics."""

import math
from dataclasses import dataclass

from parlour import kit
from parlour.kit import MAX_PLAYERS, Array, checks

MAX_CARDS, MAX_SLOTS = 127, 16


@dataclass(frozen=True)
class Settings(kit.Settings):
    """The keywords that set up a game of Animal Olympics."""

    cards: int = 39  # In the deck, numbered from 1.
    slots: int = 8  # In each seat's row.
    advanced: bool = False  # A seat may discard the card that comes out of its row.
    view: str = "table"  # With "history", a seat also sees which cards have been seen, and where.

    def __post_init__(self) -> None:
        self.keep(
            players=checks.integer("players", self.players, 2, MAX_PLAYERS),
            slots=checks.integer("slots", self.slots, 2, MAX_SLOTS),
            advanced=checks.flag("advanced", self.advanced),
            view=checks.choice("view", self.view, ["table", "history"]),
        )
        name = f"cards (for {self.players} players with {self.slots} slots each)"
        fewest = self.players * self.slots + 1
        self.keep(cards=checks.integer(name, self.cards, fewest, MAX_CARDS))

    @property
    def loose(self) -> int:
        """The cards that are in no row: the stack and the card in hand."""
        return self.cards - self.players * self.slots

    @property
    def max_passes(self) -> int:
        """After this many drawn cards are passed on, the position has come round twice."""
        return 2 * math.lcm(self.loose, self.players)

    @property
    def longest_game(self) -> int:
        # After each trade that does not win, the cards may go round until the repetition draw.
        trades = self.players * (self.slots - 1)
        moves_after_a_trade = self.advanced + 2 * self.max_passes
        return 1 + trades * moves_after_a_trade

    @property
    def actions(self) -> int:
        return self.slots + 2

    @property
    def pass_action(self) -> int:
        return self.slots

    @property
    def piles(self) -> tuple[int, ...]:
        return (self.cards,)

    def read_deal(self, deal: object) -> Array:
        return checks.permutation("deal", deal, self.cards, first=1)

    def write_deal(self, piles: Array) -> object:
        return (piles + 1).tolist()


def check_size(job: str, settings: Settings, most_cards: dict[int, int]) -> None:
    """Refuse a table that is too large for an exact `job`. `most_cards` goes by the slots."""
    if settings.cards > most_cards.get(settings.slots, 0):
        limits = ", ".join(f"{n} cards with {slots} slots" for slots, n in most_cards.items())
        raise ValueError(
            f"cards={settings.cards}, slots={settings.slots} is too large for {job}, "
            f"which takes at most {limits}"
        )
