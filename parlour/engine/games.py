"""The batch of games that every interface is a view of."""

import copy
import functools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded

from parlour import checks
from parlour.engine import bits, keys, loop, recycling
from parlour.engine.compiler import compiled
from parlour.engine.game import Game, Settings
from parlour.engine.layout import offsets
from parlour.engine.loop import CALLER, DEAL, FIXED_DEAL, SITTING, STAY
from parlour.engine.state import CHANCE, NOBODY, Array, State
from parlour.engine.threads import MAX_THREADS, sum_over_slices
from parlour.errors import ForfeitWarning, IllegalActionError, PlayerError
from parlour.players import seated as roster
from parlour.players import seating
from parlour.players.player import Player
from parlour.players.request import MoveRequest

MAX_BYTES = 8 << 30  # Of state and one step's observations.
ON_ILLEGAL = "forfeit", "random", "raise"


@dataclass(slots=True)
class Turn:
    """Where each game of a batch stands. The arrays are yours to keep."""

    seat: Array  # The seat to move.
    observation: Array  # What that seat sees.
    mask: Array  # Its legal actions, as int8.
    _opponent: Array  # Which of a pool's opponents plays, where the caller has one seat.
    rewards: Array  # Games x seats: earned by the last step.
    done: Array  # The game has ended.
    illegal: Array  # The last action was illegal.
    won: Array  # Games x seats: the winners of a game that is done.
    info: dict[str, Array] = field(default_factory=dict)  # Filled by `diagnostics=True`.


class Engine:
    """Games, and who plays them. The caller plays every seat until `sit` says otherwise."""

    def __init__(
        self,
        game: Game,
        settings: Settings,
        size: int,
        *,
        on_illegal: str = "forfeit",
        threads: int = 1,
        one_seat: bool = False,
        deal_when_closed: bool = False,
    ) -> None:
        self.game, self.settings, self.layout = game, settings, game.layout(settings)
        self.on_illegal = on_illegal = checks.choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.threads = checks.integer("threads", threads, 1, MAX_THREADS)
        self.columns = 1 if one_seat else settings.players
        self.actions = checks.integer("the number of actions", settings.actions, 1, 63)
        box, at, piles = game.box(settings), offsets(self.layout), settings.piles
        each = box.itemsize + SITTING.itemsize + 2 * sum(piles) + 4 * self.layout.size
        self.max_size = MAX_BYTES // each
        size = self.check_size(size)

        self.setup = np.zeros(1, loop.setup_type(box.dtype, at.dtype, len(piles)))
        flags = one_seat, on_illegal == "random", deal_when_closed
        self.setup[0] = box[0], at[0], piles, settings.pass_action, *flags
        self.games = np.zeros(size, box.dtype)
        self.deals = np.zeros((size, sum(piles)), np.int16)
        self.sittings = np.zeros(size, SITTING)
        self.everyone = np.arange(size, dtype=np.int64)
        self.lineups = np.zeros((0, 0), loop.LINEUP)
        self.roster: dict[int, roster.Seated] = {}
        self.id_ranges: list[tuple[object, range]] = []
        self.log: list[tuple[Array, Array]] | None = None  # (games, actions), when recording.
        self.lenient = False  # `on_illegal` holds for the roster too, as in a match.
        self.ready = False
        self._one: tuple[Array, Turn] | None = None
        self._vets_legality = on_illegal != "random"
        self._bind()
        self.seed(None)
        self.sit(seating.every_seat(settings))

    def _bind(self) -> None:
        self.loops = loop.loops(self.game, self.games.dtype)
        self._first_fault = compiled(loop.first_fault)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("loops", "_first_fault")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # Numba compares an unpickled record type field by field, at each call.
        record, at = self.game.box(self.settings).dtype, offsets(self.layout).dtype
        self.games, self.sittings = self.games.view(record), self.sittings.view(SITTING)
        self.setup = self.setup.view(loop.setup_type(record, at, len(self.settings.piles)))
        self.lineups = self.lineups.view(loop.LINEUP)
        self._bind()

    def check_size(self, size: object) -> int:
        name = f"the number of games (at most {MAX_BYTES >> 30} GiB with these settings)"
        return checks.integer(name, size, 1, self.max_size)

    def sit(self, plan: seating.Plan, weights: Sequence[float] = (1.0,)) -> None:
        """Set who plays from each game's next deal on."""
        playing = set(np.unique(self.sittings["player"]).tolist()) if self.roster else set()
        self.roster = {n: player for n, player in self.roster.items() if n in playing}
        recording = self.log is not None
        self.lineups = seating.lineups(plan, weights, self.settings, self.roster, recording)
        policies = {id(roster.policy_of(player)) for player in self.roster.values()}
        self.id_ranges = [claim for claim in self.id_ranges if id(claim[0]) in policies]

    def seed(self, seed: int | None, indices: Array | None = None, which: Any = ...) -> None:
        """Restart the games' luck. Two games with the same seed and index get the same deals."""
        indices = self.everyone[which] if indices is None else indices
        self.sittings["key"][which] = keys.fold_in(keys.from_seed(seed), indices)
        self.sittings["episode"][which] = 0

    def reset(self, which: Array | None = None, deals: Sequence[Array | None] = ()) -> Turn:
        """Deal afresh, in every game or in `which`. `deals` fixes the piles of each, or of all."""
        if which is not None and len(which) < len(self.games):
            self.check_ready()
        which = self.everyone if which is None else which
        orders = np.full(len(self.games), STAY, np.int64)
        orders[which] = DEAL
        for games, deal in zip([which] if len(deals) == 1 else which, deals, strict=False):
            if deal is not None:
                self.deals[games], orders[games] = deal, FIXED_DEAL
        return self.run(self.everyone, orders, self.blank_turn())

    def step(self, actions: Any) -> Turn:
        actions = checks.integers("actions", actions, self.everyone.shape)
        self.vet(actions)
        return self.run(self.everyone, actions, self.blank_turn())

    def reset_one(self, deal: Array | None) -> Turn:
        """`reset`, for a single game. `step_one` reuses the turn, so copy what is to be kept."""
        turn = self.reset(deals=[deal])
        self._one = np.zeros(1, np.int64), turn
        return turn

    def step_one(self, action: Any) -> Turn:
        if self._one is None or self._one[1].done.item():
            raise ResetNeeded("no game is being played: call reset() first")
        actions, turn = self._one
        if type(action) is not int:
            action = checks.one_action(action)
        if not 0 <= action < self.actions:
            raise ValueError(self._fault(0, action))
        actions[0] = action
        if not (self.ready and turn.mask.item(action)):
            self.vet(actions)
        return self.run(self.everyone, actions, turn)

    def deal_again(self, which: Array, turn: Turn) -> None:
        """Deal these games afresh, and overwrite their seat, observation and mask in `turn`."""
        self.run(which, np.full(len(which), DEAL, np.int64), turn)

    def current(self) -> Turn:
        self.check_ready()
        return self.run(self.everyone, np.full(len(self.games), STAY, np.int64), self.blank_turn())

    def check_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded("call reset() first: at the start, and after an opponent's error")

    def vet(self, actions: Array) -> None:
        """Raise or warn about the caller's actions, before any game changes."""
        self.check_ready()
        i = self._first_fault(self.sittings, actions, self.actions, self._vets_legality)
        if i < 0:
            return
        fault = self._fault(i, actions[i])
        if not 0 <= actions[i] < self.actions:
            raise ValueError(fault)
        if self.on_illegal == "raise":
            raise IllegalActionError(fault)
        self._warn(fault)

    def _warn(self, fault: str) -> None:
        if self._vets_legality:
            advice = (
                "The game is forfeit. Choose among the actions in the mask (with SB3: MaskablePPO "
                "and MaskableEvalCallback), or pass on_illegal='random' for a learner that cannot."
            )
            warnings.warn(f"{fault}. {advice}", ForfeitWarning, stacklevel=3)
            self._vets_legality = False

    def _fault(self, i: int, action: int) -> str:
        where = f" in game {i}" if len(self.games) > 1 else ""
        if not 0 <= action < self.actions:
            return f"action {action}{where} is outside the action space, 0 to {self.actions - 1}"
        legal = bits.listed(self.sittings["legal"][i])
        return f"action {action}{where} is illegal; the legal actions are {legal}"

    def blank_turn(self) -> Turn:
        size = len(self.games)
        return Turn(
            np.empty(size, np.int64),
            recycling.empty(size, self.layout.size),
            np.empty((size, self.actions), np.int8),
            np.empty(size, np.int64),
            np.zeros((size, self.columns)),
            np.zeros(size, np.bool_),
            np.zeros(size, np.bool_),
            np.zeros((size, self.columns), np.bool_),
        )

    def run(self, which: Array, actions: Array, turn: Turn) -> Turn:
        """Play checked actions, then the roster's waves, until every game waits for the caller."""
        self.ready = False
        waiting = self._advance(which, actions, turn)
        while waiting:
            players = self.sittings["waiting"][which]
            which, players = which[players != CALLER], players[players != CALLER]
            actions = np.empty(len(which), np.int64)
            for number in np.flatnonzero(np.bincount(players)).tolist():
                mine = players == number
                actions[mine] = self.call(MoveRequest(self, self.roster[number], which[mine]))
            waiting = self._advance(which, actions, turn)
        self.ready = True
        return turn

    def _advance(self, which: Array, actions: Array, turn: Turn) -> int:
        if self.log is not None:
            movers = which[(actions >= 0) & ~self.games["over"][which]]
        if self.threads == 1:
            waiting = self._advance_all(which, actions, turn)
        else:
            waiting = sum_over_slices(
                lambda part: self._advance_all(which[part], actions[part], turn),
                len(which),
                self.threads,
            )
        if self.log is not None:
            self.log.append((movers, self.sittings["played"][movers]))
        return waiting

    def _advance_all(self, which: Array, actions: Array, turn: Turn) -> int:
        return self.loops.advance(
            self.games, self.sittings, self.deals, self.setup, self.lineups, which, actions,
            turn.seat, turn.observation, turn.mask, turn._opponent,
            turn.rewards, turn.done, turn.illegal, turn.won,
        )  # fmt: skip

    def call(self, request: MoveRequest) -> Array:
        """The checked actions of the player that the wave waits for."""
        name = f"player {request.player.name}"
        try:
            answer = request.player.choose(request)
        except Exception as error:
            raise PlayerError(f"{name} raised {type(error).__name__}: {error}") from error
        try:
            actions = checks.integers("actions", answer, request.which.shape)
        except ValueError as error:
            raise PlayerError(f"{name}: {error}") from None
        k = self._first_fault(self.sittings.take(request.which), actions, self.actions, True)
        if k >= 0:
            fault = f"{name}: {self._fault(request.which[k], actions[k])}"
            if not self.lenient or not 0 <= actions[k] < self.actions:
                raise PlayerError(fault)
            self._warn(fault)
        return actions

    def look(self, which: Array, seats: Array, settings: Settings) -> Array:
        """What these seats of these games see, if they perceive as `settings` say."""
        size, at = _size_and_offsets(self.game, settings)
        observations = np.empty((len(which), size), np.float32)
        self.loops.look(self.games, at, which, seats, observations)
        return observations

    def record(self, index: int) -> State:
        """A copy of one game, with its fields as attributes."""
        return self.games[[index]].view(np.recarray)[0]

    def viewer(self, index: int) -> int:
        """The seat whose view of this game the caller gets."""
        seat = self.games["seat"][index]
        return int(self.sittings["agent"][index] if self.columns == 1 or seat == CHANCE else seat)

    def masks(self, which: Any = ...) -> Array:
        legal = self.sittings["legal"][which]
        legal = np.where(legal, legal, bits.only(self.settings.pass_action)).astype("<i8")
        octets = legal.view(np.uint8).reshape(-1, 8)
        return np.unpackbits(octets, 1, self.actions, "little").view(np.int8)

    def bot_actions(self, bot: str | Player) -> Array:
        self.check_ready()
        player = Player(bot)
        if not isinstance(player._player, str) or player._perception:
            raise TypeError(
                f"bot_actions takes a bot's name, which sees what the seat sees, not {player.name}"
            )
        which = np.flatnonzero(self.sittings["legal"])
        request = MoveRequest(self, roster.seat_player(player, self.game, self.settings), which)
        for seat in np.flatnonzero(np.bincount(request.seats)).tolist():
            roster.check_bot(player._player, self.game, self.settings, seat)
        actions = np.full(len(self.games), self.settings.pass_action, np.int64)
        if len(which):
            actions[which] = request.player.choose(request)
        return actions

    def select(self, which: Array) -> Self:
        """Independent copies of these games, for a caller that plays every seat."""
        twin = copy.copy(self)
        twin.games, twin.sittings = self.games.take(which), self.sittings.take(which)
        twin.deals, twin.everyone = self.deals[which], np.arange(len(which), dtype=np.int64)
        return twin

    def reseed(self, seed: int | None) -> None:
        """Give each game new luck for the rest of this deal, and for the deals after it."""
        self.seed(seed)
        self.sittings["luck"] = keys.fold_in(self.sittings["key"], np.zeros_like(self.everyone))
        self.sittings["episode"] = 1

    def seat_agent(self, seat: int | Array | None) -> None:
        self.sittings["wanted_seat"] = NOBODY if seat is None else seat


@functools.lru_cache(maxsize=64)
def _size_and_offsets(game: Game, settings: Settings) -> tuple[int, Array]:
    layout = game.layout(settings)
    return layout.size, offsets(layout)
