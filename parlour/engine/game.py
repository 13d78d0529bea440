"""The contract: what a game provides to the engine, and what its bots are given."""

import functools
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from parlour.engine.dialogue import Dialogue
from parlour.engine.fingerprint import kernels_reached, words_in
from parlour.engine.layout import Layout
from parlour.engine.scoring import MEAN_RETURN, WIN_RATE, Scoring
from parlour.engine.state import Array, State, finish
from parlour.engine.training import Training
from parlour.support import checks

MAX_ACTIONS = 63  # A set of legal actions is the bits of one integer.
STAMP = "parlour_training"  # The attribute of an observation space that has `Game.stamp`.


class BotName(str):
    """A name that is known to be a bot's, and so cannot be taken for a folder's."""


RANDOM_BOT = BotName("random")


@dataclass(frozen=True)
class Settings(ABC):
    """A game's settings. Subclasses add fields, and check them all in `__post_init__`."""

    players: int = 2  # The number of seats.

    @property
    @abstractmethod
    def actions(self) -> int:
        """The size of the action space: at most 63. Chance may have up to 63 moves regardless."""

    @property
    def pass_action(self) -> int:
        """The one action in the mask of a seat that cannot move."""
        return 0

    @property
    def piles(self) -> tuple[int, ...]:
        """The sizes of the piles to shuffle. A deal is a permutation of each, end to end."""
        return ()

    @property
    def longest_game(self) -> int | None:
        """A number of moves that the seats never exceed between them, or None if none is known."""
        return None

    @property
    def without_stakes(self) -> bool:
        """True where rules that can pay through `state.rewards` pay only the winner's reward."""
        return False

    def read_deal(self, deal: object) -> Array:
        """Check a user's fixed `deal`, and return it as the piles. By default it is one list."""
        if not checks.is_sequence(deal) or len(deal) != sum(self.piles):
            raise ValueError(f"deal must be {sum(self.piles)} numbers, not {checks.shown(deal)}")
        piles = np.empty(0, np.int16)
        for size in self.piles:
            pile = deal[len(piles) : len(piles) + size]
            piles = np.append(piles, checks.permutation("each pile of the deal", pile, size))
        return piles

    def write_deal(self, piles: Array) -> object:
        """The inverse of `read_deal`: a deal as users write it, from its `piles`."""
        return piles.tolist()

    def memory(self, seat: int) -> int:
        """Return what the rules should know of how much the player in `seat` remembers.

        The rules read it as `state.memory[seat]`. In Tropico, it is the size of the notebook.
        """
        return 0

    def keep(self, **checked: object) -> None:
        """Store the `checked` values of these fields, though the dataclass is frozen."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def as_keywords(settings: Settings) -> dict[str, Any]:
    """The settings as plain data, from which their class can make them again."""
    values = {each.name: getattr(settings, each.name) for each in fields(settings)}
    return {name: dict(v) if isinstance(v, dict) else v for name, v in values.items()}


class MoveRequest(Protocol):
    """The games in which one player is to move. Each array has a row for each of them."""

    settings: Any  # The game's, with what this player perceives.
    budget: int | None  # How hard to look, for a bot that takes a budget.
    observations: Array  # What the seat to move sees.
    masks: Array  # Its legal actions, as int8.
    seats: Array  # The seat to move.
    keys: Array  # A key for the random numbers of this move.
    states: Array  # Copies of the states, for compiled bots, which must not read what is hidden.


@dataclass(frozen=True)
class Bot:
    """A player with a name. It has a `kernel`, a `play` or a `file`."""

    kernel: Callable[[State, int], int] | None = None
    """`(state, key) -> action`, for a bot that is cheap enough to move inside the compiled loop."""
    play: Callable[[Any], Array] | None = None
    """`(request) -> actions`, which Python calls with a `MoveRequest` of the games that wait."""
    check: Callable[[Any, int], None] | None = None
    """`(settings, seat)` raises a ValueError where the bot cannot play."""
    budget: int | None = None  # The default, for a bot that takes a budget.
    max_budget: int | None = None  # The largest that it takes.
    file: Callable[[Any], Path] | None = None
    """`(settings)` gives the file of the agent that plays for it, and that `--initial` takes."""
    thread_safe: bool = False
    """Whether several threads may call `play` at once, each with some of the games."""


@dataclass(frozen=True, eq=False)
class Game:
    """A game's definition. The fields with a default are optional."""

    name: str
    """What records and the command line call it."""
    address: str
    """The "module:name" of this object, by which other processes find it."""
    settings: type[Settings]  # The class of its settings.
    box: Callable[[Any], Array]
    """`(settings)` gives an array of one state, as it is before any deal."""
    rules: ModuleType
    """The kernels `start(state, box, deal)`, `legal(state) -> bits` and `step(state, action)`."""
    layout: Callable[[Any], Layout]
    """`(settings)` gives the named fields of an observation."""
    observe: Callable[[State, int, Array, State], None]
    """The kernel `(state, seat, out, at)` writes into zeros. Field `x` starts at `at.x`."""
    hidden_state: Callable[[Any, Array], Array]
    """`(settings, states)` gives all that is true of each, as float32 rows within [0, 1]."""
    text: Callable[[Any, State, int | None], str]
    """`(settings, state, viewer)` shows what a seat sees, or everything if `viewer` is None."""
    picture: Callable[[Any, State, int | None], Array] | None = None
    """As `text`, but an RGB array."""
    bots: Mapping[str, Bot] = field(default_factory=dict)
    """Its bots besides `random`, which every game has."""
    perception: tuple[str, ...] = ()
    """The settings of which a player may have its own value."""
    bot_perception: Callable[[Any], dict[str, Any]] | None = None
    """`(settings)` gives the values that bots have for those, unless told otherwise."""
    remembering: Callable[[State], bool] | None = None
    """The kernel `(state)` says whether the next move changes only what its seat remembers."""
    transferable: tuple[str, ...] = ()
    """The settings under which a model may play, whatever values it learned with."""
    scoring: Callable[[Any], Scoring] | None = None
    """`(settings)` gives its measure and its possible returns. Without it, solitaire and games
    that pay stakes through `state.rewards` go by return, and all others by wins."""
    redeal: Callable[[State, int], None] | None = None
    """The kernel `(state, key)` shuffles what the seat to move has not seen, for search."""
    best_response: Callable[[Any, Callable[[Array], Array]], float] | None = None
    """`(settings, strategy)` is its own exact method for `parlour.exploitability`.

    `strategy(states)` gives a player's probabilities, as games x actions. The result is the mean
    return of a best response, over both seats.
    """
    diagnose: Callable[[Any, Array, Array], dict[str, Array]] | None = None
    """`(settings, states, seats)` gives what `diagnostics=True` adds to `info`."""
    dialogue: Dialogue = field(default_factory=Dialogue)
    """How it talks to a person in the terminal."""
    training: Training = field(default_factory=Training)
    """Its own networks, hyperparameters and algorithms, for `parlour train`."""
    review: str | None = None
    """The "module:name" of `(player, id=, seed=, **options)`, which `parlour review` calls.

    It returns a dataclass that has `__str__`, and `draw()` for a Matplotlib figure.
    """
    load_player: str | None = None
    """The "module:name" of `(path)`, which gives a player, or None if the file is not its own."""

    def draw(self, settings: Settings, state: State, viewer: int | None) -> Array:
        """Call `picture` with these `settings`, `state` and `viewer`, or raise if there is none."""
        if self.picture is None:
            raise ValueError(f"{self.name} has no picture: it can be shown as text only")
        return self.picture(settings, state, viewer)

    def stamp(self, settings: Settings) -> dict[str, Any]:
        """Return what an SB3 model keeps of the `settings` that it learned on."""
        return {"game": self.name, "settings": as_keywords(settings)}

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (self.address,)


def scoring_of(game: Game, settings: Settings) -> Scoring:
    """Return the scoring that the game declares, or else the one that its rules imply."""
    if game.scoring:
        scoring = game.scoring(settings)
        if scoring.by_wins and settings.players == 1:
            raise ValueError(f"{game.name} cannot go by wins in solitaire, which has no winner")
        return scoring
    if settings.players == 1 or _pays_stakes(game):
        return Scoring(MEAN_RETURN)
    return Scoring(WIN_RATE, -1.0, 1.0)


def pays_only_the_outcome(game: Game, settings: Settings) -> bool:
    """Whether all rewards come from `finish`, so that they come at the end and sum to zero."""
    return settings.without_stakes or not _pays_stakes(game)


@functools.cache
def _pays_stakes(game: Game) -> bool:
    """Read the rules for any use of `rewards`, since a sample of games could miss a rare stake."""
    kernels = [*kernels_reached(game.rules.start), *kernels_reached(game.rules.step)]
    own = [kernel for kernel in kernels if kernel.__module__ != finish.__module__]
    return any("rewards" in words_in(kernel.__code__) for kernel in own)
