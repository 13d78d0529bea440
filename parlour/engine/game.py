"""What a game provides to the engine."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any

from parlour.engine.dialogue import Dialogue
from parlour.engine.layout import Layout
from parlour.engine.state import Array, State

if TYPE_CHECKING:
    from parlour.players.request import MoveRequest


@dataclass(frozen=True)
class Settings(ABC):
    """A game's settings. Subclasses add fields, and check them all in `__post_init__`."""

    players: int = 2

    @property
    @abstractmethod
    def actions(self) -> int:
        """The size of the action space: at most 63."""

    @property
    @abstractmethod
    def pass_action(self) -> int:
        """The one action in the mask of a seat that cannot move."""

    @property
    @abstractmethod
    def piles(self) -> tuple[int, ...]:
        """The sizes of the piles to shuffle. A deal is a permutation of each, end to end."""

    @abstractmethod
    def read_deal(self, deal: object) -> Array:
        """Check a user's fixed deal, and return it as the piles."""

    @abstractmethod
    def write_deal(self, piles: Array) -> object:
        """The inverse of `read_deal`."""

    def memory(self, seat: int) -> int:
        """A number for the rules, where they depend on what the player in this seat perceives."""
        return 0

    def keep(self, **checked: object) -> None:
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    _keep = keep  # Its name in the template of release 0.1.


@dataclass(frozen=True)
class Bot:
    """A cheap bot has `kernel(state, key) -> action`; any other, `play(request) -> actions`."""

    kernel: Callable[[State, int], int] | None = None
    play: Callable[["MoveRequest"], Array] | None = None
    check: Callable[[Any, int], None] | None = None  # Raises if it cannot play (settings, seat).
    budget: int | None = None  # The default, for a bot that takes one.
    max_budget: int | None = None


@dataclass(frozen=True, eq=False)
class Game:
    name: str
    address: str  # "module:name" of this object, by which other processes find it.
    settings: type[Settings]
    box: Callable[[Any], Array]  # settings -> one record, as it is before any deal.
    rules: ModuleType  # Kernels: start(game, box, deal), legal(game) -> set, step(game, action).
    layout: Callable[[Any], Layout]
    observe: Callable[[State, int, Array, State], None]  # Kernel: (game, seat, zeros, offsets).
    hidden_state: Callable[[Any, Array], Array]  # (settings, games) -> float32 rows within [0, 1].
    text: Callable[[Any, State, int | None], str]  # (settings, game, seat or None for all).
    picture: Callable[[Any, State, int | None], Array]  # The same, as RGB.
    bots: Mapping[str, Bot] = field(default_factory=dict)  # Besides `random`.
    perception: tuple[str, ...] = ()  # The settings that a player may have of its own...
    bot_perception: Callable[[Any], dict[str, Any]] | None = None  # ...and their values for bots.
    redeal: Callable[[State, int], None] | None = None  # Kernel: (game, luck).
    diagnose: Callable[[Any, Array, Array], dict[str, Array]] | None = None  # (..., games, seats).
    dialogue: Dialogue = field(default_factory=Dialogue)
    review: str | None = None  # "module:name" of what `parlour review` calls.
    load_player: str | None = None  # "module:name" of (path) -> a player, or None if not its file.

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.address,)
