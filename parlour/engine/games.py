"""The state of a batch of games, which every interface is a view of. It knows no player."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numba
import numpy as np

from parlour.engine import bits, keys, loop
from parlour.engine.game import MAX_ACTIONS, Game, Settings
from parlour.engine.layout import offsets
from parlour.engine.loop import EPISODE, SEATING_TYPE
from parlour.engine.state import CHANCE, NOBODY, Array, State
from parlour.engine.threads import MAX_THREADS, over_slices
from parlour.support import checks

MAX_BYTES = 8 << 30  # Of state and one step's observations.
ON_ILLEGAL = "forfeit", "random", "raise"


@dataclass(slots=True)
class Turn:
    """Where each game of a batch stands. The arrays are yours to keep."""

    seat: Array  # The seat to move.
    observation: Array  # What that seat sees.
    mask: Array  # Its legal actions, as int8.
    rewards: Array  # Games x seats: earned by the last step.
    done: Array  # The game has ended.
    illegal: Array  # The last action was illegal.
    won: Array  # Games x seats: the winners of a game that is done.
    info: dict[str, Array] = field(default_factory=dict)  # Filled by `diagnostics=True`.


class Games:
    """Others read `states`, `episodes` and `deals`, and change them through the methods alone.

    With `one_seat`, a turn reports on the agent's seat, and not on the seat to move. With
    `deal_when_closed`, the step after a game's end deals it again.
    """

    def __init__(
        self,
        game: Game,
        settings: Settings,
        size: int,
        *,
        on_illegal: str = "raise",
        threads: int = 1,
        one_seat: bool = False,
        deal_when_closed: bool = False,
    ) -> None:
        self.game = game
        self.settings = settings
        self.layout = game.layout(settings)
        self.on_illegal = checks.choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.actions = checks.integer("the number of actions", settings.actions, 1, MAX_ACTIONS)
        self.threads = checks.integer("threads", threads, 1, MAX_THREADS)
        self._one_seat = one_seat
        box, at = game.box(settings), offsets(self.layout)
        piles = settings.piles or (0,)  # Numba has no empty field.
        each = box.itemsize + EPISODE.itemsize + 2 * sum(piles) + 4 * self.layout.size
        self._max_size = MAX_BYTES // each
        size = self.check_size(size)

        self._setup = np.zeros(1, loop.setup_type(box.dtype, at.dtype, len(piles)))
        flags = one_seat, self.on_illegal == "random", deal_when_closed
        self._setup[0] = box[0], at[0], piles, settings.pass_action, *flags
        self._seatings = np.zeros((0, 0), SEATING_TYPE)
        self._pooled = False
        self._loops = loop.loops(game, box.dtype)
        self.states = np.zeros(size, box.dtype)
        self.episodes = np.zeros(size, EPISODE)
        self.deals = np.zeros((size, sum(piles)), np.int16)
        self.everyone = np.arange(size, dtype=np.int64)
        self.seeded = False  # Until the first deal, so that copies of a new batch differ.

    def __len__(self) -> int:
        return len(self.states)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loops": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # Numba compares an unpickled structured type field by field, at each call.
        state, at = self.game.box(self.settings).dtype, offsets(self.layout).dtype
        self.states = self.states.view(state)
        self.episodes = self.episodes.view(EPISODE)
        self._setup = self._setup.view(loop.setup_type(state, at, self._setup["piles"].size))
        self._seatings = self._seatings.view(SEATING_TYPE)
        self._loops = loop.loops(self.game, state)

    def check_size(self, size: object) -> int:
        name = f"the number of games (at most {MAX_BYTES >> 30} GiB with these settings)"
        return checks.integer(name, size, 1, self._max_size)

    def seed(self, seed: int | None, indices: Array | None = None, which: Any = ...) -> None:
        """Restart the random numbers. Two games with the same seed and index get the same deals."""
        indices = self.everyone[which] if indices is None else indices
        self.episodes["root"][which] = keys.fold_in(keys.from_seed(seed), indices)
        self.episodes["number"][which] = 0
        self.seeded = True

    def reseed(self, seed: int | None, indices: Array | None = None) -> None:
        """Give each game new random numbers for the rest of this deal, and for later deals."""
        self.seed(seed, indices)
        self.episodes["key"] = keys.fold_in(self.episodes["root"], np.zeros_like(self.everyone))
        self.episodes["number"] = 1

    def seat(self, seatings: Array) -> None:
        """Set the seatings from which each game's next deal draws."""
        self._seatings = seatings
        self._pooled |= len(seatings) > 1

    def seat_agent(self, seat: int | Array | None) -> None:
        """Set the agent's seat from the next deal on. With None, each deal draws it."""
        self.episodes["wanted_seat"] = NOBODY if seat is None else seat

    def fix_deal(self, which: Any, deal: Array) -> None:
        """Lay out the piles that the order FIXED_DEAL uses."""
        self.deals[which] = deal

    def load(self, positions: Array) -> None:
        """Put these states in place of the first games', with no reward outstanding."""
        if positions.dtype != self.states.dtype or len(positions) > len(self):
            raise ValueError(f"these positions do not fit {len(self)} games with these settings")
        self._loops.load(self.states, self.episodes, positions)

    def redeal(self, seed: int | None, indices: Array | None = None) -> None:
        """Shuffle what the seat to move has not seen, differently in each game."""
        if self.game.redeal is None:
            raise ValueError(f"{self.game.name} has no redeal")
        self.reseed(seed, indices)
        self._loops.redeal(self.states, self.episodes)

    def truncate(self, steps: int) -> Array:
        """Close the games in which the agent has made so many moves, and say which they are."""
        truncated: Array = self.episodes["moves"][self.everyone, self.episodes["agent"]] >= steps
        self.episodes["closed"] |= truncated
        return truncated

    def select(self, which: Array) -> Self:
        """Independent copies of these games."""
        twin = copy.copy(self)
        twin.states = self.states.take(which)
        twin.episodes = self.episodes.take(which)
        twin.deals = self.deals[which]
        twin.everyone = np.arange(len(which), dtype=np.int64)
        return twin

    def blank_turn(self) -> Turn:
        size = len(self)
        columns = 1 if self._one_seat else self.settings.players
        return Turn(
            np.empty(size, np.int64),
            np.empty((size, self.layout.size), np.float32),
            np.empty((size, self.actions), np.int8),
            np.zeros((size, columns)),
            np.zeros(size, np.bool_),
            np.zeros(size, np.bool_),
            np.zeros((size, columns), np.bool_),
        )

    def advance(self, which: Array, actions: Array, turn: Turn) -> int:
        """Play checked actions or orders, and count the games that do not wait for the caller."""
        if self.threads == 1:
            return int(self._loops.advance(*self._arguments(which, actions, turn)))

        def advance_part(part: slice) -> int:
            return int(self._loops.advance(*self._arguments(which[part], actions[part], turn)))

        return sum(over_slices(advance_part, len(which), self.threads))

    def bind(self, actions: Array, turn: Turn) -> Callable[[], int]:
        """`advance` for every game, on these very arrays. It holds until the next `seat`.

        Numba's check of the arguments' types takes far longer than one game's move.
        """
        arguments = self._arguments(self.everyone, actions, turn)
        unchecked = self._loops.advance.compile(tuple(map(numba.typeof, arguments)))
        return functools.partial(unchecked, *arguments)

    def _arguments(self, which: Array, actions: Array, turn: Turn) -> tuple[Array, ...]:
        return (
            self.states, self.episodes, self.deals, self._setup, self._seatings, which, actions,
            turn.seat, turn.observation, turn.mask, turn.rewards, turn.done, turn.illegal, turn.won,
        )  # fmt: skip

    def ask_bot(self, which: Array, code: int) -> Array:
        """What a compiled bot would play in these games."""
        actions = np.empty(len(which), np.int64)
        self._loops.ask(self.states, self.episodes, which, code, actions)
        return actions

    def look(self, which: Array, seats: Array, settings: Settings) -> Array:
        """What these seats of these games see, if they perceive as `settings` say."""
        size, at = _size_and_offsets(self.game, settings)
        observations = np.empty((len(which), size), np.float32)
        self._loops.look(self.states, at, which, seats, observations)
        return observations

    def masks(self, which: Any = ...) -> Array:
        legal = self.episodes["legal"][which]
        legal = np.where(legal, legal, bits.only(self.settings.pass_action)).astype("<i8")
        octets = legal.view(np.uint8).reshape(-1, 8)
        return np.unpackbits(octets, 1, self.actions, "little").view(np.int8)

    def opponents(self) -> Array:
        """Which of a pool's opponents each game drew."""
        if not self._pooled:  # It spares each step a pass over every game.
            return np.zeros(len(self), np.int64)
        return self.episodes["opponent"].astype(np.int64)

    def state(self, index: int) -> State:
        """A copy of one game's state, with its fields as attributes."""
        return self.states[[index]].view(np.recarray)[0]

    def viewer(self, index: int) -> int:
        """The seat whose view of this game the caller gets."""
        seat = self.states["seat"][index]
        return int(self.episodes["agent"][index] if self._one_seat or seat == CHANCE else seat)


@functools.lru_cache(maxsize=64)
def _size_and_offsets(game: Game, settings: Settings) -> tuple[int, Array]:
    layout = game.layout(settings)
    return layout.size, offsets(layout)
