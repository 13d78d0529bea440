"""The cards of Mémo Tropico, and the events that they cause."""

from collections.abc import Mapping
from typing import Any, NoReturn

from parlour.kit import checks

ANIMAL, SWAP_PLACES, LIFT, SWAP_COVERS = range(4)
KINDS = "animal", "swap_places", "lift", "swap_covers"
COLOURS_USED = 0, 2, 1, 2
STUDY, GUESSED = 0, 4  # Two events. Those between have the number of the kind of card behind them.
EVENTS = "study", *KINDS[1:], "guess"
RULEBOOK = {"animal": 3, "swap_places": 1, "lift": 1, "swap_covers": 1}
MAX_CARDS = 4096

Card = tuple[str, int, int, int]


def checked(deck: Any, covers: int, colours: int) -> Any:
    """The deck in a hashable form that can be passed again: copies by kind, or cards."""
    if isinstance(deck, Mapping):
        checks.known_names("kind of card in deck:", deck, KINDS)
        copies = Copies({k: checks.integer(f"deck[{k!r}]", deck.get(k, 0), 0) for k in KINDS})
        checks.integer("the number of cards in deck", covers * sum(copies.values()), 1, MAX_CARDS)
        return copies
    if not checks.is_sequence(deck):
        raise TypeError(
            f"deck must be a dict of copies by kind, or a list of cards, not {checks.shown(deck)}"
        )
    checks.integer("the number of cards in deck", len(deck), 1, MAX_CARDS)
    return tuple(_checked_card(f"deck[{i}]", card, covers, colours) for i, card in enumerate(deck))


class Copies(dict[str, int]):
    """Copies per animal of each kind. Settings are shared through caches, so it is frozen."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Copies, (dict(self),)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("the deck of a game's settings cannot change: edit a copy, dict(deck)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse


def cards(deck: Any, covers: int, colours: int) -> tuple[Card, ...]:
    if not isinstance(deck, Copies):
        return tuple(deck)
    return tuple(
        (kind, animal, animal % colours, (animal + 1) % colours)
        for kind in KINDS
        for animal in range(covers)
        for _ in range(deck[kind])
    )


def _checked_card(name: str, card: Any, covers: int, colours: int) -> Card:
    if not checks.is_sequence(card) or len(card) != 4:
        raise TypeError(
            f"{name} must be (kind, animal, first_colour, second_colour), not {checks.shown(card)}"
        )
    kind = checks.choice(f"the kind of {name}", card[0], KINDS)
    animal = checks.integer(f"the animal of {name}", card[1], 0, covers - 1)
    used = COLOURS_USED[KINDS.index(kind)]
    first = checks.integer(f"the first colour of {name}", card[2], 0, colours - 1) if used else 0
    if used < 2:
        return kind, animal, first, 0
    second = checks.integer(f"the second colour of {name}", card[3], 0, colours - 1)
    if first == second and len(range(first, covers, colours)) < 2:
        raise ValueError(f"{name} swaps two covers of colour {first}, but only one cover has it")
    return kind, animal, first, second
