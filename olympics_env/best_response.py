"""What a best response gains against a player, by playing out every position.

The real rules move states in which each card that nobody has seen is `_UNSEEN`. When one comes to
hand, it is turned up as every card that it could be. These count as equally likely, and a deal in
which no card fits is played on until that shows: as in the solver, this changes no value.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from olympics_env import rules
from olympics_env.observe import mark_unseen
from olympics_env.settings import MAX_CARDS, Settings, check_size
from olympics_env.state import OFFERED, TRADED, box
from parlour.kit import Array, State, allocating_kernel, bits, compiled, kernel

MOST_CARDS = {2: 10, 3: 10, 4: 10}  # By slots.
_AT_ONCE = 1 << 14  # About how many positions are played side by side.
_RESPONDER, _PLAYER = range(2)  # Their seats. Either may open, since a view is the same from both.
_UNSEEN = 0  # It fits no slot.
# A move's outcome is the responder's reward, this, or (from 4 up) the key of a position.
_NO_TRADE = 2


def best_response(settings: Settings, strategy: Callable[[Array], Array]) -> float:
    """The mean return, over both seats, of a best response that has the history in view.

    `strategy(states)` gives the player's probabilities, as games x actions.
    """
    check_size("exploitability", settings, MOST_CARDS)
    openings = box(settings).repeat(2)
    openings["seat"] = _RESPONDER, _PLAYER
    return float(_Response(settings, strategy).values(openings).mean())


class _Step(NamedTuple):
    """One move in each of some games. A game becomes several positions, each with its moves."""

    games: int  # How many.
    origins: Array  # By position: the game that it comes from...
    chances: Array  # ...its chance in that game...
    asked: Array  # ...whether the player chooses in it...
    first_moves: Array  # ...and where its moves start in the next two.
    probabilities: Array  # By move: its probability, where the player chooses...
    outcomes: Array  # ...and its outcome.

    def values(self, by_move: Array) -> Array:
        """Each game's value, from that of each move."""
        best = np.maximum.reduceat(by_move, self.first_moves)
        mean = np.add.reduceat(by_move * self.probabilities, self.first_moves)
        by_position = np.where(self.asked, mean, best)
        return np.bincount(self.origins, self.chances * by_position, self.games)


class _Response:
    """Lines of play meet again only at a trade, so only the positions after one are remembered."""

    def __init__(self, settings: Settings, strategy: Callable[[Array], Array]) -> None:
        self.settings = settings
        self.strategy = strategy
        self.known = {-1: -1.0, 0: 0.0, 1: 1.0, _NO_TRADE: np.nan}  # Values, by outcome.

    def values(self, states: Array) -> Array:
        """The responder's mean return from each of these games."""
        steps = []  # Forward until every line has come to a trade or an end, then back.
        while len(states):
            step, states = self._step(states)
            steps.append(step)

        by_move = self._look_up(np.concatenate([step.outcomes for step in steps]))
        values: Array = np.empty(0)
        for step in reversed(steps):
            by_move, of_step = np.split(by_move, [len(by_move) - len(step.outcomes)])
            of_step[step.outcomes == _NO_TRADE] = values
            values = step.values(of_step)
        return values

    def _step(self, games: Array) -> tuple[_Step, Array]:
        """Make every move that may be made, and give the games that go on with no trade."""
        positions, origins, chances, moves = compiled(_turn_up)(games)
        asked = (positions["seat"] == _PLAYER) & (np.bitwise_count(moves) > 1)
        strategy = self.strategy(positions.take(np.flatnonzero(asked)))
        moves[asked] = (strategy > 0) @ (1 << np.arange(self.settings.actions))
        going_on, first_moves, outcomes = compiled(_play)(positions, moves)
        probabilities = np.zeros(len(outcomes))
        probabilities[asked.repeat(np.bitwise_count(moves))] = strategy[strategy > 0]
        step = _Step(len(games), origins, chances, asked, first_moves, probabilities, outcomes)
        return step, going_on

    def _look_up(self, outcomes: Array) -> Array:
        """The value of each outcome, after playing out the positions that are new."""
        distinct, numbers = np.unique(outcomes, return_inverse=True)
        keys = distinct.tolist()
        new = np.array([key for key in keys if key not in self.known], np.int64)
        empty = box(self.settings)
        while len(new):
            states = compiled(_unpack)(new[:_AT_ONCE], empty)
            these, new = np.split(new, [len(states)])
            self.known.update(zip(these.tolist(), self.values(states).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])[numbers]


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
