"""The compiled loops over a batch, written once for every game."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Game
from parlour.engine.keys import any_of, below, fold_in, fraction, shuffle
from parlour.engine.prefetch import prefetch
from parlour.engine.state import CHANCE, MAX_PLAYERS, NOBODY, Array, State, forfeit

# Who plays a seat. From 0 up: a player that Python calls. From RANDOM down: a compiled bot.
CALLER, RANDOM = -1, -2
# Orders that `advance` takes in place of an action.
DEAL, FIXED_DEAL, STAY = -1, -2, -3
# What a key is for. The moves of each seat, and of chance, have the seat's own number.
SHUFFLING, SEATING, POOLING, REPLACING = range(CHANCE + 1, CHANCE + 5)
# Bots pause after so many moves in one game, since only Python can hear Ctrl-C.
MOVES_AT_ONCE = 512

# What the engine keeps beside each game's state.
EPISODE = np.dtype(
    [
        ("root", "i8"),  # The key of the seed and the game's index.
        ("number", "i8"),  # Deals so far.
        ("key", "i8"),  # The key of this deal.
        ("legal", "i8"),  # The actions open to whoever is waited for; none if it cannot move.
        ("moves", "i4", CHANCE + 1),
        ("player", "i2", CHANCE + 1),
        ("waiting", "i2"),  # The player that is waited for.
        ("opponent", "i2"),  # Which of a pool's opponents was drawn.
        ("wanted_seat", "i1"),  # The agent's seat, or NOBODY to draw one.
        ("agent", "i1"),
        ("played", "i1"),  # The last action, after any replacement.
        ("illegal", "?"),  # The caller's last action was.
        ("fresh", "?"),  # Dealt, and not yet stepped by the caller.
        ("closed", "?"),  # The caller has been told of the end, or of a truncation.
    ],
    align=True,
)

# Who sits where. A batch has one for each opponent of a pool and each seat of the agent.
SEATING_TYPE = np.dtype(
    [("share", "f8"), ("player", "i2", CHANCE + 1), ("memory", "i1", MAX_PLAYERS)], align=True
)


@functools.cache
def setup_type(state: np.dtype[Any], offsets: np.dtype[Any], piles: int) -> np.dtype[Any]:
    """What holds for a whole batch, in one array, since each argument of a call costs time."""
    fields = [
        ("box", state),
        ("at", offsets),
        ("piles", "i4", (piles,)),
        ("pass_action", "i4"),
        ("one_seat", "?"),  # The caller plays the agent's seat, and not every seat.
        ("replace_illegal", "?"),
        ("deal_when_closed", "?"),
    ]
    return np.dtype(fields, align=True)


class Loops(NamedTuple):
    advance: Any
    look: Callable[..., None]
    ask: Callable[..., None]
    load: Callable[..., None]
    redeal: Callable[..., None]


def bot_code(game: Game, name: str) -> int:
    return RANDOM if name == "random" else RANDOM - 1 - list(game.bots).index(name)


@kernel
def move_key(episode: State, seat: int) -> Any:
    return fold_in(fold_in(episode.key, seat), episode.moves[seat])


@kernel
def first_fault(episodes: Array, actions: Array, size: int, illegal_too: bool) -> int:
    """The first action that is outside the action space; else the first illegal one; else -1."""
    for i in range(len(actions)):
        if not 0 <= actions[i] < size:
            return i
    for i in range(len(actions) if illegal_too else 0):
        episode = episodes[i]
        if not bits.has(episode.legal, actions[i]) and episode.legal and not episode.closed:
            return i
    return -1


@kernel
def _shuffle_piles(key: int, piles: Array, deal: Array) -> None:
    start = 0
    for number in range(len(piles)):
        pile = deal[start : start + piles[number]]
        for i in range(len(pile)):
            pile[i] = i
        shuffle(fold_in(key, number), pile)
        start += len(pile)


@kernel
def _take_seats(state: State, episode: State, seatings: Array) -> None:
    episode.agent = episode.wanted_seat
    if episode.agent == NOBODY:
        episode.agent = below(fold_in(episode.key, SEATING), state.players)
    episode.opponent = 0
    while fraction(fold_in(episode.key, POOLING)) >= seatings[episode.opponent, 0].share:
        episode.opponent += 1
    seating = seatings[episode.opponent, episode.agent]
    for seat in range(CHANCE + 1):
        episode.player[seat] = seating.player[seat]
        episode.moves[seat] = 0
    for seat in range(MAX_PLAYERS):
        state.memory[seat] = seating.memory[seat]
    episode.fresh = True
    episode.closed = episode.illegal = False


@kernel
def _write_mask(legal: int, mask: Array) -> None:
    for action in range(len(mask)):
        mask[action] = (legal >> action) & 1


def _with_bot(others: Callable[..., int], code: int, bot: Callable[..., int]) -> Callable[..., int]:
    @kernel
    def choose(state: State, episode: State, player: int) -> int:
        if player != code:
            return others(state, episode, player)
        return bot(state, move_key(episode, state.seat))  # Here, it is made only if it is used.

    return choose


@functools.cache
def loops(game: Game, state_type: np.dtype[Any]) -> Loops:
    rules, observe = game.rules, game.observe
    redeal_one: Any = game.redeal

    @kernel
    def at_random(state: State, episode: State, player: int) -> int:
        return any_of(move_key(episode, state.seat), rules.legal(state))

    choose: Callable[..., int] = at_random
    for name, bot in game.bots.items():
        if bot.kernel:
            choose = _with_bot(choose, bot_code(game, name), bot.kernel)

    @kernel
    def play(state: State, episode: State, action: int) -> None:
        """Play `action`, unless it is an order, and then the bots' moves that follow."""
        moves = 0
        while not state.over and moves < MOVES_AT_ONCE:
            if action < 0:
                player = episode.player[state.seat]
                if player > RANDOM:
                    return
                action = choose(state, episode, player)
            episode.moves[state.seat] += 1
            episode.played = action
            rules.step(state, action)
            action = STAY
            moves += 1

    @kernel
    def show(state: State, seat: int, at: State, observation: Array) -> int:
        """Write what `seat` sees, and return its legal actions."""
        for i in range(len(observation)):
            observation[i] = 0
        observe(state, seat, observation, at)
        return int(0 if state.over or seat != state.seat else rules.legal(state))

    @kernel
    def advance(
        states: Array, episodes: Array, deals: Array, setups: Array, seatings: Array,
        which: Array, actions: Array,
        seats: Array, observations: Array, masks: Array,
        rewards: Array, done: Array, illegal: Array, won: Array,
    ) -> int:  # fmt: skip
        """Take each game up to its next wait, and count those that do not wait for the caller.

        The others are reported. A fresh game leaves the last four outputs as they are.
        """
        setup = setups[0]
        waiting = 0
        for k in range(len(which)):
            i, action = np.uintp(which[k]), actions[k]
            state, episode = states[i], episodes[i]
            prefetch(states, which[k] + 2)
            if action >= 0 and episode.closed and setup.deal_when_closed:
                action = DEAL
            if action in (DEAL, FIXED_DEAL):
                episode.key = fold_in(episode.root, episode.number)
                episode.number += 1
                if action == DEAL:
                    _shuffle_piles(fold_in(episode.key, SHUFFLING), setup.piles, deals[i])
                states[i] = setup.box
                _take_seats(state, episode, seatings)
                rules.start(state, setup.box, deals[i])
            elif action >= 0:
                allowed = state.over or bits.has(episode.legal, action)
                if episode.waiting == CALLER:
                    episode.fresh = False
                    episode.illegal = not allowed
                if not allowed and setup.replace_illegal:
                    key = fold_in(move_key(episode, state.seat), REPLACING)
                    action = any_of(key, episode.legal)
                elif not allowed:
                    episode.played = action
                    forfeit(state)
            play(state, episode, action)

            episode.waiting = CALLER if state.over else episode.player[state.seat]
            if episode.waiting != CALLER:
                episode.legal = rules.legal(state)
                waiting += 1
                continue
            seat = episode.agent if setup.one_seat or state.seat == CHANCE else state.seat
            seats[i] = seat
            episode.legal = show(state, seat, setup.at, observations[i])
            _write_mask(episode.legal or bits.only(setup.pass_action), masks[i])
            if not episode.fresh:
                episode.closed |= state.over
                done[i] = state.over
                illegal[i] = episode.illegal
                for column in range(rewards.shape[1]):
                    payee = seat if setup.one_seat else column
                    rewards[i, column] = state.rewards[payee]
                    state.rewards[payee] = 0
                    won[i, column] = bits.has(state.winners, payee)
        return waiting

    @kernel
    def look(states: Array, at: Array, which: Array, seats: Array, observations: Array) -> None:
        for k in range(len(which)):
            show(states[which[k]], seats[k], at[0], observations[k])

    @kernel
    def ask(states: Array, episodes: Array, which: Array, player: int, actions: Array) -> None:
        for k in range(len(which)):
            actions[k] = choose(states[which[k]], episodes[which[k]], player)

    @kernel
    def load(states: Array, episodes: Array, positions: Array) -> None:
        for i in range(len(positions)):
            states[i] = positions[i]
            state, episode = states[i], episodes[i]
            for seat in range(MAX_PLAYERS):
                state.rewards[seat] = 0
            episode.legal = 0 if state.over else rules.legal(state)
            episode.fresh = episode.illegal = False
            episode.closed = state.over

    @kernel
    def redeal(states: Array, episodes: Array) -> None:
        for i in range(len(states)):
            if not states[i].over:
                redeal_one(states[i], fold_in(episodes[i].key, SHUFFLING))

    kernels: list[Callable[..., Any]] = [advance, look, ask, load, redeal]
    return Loops(*(compiled(each, state_type) for each in kernels))
