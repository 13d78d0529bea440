"""Rows that can never be finished, and what a move is worth when every rival has such a row.

A row is *dead* if one of its runs has more slots than there are cards left that fit it. Against
dead rows there is no race: a seat wins if enough of the cards that it needs ever come to hand.
"""

import numpy as np

from olympics_env.bots.finish_odds import LIVE, POOLS, SIZE, UNSEEN, count_pools, remove, run_ends
from olympics_env.rules import fitting_slots, lay_face_up
from olympics_env.settings import MAX_CARDS
from parlour.kit import Array, State, allocating_kernel, bits, kernel


@allocating_kernel
def unopposed(states: Array) -> Array:
    """For each game: whether every row but the mover's is dead."""
    found, pools = np.ones(len(states), np.bool_), np.empty(POOLS, np.int8)
    for i, state in enumerate(states):
        count_pools(state, pools)
        for seat in range(state.players):
            found[i] &= seat == state.seat or _is_dead(state, seat, pools)
    return found


@kernel
def _is_dead(state: State, seat: int, pools: Array) -> bool:
    ends = run_ends(state, seat)
    while ends:
        if _spare(state, seat, bits.lowest(ends), pools) < 0:
            return True
        ends = bits.without_lowest(ends)
    return False


@kernel
def _fitting(state: State, seat: int, slot: int, pool: Array) -> int:
    return int(pool[state.high[seat, slot] - 1]) - int(pool[state.low[seat, slot]])


@kernel
def _spare(state: State, seat: int, slot: int, pools: Array) -> int:
    """How many of the cards that fit this slot's run it can do without."""
    length = bits.count(fitting_slots(state, seat, state.low[seat, slot] + 1))  # 0 if none fits.
    return _fitting(state, seat, slot, pools[LIVE]) - max(length, 1)


@allocating_kernel
def finish_chances(states: Array, masks: Array) -> Array:
    """Games x actions: the chance that the mover's row can be finished after each legal one."""
    chances, ways = np.zeros(masks.shape), np.empty((2, MAX_CARDS + 1))
    copies, pools = np.empty(1, states.dtype), np.empty(POOLS, np.int8)
    for i, action in np.ndindex(masks.shape):
        if masks[i, action]:
            copies[0] = states[i]
            after = copies[0]
            count_pools(after, pools)
            if action < after.slots:
                lay_face_up(after, after.seat, action, after.hand)
                remove(pools[LIVE], after.hand)
            chances[i, action] = _finish_chance(after, pools, ways)
    return chances


@kernel
def _finish_chance(state: State, pools: Array, ways: Array) -> float:
    """Suppose that the cards under the rivals' rows, and under the last slot, never come out.

    This counts the ways to bury that many unseen cards which leave enough for every run.
    """
    seat = state.seat
    if _is_dead(state, seat, pools):
        return 0.0
    buried = 1
    for other in range(state.players):
        buried += state.face_down[other] * (other != seat)
    good, every = ways[0], ways[1]
    for count in range(buried + 1):
        good[count] = every[count] = count == 0
    useless = int(pools[UNSEEN, SIZE])
    _add_cards(every, buried, useless, buried)
    ends = run_ends(state, seat)
    while ends:
        slot, ends = bits.lowest(ends), bits.without_lowest(ends)
        unseen = _fitting(state, seat, slot, pools[UNSEEN])
        _add_cards(good, buried, unseen, _spare(state, seat, slot, pools))
        useless -= unseen
    _add_cards(good, buried, useless, buried)
    return float(good[buried] / every[buried])


@kernel
def _add_cards(ways: Array, buried: int, cards: int, most: int) -> None:
    """`ways[n]` counts the ways to bury n cards. Let up to `most` of `cards` more be among them."""
    for total in range(buried, 0, -1):
        choices = 1.0
        for taken in range(1, min(total, cards, most) + 1):
            choices *= (cards - taken + 1) / taken
            ways[total] += ways[total - taken] * choices
