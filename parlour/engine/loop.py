"""The compiled loops over a batch, written once for every game."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Game
from parlour.engine.keys import any_of, below, fold_in, fraction, shuffle
from parlour.engine.state import CHANCE, MAX_PLAYERS, NOBODY, Array, State, forfeit

# Who plays a seat. From 0 up: a player in the roster, which Python calls. From RANDOM down: a bot.
CALLER, RANDOM = -1, -2
# Orders that `advance` takes in place of an action.
DEAL, FIXED_DEAL, STAY = -1, -2, -3
# What luck is for. Each seat's moves, and the table's, have the seat's own number.
SHUFFLING, SEATING, POOLING, REPLACING = range(CHANCE + 1, CHANCE + 5)

# What the engine keeps beside each game.
SITTING = np.dtype(
    [
        ("key", "i8"),  # The luck of the seed and the game's index.
        ("episode", "i8"),  # Deals so far.
        ("luck", "i8"),  # The luck of this deal.
        ("legal", "i8"),  # The actions open to whoever is waited for; none if it cannot move.
        ("moves", "i4", CHANCE + 1),
        ("player", "i2", CHANCE + 1),
        ("waiting", "i2"),  # The player that is waited for.
        ("option", "i2"),  # Which of a pool's opponents was drawn.
        ("wanted_seat", "i1"),  # The agent's seat, or NOBODY to draw one.
        ("agent", "i1"),
        ("played", "i1"),  # The last action, after any replacement.
        ("illegal", "?"),  # The caller's last action was.
        ("fresh", "?"),  # Dealt, and not yet stepped by the caller.
        ("closed", "?"),  # The caller has been told of the end.
    ],
    align=True,
)

# Who sits where. The engine has one for each option of a pool and each seat of the agent.
LINEUP = np.dtype(
    [("share", "f8"), ("player", "i2", CHANCE + 1), ("memory", "i1", MAX_PLAYERS)], align=True
)


@functools.cache
def setup_type(record: np.dtype[Any], offsets: np.dtype[Any], piles: int) -> np.dtype[Any]:
    """What holds for a whole batch, as one record, since each argument of a call costs time."""
    fields = [
        ("box", record),
        ("at", offsets),
        ("piles", "i4", (piles,)),
        ("pass_action", "i4"),
        ("one_seat", "?"),  # The caller plays the agent's seat, and not every seat.
        ("replace_illegal", "?"),
        ("deal_when_closed", "?"),
    ]
    return np.dtype(fields, align=True)


class Loops(NamedTuple):
    advance: Callable[..., int]
    look: Callable[..., None]
    ask: Callable[..., None]
    redeal: Callable[..., None]


def bot_code(game: Game, name: str) -> int:
    return RANDOM if name == "random" else RANDOM - 1 - list(game.bots).index(name)


@kernel
def move_luck(sitting: State, seat: int) -> Any:
    return fold_in(fold_in(sitting.luck, seat), sitting.moves[seat])


@kernel
def first_fault(sittings: Array, actions: Array, size: int, illegal_too: bool) -> int:
    """The first action that is outside the action space; else the first illegal one; else -1."""
    for i in range(len(actions)):
        if not 0 <= actions[i] < size:
            return i
    for i in range(len(actions) if illegal_too else 0):
        if sittings[i].legal and not bits.has(sittings[i].legal, actions[i]):
            return i
    return -1


@kernel
def _shuffle_piles(luck: int, piles: Array, deal: Array) -> None:
    start = 0
    for number in range(len(piles)):
        pile = deal[start : start + piles[number]]
        for i in range(len(pile)):
            pile[i] = i
        shuffle(fold_in(luck, number), pile)
        start += len(pile)


@kernel
def _take_seats(game: State, sitting: State, lineups: Array) -> None:
    sitting.agent = sitting.wanted_seat
    if sitting.agent == NOBODY:
        sitting.agent = below(fold_in(sitting.luck, SEATING), game.players)
    sitting.option = 0
    while fraction(fold_in(sitting.luck, POOLING)) >= lineups[sitting.option, 0].share:
        sitting.option += 1
    lineup = lineups[sitting.option, sitting.agent]
    for seat in range(CHANCE + 1):
        sitting.player[seat], sitting.moves[seat] = lineup.player[seat], 0
    for seat in range(MAX_PLAYERS):
        game.memory[seat] = lineup.memory[seat]
    sitting.fresh, sitting.closed, sitting.illegal = True, False, False


@kernel
def _write_mask(legal: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = (legal >> action) & 1


def _with_bot(others: Callable[..., int], code: int, bot: Callable[..., int]) -> Callable[..., int]:
    @kernel
    def choose(game: State, sitting: State, player: int) -> int:
        if player != code:
            return others(game, sitting, player)
        return bot(game, move_luck(sitting, game.seat))  # Here, it is made only if it is used.

    return choose


@functools.cache
def loops(spec: Game, record: np.dtype[Any]) -> Loops:
    rules, observe = spec.rules, spec.observe
    redeal_one: Any = spec.redeal

    @kernel
    def at_random(game: State, sitting: State, player: int) -> int:
        return any_of(move_luck(sitting, game.seat), rules.legal(game))

    choose: Callable[..., int] = at_random
    for name, bot in spec.bots.items():
        if bot.kernel:
            choose = _with_bot(choose, bot_code(spec, name), bot.kernel)

    @kernel
    def play(game: State, sitting: State, action: int) -> None:
        """Play `action`, unless it is an order, and then the bots' moves that follow."""
        while not game.over:
            if action < 0:
                player = sitting.player[game.seat]
                if player > RANDOM:
                    return
                action = choose(game, sitting, player)
            sitting.moves[game.seat] += 1
            sitting.played = action
            rules.step(game, action)
            action = STAY

    @kernel
    def show(game: State, seat: int, at: State, observation: Array) -> int:
        """Write what `seat` sees, and return its legal actions."""
        for i in range(len(observation)):
            observation[i] = 0
        observe(game, seat, observation, at)
        return int(0 if game.over or seat != game.seat else rules.legal(game))

    @kernel
    def advance(
        games: Array, sittings: Array, deals: Array, setups: Array, lineups: Array,
        which: Array, actions: Array,
        seats: Array, observations: Array, masks: Array, options: Array,
        rewards: Array, done: Array, illegal: Array, won: Array,
    ) -> int:  # fmt: skip
        """Take each game up to its next wait, and count those that wait for the roster.

        The others are reported. A fresh game leaves the last four outputs as they are.
        """
        setup, waiting = setups[0], 0
        for k in range(len(which)):
            i, action = np.uintp(which[k]), actions[k]
            game, sitting = games[i], sittings[i]
            if action >= 0 and sitting.closed and setup.deal_when_closed:
                action = DEAL
            if action in (DEAL, FIXED_DEAL):
                sitting.luck = fold_in(sitting.key, sitting.episode)
                sitting.episode += 1
                if action == DEAL:
                    _shuffle_piles(fold_in(sitting.luck, SHUFFLING), setup.piles, deals[i])
                games[i] = setup.box
                _take_seats(game, sitting, lineups)
                rules.start(game, setup.box, deals[i])
            elif action >= 0:
                allowed = game.over or bits.has(sitting.legal, action)
                if sitting.waiting == CALLER:
                    sitting.fresh, sitting.illegal = False, not allowed
                if not allowed and setup.replace_illegal:
                    action = any_of(
                        fold_in(move_luck(sitting, game.seat), REPLACING), sitting.legal
                    )
                elif not allowed:
                    sitting.played = action
                    forfeit(game)
            play(game, sitting, action)

            sitting.waiting = CALLER if game.over else sitting.player[game.seat]
            if sitting.waiting != CALLER:
                sitting.legal = rules.legal(game)
                waiting += 1
                continue
            seat = sitting.agent if setup.one_seat or game.seat == CHANCE else game.seat
            seats[i], options[i] = seat, sitting.option
            sitting.legal = show(game, seat, setup.at, observations[i])
            _write_mask(sitting.legal or bits.only(setup.pass_action), masks[i])
            if not sitting.fresh:
                sitting.closed = done[i] = game.over
                illegal[i] = sitting.illegal
                for column in range(rewards.shape[1]):
                    payee = seat if setup.one_seat else column
                    rewards[i, column], game.rewards[payee] = game.rewards[payee], 0
                    won[i, column] = bits.has(game.winners, payee)
        return waiting

    @kernel
    def look(games: Array, at: Array, which: Array, seats: Array, observations: Array) -> None:
        for k in range(len(which)):
            show(games[which[k]], seats[k], at[0], observations[k])

    @kernel
    def ask(games: Array, sittings: Array, which: Array, player: int, actions: Array) -> None:
        for k in range(len(which)):
            actions[k] = choose(games[which[k]], sittings[which[k]], player)

    @kernel
    def redeal(games: Array, luck: Array) -> None:
        for i in range(len(games)):
            if not games[i].over:
                redeal_one(games[i], luck[i])

    return Loops(*(compiled(loop, record) for loop in (advance, look, ask, redeal)))
