"""The bot `planner`: the move after which its own row takes the fewest turns to finish."""

import numpy as np

from olympics_env.bots import finish_odds
from olympics_env.bots.finish_odds import DRAWING, LENGTH, LIVE, MISSES, POOLS, SIZE, WAITING, Odds
from olympics_env.rules import fitting_slots, lay_face_up
from olympics_env.settings import Settings
from olympics_env.state import DRAWN, OFFERED, OPENING, TRADED
from parlour.kit import Array, MoveRequest, State, bits, compiled, kernel


def play(request: MoveRequest) -> Array:
    return plan(request.settings, request.states)


def plan(settings: Settings, states: Array) -> Array:
    actions = np.empty(len(states), np.int64)
    odds = finish_odds.odds(settings.advanced)
    scratch = np.empty(2, states.dtype), np.empty(POOLS, np.int8), np.empty(MISSES)
    compiled(_plan)(states, odds, actions, *scratch)
    return actions


@kernel
def _plan(
    states: Array, odds: Odds, actions: Array, copies: Array, pools: Array, chances: Array
) -> None:
    for i in range(len(states)):
        state = states[i]
        if state.phase == TRADED:  # To pass a card on only gives the next seat a choice.
            actions[i] = state.slots + 1
        elif not fitting_slots(state, state.seat, state.hand):
            actions[i] = state.slots
        else:
            copies[0] = state
            actions[i] = _quickest(copies, odds, pools, chances)


@kernel
def _quickest(copies: Array, odds: Odds, pools: Array, chances: Array) -> int:
    state, after, seat = copies[0], copies[1], copies[0].seat
    finish_odds.count_pools(state, pools)
    moves = fitting_slots(state, seat, state.hand)
    even = finish_odds.even_slot(state, moves, pools)
    finish_odds.remove(pools[LIVE], state.hand)  # If it is refused, it is the last to come round.
    if not finish_odds.is_in_table(state, seat):
        moves = _narrow(state, moves, even, pools)
    if state.phase != OPENING:
        moves |= bits.only(state.slots)
    choice, fewest = even, np.inf
    while moves:
        action, moves = bits.lowest(moves), bits.without_lowest(moves)
        copies[1], passing = state, action == state.slots
        if not passing:
            lay_face_up(after, seat, action, state.hand)
        when = DRAWING if passing and state.phase == OFFERED else WAITING
        finish_odds.look_up(after, seat, when, pools, odds, chances)
        misses = MISSES + 1e-9 * abs(action - even)  # Expected, counting up to MISSES.
        for n in range(MISSES - (passing and state.phase == DRAWN)):
            misses -= chances[n]
        if misses < fewest:
            choice, fewest = action, misses
    return choice


@kernel
def _narrow(state: State, run: int, even: int, pools: Array) -> int:
    """Cut a row that is too long for the table down to `run`, or the part of it around `even`."""
    seat, first, slots = state.seat, bits.lowest(run), bits.count(run)
    kept = min(slots, LENGTH)
    skipped = min(max(even - first - LENGTH // 2, 0), slots - kept)
    bound, width = int(state.low[seat, first]), state.high[seat, first] - state.low[seat, first] - 1
    low = min(bound + width * skipped // slots, state.hand - 1)
    high = max(bound + width * (skipped + kept) // slots, state.hand) + 1
    for pool in pools:  # Shrink the pools to match, so that a draw is as likely to fit.
        fitting, ends = 0, finish_odds.run_ends(state, seat)
        while ends:
            last, ends = bits.lowest(ends), bits.without_lowest(ends)
            fitting += pool[state.high[seat, last] - 1] - pool[state.low[seat, last]]
        pool[SIZE] = (pool[high - 1] - pool[low]) * pool[SIZE] // max(fitting, 1)
    for slot in range(state.slots):
        state.low[seat, slot] = low if slot < first + skipped + kept else high
        state.high[seat, slot] = low if slot < first + skipped else high
    return fitting_slots(state, seat, state.hand)
