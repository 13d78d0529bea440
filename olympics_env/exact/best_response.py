"""What a best response gains against a deterministic player, by playing out every position.

The real rules move states in which each card that nobody has seen is `_UNSEEN`. When one comes to
hand, it is turned up as every card that it could be. These count as equally likely, and a deal in
which no card fits is played on until that shows: as in the solver, this changes no value.
"""

import math
from typing import Any

import numpy as np

from olympics_env import rules
from olympics_env.exact.solver import check_size
from olympics_env.game import GAME
from olympics_env.observe import mark_unseen
from olympics_env.settings import MAX_CARDS, Settings
from olympics_env.state import OFFERED, TRADED
from parlour.engine import Games
from parlour.kit import Array, State, allocating_kernel, bits, compiled, kernel
from parlour.players import Player, Runner, loading, seat_player
from parlour.support import PlayerError

MOST_CARDS = {2: 10, 3: 10, 4: 10}  # By slots.
_AT_ONCE = 1 << 14  # About how many positions are played side by side.
_ASKED_TWICE = 32  # Of each batch of positions, to catch a player that is not deterministic.
_RESPONDER, _PLAYER = range(2)  # Their seats. Either may open, since a view is the same from both.
_UNSEEN = 0  # It fits no slot.
# A move's outcome is the responder's reward, this, or (from 4 up) the key of a position.
_NO_TRADE = 2


def exploitability(
    player: Any, *, cards: int, slots: int, advanced: bool = False, view: str = "table"
) -> float:
    """The mean return of a best response to a deterministic `player`, averaged over both seats.

    It is 0 for an optimal player, and at most 1. `cards` (up to 10), `slots` and `advanced` are the
    game's. The player sees `view`, unless it has its own. The response always has the history.
    """
    settings = Settings(cards=cards, slots=slots, advanced=advanced, view=view)
    check_size("exploitability", settings, MOST_CARDS)
    response = _Response(loading.load(player, GAME), settings)
    openings = GAME.box(settings).repeat(2)
    openings["seat"] = _RESPONDER, _PLAYER
    return round(float(response.values(openings).mean()), 12) + 0.0  # So that 0 is 0.0 exactly.


class _Response:
    """Lines of play meet again only at a trade, so only the positions after one are remembered."""

    def __init__(self, player: Player, settings: Settings) -> None:
        self.player = seat_player(player, GAME, settings)
        if player.sample or self.player.has_memory:
            raise PlayerError(
                f"player {player.name} {'samples' if player.sample else 'has state'}, but "
                "exploitability needs one whose action depends on its observation alone"
            )
        self.settings = settings
        self.runner = Runner(Games(GAME, settings, _AT_ONCE))
        self.runner.games.reseed(0)  # So that a bot which is asked twice has two keys.
        self.known = {-1: -1.0, 0: 0.0, 1: 1.0, _NO_TRADE: np.nan}  # Values, by outcome.

    def values(self, states: Array) -> Array:
        """The responder's mean return from each of these games."""
        steps = []  # Forward until every line has come to a trade or an end, then back.
        while len(states):
            count = len(states)
            states, origins, chances, moves = compiled(_turn_up)(states)
            asked = np.flatnonzero((states["seat"] == _PLAYER) & (np.bitwise_count(moves) > 1))
            for start in range(0, len(asked), _AT_ONCE - _ASKED_TWICE):
                part = asked[start : start + _AT_ONCE - _ASKED_TWICE]
                moves[part] = 1 << self._ask(states, part)
            states, first_moves, outcomes = compiled(_play)(states, moves)
            steps.append((count, origins, chances, first_moves, outcomes))

        by_move = self._look_up(np.concatenate([step[-1] for step in steps]))
        values: Array = np.empty(0)
        for count, origins, chances, first_moves, outcomes in reversed(steps):
            by_move, these = np.split(by_move, [len(by_move) - len(outcomes)])
            these[outcomes == _NO_TRADE] = values
            values = np.bincount(origins, chances * np.maximum.reduceat(these, first_moves), count)
        return values

    def _look_up(self, outcomes: Array) -> Array:
        """The value of each outcome, after playing out the positions that are new."""
        distinct, numbers = np.unique(outcomes, return_inverse=True)
        keys = distinct.tolist()
        new = np.array([key for key in keys if key not in self.known], np.int64)
        box = GAME.box(self.settings)
        while len(new):
            states = compiled(_unpack)(new[:_AT_ONCE], box)
            these, new = np.split(new, [len(states)])
            self.known.update(zip(these.tolist(), self.values(states).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])[numbers]

    def _ask(self, states: Array, which: Array) -> Array:
        again = which[:: math.ceil(len(which) / _ASKED_TWICE)]
        both = np.concatenate([which, again])
        self.runner.games.load(states.take(both))
        actions = self.runner.ask(self.player, np.arange(len(both), dtype=np.int64))
        first, second = np.split(actions, [len(which)])
        if (first[np.searchsorted(which, again)] != second).any():
            raise PlayerError(
                f"player {self.player.name} chose two different actions in one position, but "
                "exploitability needs a deterministic player"
            )
        return first


@allocating_kernel
def _turn_up(states: Array) -> tuple[Array, Array, Array, Array]:
    """What these games may become, if not drawn: each with its origin, chance and legal moves."""
    most = 0
    for state in states:
        most += _count_unseen(state) if state.hand == _UNSEEN else 1
    after, chances = np.empty(most, states.dtype), np.empty(most)
    origins, legal = np.empty(most, np.int64), np.empty(most, np.int64)
    unseen, n = np.zeros(MAX_CARDS + 1, np.bool_), 0
    for i, state in enumerate(states):
        known = state.hand != _UNSEEN
        mark_unseen(state, unseen)
        for card in range(1, state.cards + 1):
            if (card == state.hand) if known else unseen[card]:
                after[n] = state
                after[n].hand = card
                if known or _a_card_may_fit(after[n], unseen):
                    chances[n] = 1 if known else 1 / _count_unseen(state)
                    origins[n], legal[n] = i, rules.legal(after[n])
                    n += 1
    return after[:n], origins[:n], chances[:n], legal[:n]


@kernel
def _count_unseen(state: State) -> int:
    """In a game whose card in hand is unseen."""
    return int(1 + state.unseen + state.face_down[0] + state.face_down[1])


@kernel
def _a_card_may_fit(state: State, unseen: Array) -> bool:
    """Any of the `unseen` cards may be in the stack, while part of that is unseen."""
    for card in range(1, state.cards + 1):
        if not (state.unseen and unseen[card]):
            continue
        if rules.fitting_slots(state, 0, card) | rules.fitting_slots(state, 1, card):
            return True
    return not rules.no_card_fits(state)


@allocating_kernel
def _play(states: Array, moves: Array) -> tuple[Array, Array, Array]:
    """The games that go on with no trade; each game's first move; and the outcome of each move."""
    total = most = 0
    for i, state in enumerate(states):
        total, most = total + bits.count(moves[i]), most + bits.count(moves[i] >> state.slots)
    after, first_moves = np.empty(most + 1, states.dtype), np.empty(len(states), np.int64)
    outcomes, move, n = np.empty(total, np.int64), 0, 0
    for i, state in enumerate(states):
        first_moves[i] = move
        for action in range(state.slots + 2):
            if bits.has(moves[i], action):
                outcomes[move] = _outcome(state, action, after[n : n + 1])
                n += outcomes[move] == _NO_TRADE
                move += 1
    return after[:n], first_moves, outcomes


@kernel
def _outcome(state: State, action: int, room: Array) -> int:
    """Play `action` on a copy in `room`, and after a pass any passes that are forced."""
    after = room[0]
    if action < state.slots:
        # The rules call a draw if no loose card fits, so take out one that does, if any does.
        for card in range(1, state.cards + 1):
            room[0] = state
            after.rows[state.seat, action] = card
            rules.step(after, action)
            if after.winners or not after.over:
                break
        return int(after.rewards[_RESPONDER]) if after.over else _pack(after)
    room[0] = state
    rules.step(after, action)
    while not after.over and after.hand != _UNSEEN and rules.legal(after) == bits.only(state.slots):
        rules.step(after, state.slots)
    return int(after.rewards[_RESPONDER]) if after.over else _NO_TRADE


@kernel
def _pack(state: State) -> int:
    """The key of the position after a trade: 4 bits for each place but the hand, and the seat."""
    key = 0
    for seat in range(2):
        for slot in range(state.slots):
            key = key << 4 | state.rows[seat, slot]
    for depth in range(1, state.loose):
        key = key << 4 | state.stack[rules.place_in_stack(state, depth)]
    return int(key << 2 | state.seat)


@allocating_kernel
def _unpack(keys: Array, box: Array) -> Array:
    """The first few of these positions: as many as will spread out into about `_AT_ONCE`."""
    states, spread = np.empty(len(keys), box.dtype), 0
    for i, key in enumerate(keys):
        states[i] = box[0]
        state = states[i]
        state.seat, state.phase, key = key & 3, TRADED if state.advanced else OFFERED, key >> 2
        for depth in range(state.loose - 1, 0, -1):
            state.stack[rules.place_in_stack(state, depth)], key = key & 15, key >> 4
            state.unseen -= state.stack[rules.place_in_stack(state, depth)] != _UNSEEN
        for seat in range(1, -1, -1):
            for slot in range(state.slots - 1, -1, -1):
                if key & 15 != _UNSEEN:
                    rules.lay_face_up(state, seat, slot, key & 15)
                key >>= 4
        orders = 1
        for turned in range(state.unseen + 1):
            orders *= _count_unseen(state) - turned
        spread += orders
        if spread >= _AT_ONCE:
            return states[: i + 1]
    return states
