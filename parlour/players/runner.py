"""Who plays a batch of games, and the loop that asks them for their moves."""

import contextlib
import copy
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from parlour.engine import Array, Games, Turn, bits, compiled
from parlour.engine.loop import CALLER, DEAL, FIXED_DEAL, STAY, first_fault
from parlour.engine.threads import over_slices
from parlour.players import seating
from parlour.players.batch import Batch
from parlour.players.ids import IdRanges
from parlour.players.player import PlayerLike
from parlour.players.request import Request
from parlour.players.seated import Seated, seat_guest
from parlour.players.seating import Plan
from parlour.support import ForfeitWarning, IllegalActionError, PlayerError, checks
from parlour.support.generators import fork_rng

# Entered before the games at these indices each make one move, and left after it. The actions
# are then in `games.episodes["played"]`.
Deals = Array | list[Array | None] | None  # Fixed piles for all the games, or for each.
Watcher = Callable[[Games, Array], AbstractContextManager[object]]


class Runner:
    """The caller plays every seat, unless `plan` says otherwise. `watch` sees every move."""

    def __init__(self, games: Games, plan: Plan | None = None, watch: Watcher | None = None):
        self.games = games
        self.players: dict[int, Seated] = {}  # Those that Python calls, by their numbers.
        self._watch = watch
        self._ids = IdRanges()
        self._ready = False
        self._asking = False
        self._reports_illegal = games.on_illegal != "random"  # Until the one warning is given.
        seats = games.settings.players
        self.illegal = np.zeros((len(games), seats), np.int32)  # The players' moves, by seat.
        self.seat(plan or Plan([[[None] * seats] * seats]))

    def seat(self, plan: Plan) -> None:
        """Set who plays from each game's next deal on."""
        playing = set(np.unique(self.games.episodes["player"]).tolist()) if self.players else set()
        self.players = {n: player for n, player in self.players.items() if n in playing}
        watched = self._watch is not None
        self.games.seat(seating.seatings(plan, self.games.settings, self.players, watched))
        self._ids.keep_only(*(player.stateful for player in self.players.values()))
        self._has_caller = None in plan.seats[0][0]

    def seated_in(self, index: int) -> list[Seated | None]:
        """Who has each seat of this watched game. None is the caller."""
        numbers = self.games.episodes["player"][index, : self.games.settings.players]
        return [self.players.get(number) for number in numbers.tolist()]

    def reset(
        self, seed: int | None = None, which: Array | None = None, deals: Deals = None
    ) -> Turn:
        """Deal afresh, in all games or in `which`."""
        games = self.games
        which = games.everyone if which is None else which
        self._prepare_deal(seed, partial=len(which) < len(games))
        orders = np.full(len(games), STAY, np.int64)
        orders[which] = DEAL
        for some, deal in enumerate(deals) if isinstance(deals, list) else [(which, deals)]:
            if deal is not None:
                games.fix_deal(some, deal)
                orders[some] = FIXED_DEAL
        return self._run(games.everyone, orders, games.blank_turn())

    def step(self, actions: ArrayLike) -> Turn:
        actions = checks.integers("actions", actions, self.games.everyone.shape)
        self._vet(actions)
        return self._run(self.games.everyone, actions, self.games.blank_turn())

    def deal_again(self, which: Array, turn: Turn) -> None:
        """Deal these games afresh, and overwrite their seat, observation and mask in `turn`."""
        self._run(which, np.full(len(which), DEAL, np.int64), turn)

    def current(self) -> Turn:
        self.check_ready()
        orders = np.full(len(self.games), STAY, np.int64)
        return self._run(self.games.everyone, orders, self.games.blank_turn())

    def select(self, which: Array) -> Self:
        """Independent copies of these games, for a caller that plays every seat."""
        twin = copy.copy(self)
        twin.games = self.games.select(which)
        return twin

    def repeatably(self, seed: int) -> AbstractContextManager[None]:
        """Seed the global generators for a block, if a player might draw from them."""
        might_draw = any(each.choose and not each.thread_safe for each in self.players.values())
        return fork_rng(seed) if might_draw else contextlib.nullcontext()

    def close(self) -> None:
        self._ids.keep_only()  # The next environment may give a policy the same ids.

    def check_ready(self) -> None:
        if self._asking:
            raise RuntimeError(
                "an opponent cannot call the environment, which is in the middle of a step: "
                "choose from the observations and masks, or name a bot as the opponent"
            )
        if not self._ready:
            raise ResetNeeded("call reset() first: at the start, and after an opponent's error")

    def bot_actions(self, given: PlayerLike) -> Array:
        """Return what a player with no memory would play for the seat to move in each game."""
        self.check_ready()
        games = self.games
        which = np.flatnonzero(games.episodes["legal"])
        seats = np.flatnonzero(np.bincount(games.states["seat"][which])).tolist()
        seated = seat_guest(given, games.game, games.settings, seats)
        actions = np.full(len(games), games.settings.pass_action, np.int64)
        if len(which):
            actions[which] = self.ask(seated, which)
        return actions

    def answers(self, player: Seated, which: Array) -> Array:
        """Return a player's actions in these games, which are integers but may be illegal."""
        threads = self.games.threads
        if threads == 1 or not player.thread_safe:
            return self._answers_on_this_thread(player, which)

        def answers_in(part: slice) -> Array:
            return self._answers_on_this_thread(player, which[part])

        return np.concatenate(over_slices(answers_in, len(which), threads))

    def _answers_on_this_thread(self, player: Seated, which: Array) -> Array:
        games = self.games
        if player.choose is None:
            assert player.code is not None
            return games.ask_bot(which, player.code)
        request = Request(games, which, player.settings, _batch_of, player.budget)
        if player.stateful is not None:
            seats = len(games) * games.settings.players
            request.first_id = self._ids.first(player.stateful, seats)
        self._asking = True
        try:
            answer = player.choose(request)
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            raise PlayerError(f"player {player.name} raised {fault}") from error
        finally:
            self._asking = False
        try:
            return checks.integers("actions", answer, which.shape)
        except ValueError as error:
            raise PlayerError(f"player {player.name}: {error}") from None

    def ask(self, player: Seated, which: Array) -> Array:
        """Return a player's actions in these games, after checking that they are legal."""
        games, name = self.games, f"player {player.name}"
        actions = self.answers(player, which)
        if player.code is not None:
            return actions
        k = compiled(first_fault)(games.episodes.take(which), actions, games.actions, True)
        if k >= 0:
            fault = f"{name}: {self._fault(which[k], actions[k])}"
            # `on_illegal` is the caller's. In a match, which has none, it is the players'.
            strict = self._has_caller or games.on_illegal == "raise"
            if strict or not 0 <= actions[k] < games.actions:
                raise PlayerError(fault)
            self._warn(fault)
            faulty = which[games.masks(which)[np.arange(len(which)), actions] == 0]
            self.illegal[faulty, games.states["seat"][faulty]] += 1
        return actions

    def _prepare_deal(self, seed: int | None, partial: bool = False) -> None:
        """A reset of every game needs none under way, but an opponent cannot ask for one."""
        if partial or self._asking:
            self.check_ready()
        if seed is not None or not self.games.seeded:
            self.games.seed(seed)

    def _run(self, which: Array, actions: Array, turn: Turn) -> Turn:
        def play(part: slice) -> None:
            if self._advance(which[part], actions[part], turn):
                self._serve(which[part], turn)

        self._ready = False
        # Where all allow it, each thread plays its games right through, and never waits for
        # another. Otherwise the threads share only the rules and the thread-safe players' moves.
        if self.games.threads > 1 and self._is_thread_safe():
            over_slices(play, len(which), self.games.threads)
        else:
            play(slice(None))
        self._ready = True
        return turn

    def _is_thread_safe(self) -> bool:
        return self._watch is None and all(player.thread_safe for player in self.players.values())

    def _serve(self, which: Array, turn: Turn) -> None:
        """Let the players move, until each of these games waits for the caller."""
        waiting = True
        while waiting:
            which = which[self.games.episodes["waiting"][which] != CALLER]
            numbers = self.games.episodes["waiting"][which]
            actions = np.full(len(which), STAY, np.int64)  # For compiled bots that have paused.
            for number in np.flatnonzero(np.bincount(numbers[numbers >= 0])).tolist():
                mine = numbers == number
                actions[mine] = self.ask(self.players[number], which[mine])
            waiting = self._advance(which, actions, turn) > 0

    def _advance(self, which: Array, actions: Array, turn: Turn) -> int:
        if self._watch is not None:
            movers = which[(actions >= 0) & ~self.games.states["over"][which]]
            if len(movers):
                with self._watch(self.games, movers):
                    return self.games.advance(which, actions, turn)
        return self.games.advance(which, actions, turn)

    def _vet(self, actions: Array) -> None:
        """Raise or warn about the caller's actions, before any game changes."""
        self.check_ready()
        games = self.games
        i = compiled(first_fault)(games.episodes, actions, games.actions, self._reports_illegal)
        if i < 0:
            return
        fault = self._fault(i, actions[i])
        if not 0 <= actions[i] < games.actions:
            raise ValueError(fault)
        if games.on_illegal == "raise":
            raise IllegalActionError(fault)
        self._warn(fault)

    def _warn(self, fault: str) -> None:
        if self._reports_illegal:
            advice = (
                "The game is forfeit. Choose among the actions in the mask (with SB3: MaskablePPO "
                "and MaskableEvalCallback), or pass on_illegal='random' for a learner that cannot."
            )
            warnings.warn(f"{fault}. {advice}", ForfeitWarning, stacklevel=3)
            self._reports_illegal = False

    def _fault(self, i: int, action: int) -> str:
        games = self.games
        where = f" in game {i}" if len(games) > 1 else ""
        if not 0 <= action < games.actions:
            return f"action {action}{where} is outside the action space, 0 to {games.actions - 1}"
        legal = bits.listed(games.episodes["legal"][i])
        return f"action {action}{where} is illegal; the legal actions are {legal}"


def _batch_of(games: Games) -> Batch:
    return Batch(Runner(games))


class SingleRunner(Runner):
    """One game, with as little Python as possible in a step.

    Every call overwrites `turn` and its rows `observation` and `mask`, so copy what is to be kept.
    """

    def __init__(self, games: Games) -> None:
        super().__init__(games)
        self.turn = games.blank_turn()
        self.done = True
        self._action = np.zeros(1, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": None}

    def seat(self, plan: Plan) -> None:
        super().seat(plan)
        self._bound: Callable[[], int] | None = None

    def reset_one(self, deal: Array | None, seed: int | None = None) -> None:
        self._prepare_deal(seed)
        if deal is not None:
            self.games.fix_deal(0, deal)
        for outcome in self.turn.rewards, self.turn.won, self.turn.done, self.turn.illegal:
            outcome.fill(0)
        self._play(DEAL if deal is None else FIXED_DEAL)

    def step_one(self, action: object) -> bool:
        """Play the caller's action, and say whether it was illegal."""
        if self.done:
            self.check_ready()
            raise ResetNeeded("no game is being played: call reset() first")
        if type(action) is not int:
            action = checks.one_action(action)
        if not 0 <= action < self.games.actions:
            raise ValueError(self._fault(0, action))
        if self.mask.item(action):
            self._play(action)
            return False
        self._vet(np.array([action], np.int64))
        self._play(action)
        return bool(self.turn.illegal[0])

    def _play(self, action: int) -> None:
        if self._bound is None:
            self._bound = self.games.bind(self._action, self.turn)
            self.observation: Array = self.turn.observation[0]
            self.mask: Array = self.turn.mask[0]
        self._action[0] = action
        self._ready = False
        self.done = True  # Until the opponents have moved without an error.
        if self._bound():
            self._serve(self.games.everyone, self.turn)
        self._ready = True
        self.done = self.turn.done.item()
