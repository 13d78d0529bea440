"""The bot `search`: looks ahead over the cards that nobody has seen, for the best chance to win.

It plays each move on a copy of the game in which every hidden card is blank. When a blank comes to
hand, it tries each unseen card in its place, weighted by its chance, and plays on for every seat.
A line that is less likely than 1 / budget ends there, and is scored as a race between the rows.
"""

import numpy as np

from olympics_env import rules
from olympics_env.bots import finish_odds, planner
from olympics_env.bots.finish_odds import LENGTH, LIVE, MISSES, POOLS, SIZE, UNSEEN, Odds
from olympics_env.state import DRAWN, OFFERED, STATE, TRADED
from parlour import kit
from parlour.kit import MAX_PLAYERS, Array, State, bits, compiled, finish, kernel, seat_after

MARGIN = 0.025  # A move whose race is this much worse than the best, in return, is not searched.
EARLY = 6  # Nor is any, with more slots face down than this: it gains nothing yet.
CREDIT = 0.0015  # Fitted: see `_credit`.
BLANK = 0

NODE = np.dtype(
    [
        ("state", STATE),
        ("pools", "i1", POOLS),
        ("chance", "f8"),  # Of the line that leads here.
        ("tried", "i8"),  # How many of the unseen cards have been tried, from the lowest up.
    ],
    align=True,
)


def play(request: kit.MoveRequest) -> Array:
    assert request.budget is not None  # The bot has a default.
    actions, odds = planner.play(request), finish_odds.odds(request.settings.advanced)
    path = np.empty(request.settings.cards + 3, NODE)  # Each node turns up a card.
    scratch = path, np.empty((MAX_PLAYERS, MISSES)), np.empty(request.settings.actions)
    compiled(_improve)(request.states, request.budget, odds, actions, *scratch)
    return actions


@kernel
def _improve(
    states: Array, budget: int, odds: Odds, actions: Array,
    path: Array, chances: Array, values: Array,
) -> None:  # fmt: skip
    """Replace the planner's actions, where there is a choice and the table has every row."""
    for i in range(len(states)):
        state, moves = states[i], rules.legal(states[i])
        if state.phase == TRADED or bits.count(moves) == 1 or not _all_in_table(state):
            continue
        _set_up(path[0], state)
        for allowance in 0, budget:  # First by the race alone, to prune, and then in depth.
            for action in range(state.slots + 1):
                values[action] = -np.inf
                if bits.has(moves, action):
                    _copy(path, 0, 1)
                    _act(path[1], action)
                    values[action] = _expect(path[1:], state.seat, allowance, odds, chances)
            if state.phase == OFFERED and bits.has(moves, state.slots):
                values[state.slots] += _credit(state, values[state.slots])
            for action in range(state.slots + 1):
                if values[action] > values[actions[i]] + 1e-9:
                    actions[i] = action
            for action in range(state.slots + 1):
                if values[action] < values[actions[i]] - MARGIN:
                    moves &= ~bits.only(action)
            if bits.count(moves) == 1 or state.face_down[state.seat] > EARLY:
                break


@kernel
def _credit(state: State, value: float) -> float:
    """To refuse an offer shows one more card to all. The race charges for that as if the others
    counted cards perfectly, which few do. This gives it back, by the choices they have left."""
    choices = state.face_down[seat_after(state, state.seat)] - 2
    return float(CREDIT * choices * (1 - value * value) / (state.players - 1))


@kernel
def _all_in_table(state: State) -> bool:
    fitting = 0
    for seat in range(state.players):
        fitting += finish_odds.is_in_table(state, seat)
    return bool(fitting == state.players)


@kernel
def _set_up(root: State, state: State) -> None:
    root.state, root.chance, root.tried = state, 1.0, 0
    finish_odds.count_pools(state, root.pools)
    for depth in range(1, state.unseen + 1):
        root.state.stack[rules.place_in_stack(state, depth)] = BLANK


@kernel
def _copy(path: Array, source: int, target: int) -> None:
    """By words, which is several times as fast as Numba copies a record."""
    old, new = path[source : source + 1].view(np.int64), path[target : target + 1].view(np.int64)
    for i in range(len(old)):
        new[i] = old[i]


@kernel
def _act(node: State, action: int) -> None:
    """As `rules.step`, but a trade takes out a blank."""
    state = node.state
    if action >= state.slots:
        rules.step(state, action)
        return
    rules.lay_face_up(state, state.seat, action, state.hand)
    finish_odds.remove(node.pools[LIVE], state.hand)
    state.hand, state.passes, state.phase = BLANK, 0, TRADED
    if state.face_down[state.seat] == 0:
        finish(state, state.seat)
    elif not state.advanced:
        rules.pass_on(state)


@kernel
def _expect(path: Array, me: int, budget: int, odds: Odds, chances: Array) -> float:
    """My expected return from `path[0]`. Numba cannot cache recursion, so `path` is the stack."""
    depth, total = 0, 0.0
    while depth >= 0:
        node, unseen = path[depth], path[depth].pools[UNSEEN]
        if node.tried == 0:
            _play_known_cards(path[depth:], odds, chances)
            if node.state.over or node.chance * budget < 1:
                total += node.chance * _race(node, me, odds, chances)
                node.tried = unseen[SIZE]
        if node.tried == unseen[SIZE]:
            depth -= 1
            continue
        # Of the cards that would be played alike, the middle one stands for all.
        last = unseen[_highest_alike(node.state, _nth(unseen, node.tried + 1))]
        _copy(path, depth, depth + 1)
        child, depth = path[depth + 1], depth + 1
        child.state.hand, child.tried = _nth(unseen, (node.tried + last) // 2 + 1), 0
        child.chance *= (last - node.tried) / unseen[SIZE]
        finish_odds.remove(child.pools[UNSEEN], child.state.hand)
        node.tried = last
    return total


@kernel
def _nth(pool: Array, n: int) -> int:
    card = n
    while pool[card] < n:
        card += n - pool[card]
    return card


@kernel
def _highest_alike(state: State, card: int) -> int:
    """Cards are alike if they fit the same slots of every row, and need no choice of slot."""
    run = 0 if state.phase == TRADED else rules.fitting_slots(state, state.seat, card)
    if not run and state.phase == DRAWN:
        run = rules.fitting_slots(state, seat_after(state, state.seat), card)
    if bits.count(run) > 1:
        return card
    highest = int(state.cards)
    for seat in range(state.players):
        for slot in range(state.slots):
            if state.high[seat, slot] > card:
                highest = min(highest, state.high[seat, slot] - 1)
    return highest


@kernel
def _play_known_cards(path: Array, odds: Odds, chances: Array) -> None:
    """Play until a blank is in hand. Each seat makes the likely move that has its best race."""
    node, state = path[0], path[0].state
    while state.hand != BLANK and not state.over:
        run = 0 if state.phase == TRADED else rules.fitting_slots(state, state.seat, state.hand)
        choice, moves, best = int(state.slots + (state.phase == TRADED)), 0, -np.inf
        if run:
            choice = finish_odds.even_slot(state, run, node.pools)
            moves = run & (0b111 << choice >> 1)  # That slot, and its two neighbours.
            if state.phase == OFFERED and state.face_down[state.seat] > 1:
                moves |= bits.only(state.slots)
        for action in range(state.slots + 1 if bits.count(moves) > 1 else 0):
            if bits.has(moves, action):
                _copy(path, 0, 1)
                _act(path[1], action)
                value = _race(path[1], state.seat, odds, chances)
                if value > best:
                    best, choice = value, action
        _act(node, choice)


@kernel
def _race(node: State, me: int, odds: Odds, chances: Array) -> float:
    """My expected return, if each row went on alone and the first to be finished won."""
    state = node.state
    if state.over:
        return float(state.rewards[me])
    first, soonest = seat_after(state, state.seat, state.phase == TRADED), LENGTH
    for seat in range(state.players):
        when = finish_odds.STARTING if state.phase == OFFERED else finish_odds.DRAWING
        when = when if seat == first else finish_odds.WAITING
        finish_odds.look_up(state, seat, when, node.pools, odds, chances[seat])
        soonest = min(soonest, state.face_down[seat])
    undecided, won = 1.0, 0.0
    for turn in range(soonest, soonest + MISSES):
        for place in range(state.players):
            seat = seat_after(state, first, place)
            misses = turn - state.face_down[seat]
            if misses >= 0:
                before = chances[seat, misses - 1] if misses else 0.0
                wins = undecided * ((chances[seat, misses] - before) / max(1 - before, 1e-9))
                won, undecided = won + wins * (seat == me), undecided - wins
    return float(won - (1 - undecided - won) / (state.players - 1))
