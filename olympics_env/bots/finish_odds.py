"""How soon a row can be finished, by dynamic programming. `planner` and `search` play by this.

Only a row's *shape* matters: for each run of face-down slots, in any order, how many slots it has
and how many cards fit it. Cards come at random from a *pool*, without replacement: one offered, one
drawn, and one that the others turn up between turns. A *miss* is a turn without a trade. The table
has, for each shape and size of pool, the best chance to finish with at most 0, 1, 2... misses.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from olympics_env.observe import mark_unseen
from olympics_env.rules import fitting_slots, is_face_up, place_in_stack
from olympics_env.settings import MAX_CARDS
from parlour.engine.threads import cache_once
from parlour.kit import Array, State, bits, compiled, fold_in, kernel

LENGTH = 8  # The table has every shape that a row of this many slots can take...
POOL = 38  # ...with a pool of up to this many cards...
MISSES = 8  # ...and the chances of fewer misses than this.
THINNINGS = 4  # A larger pool is thinned evenly, in this many ways.
SPARE = 6  # The others take none from a pool with so few to spare: real cards come round again.
BUCKETS = 1 << 17

WAITING, STARTING, DRAWING = range(3)  # What comes next: the others' turns, an offer, a draw.
UNSEEN, LIVE = range(2)  # Two pools: the cards that nobody has seen, and all that are in play.
SIZE = MAX_CARDS + 1  # `pool[card]` counts its cards up to this one, and `pool[SIZE]` all of them.
POOLS = 2, SIZE + 1


class Odds(NamedTuple):
    starts: Array  # A hash table of each shape's key and start. A hopeless shape starts at 0.
    chances: Array  # [start + the size of the pool, what comes next, misses]


@cache_once
def odds(advanced: bool) -> Odds:
    shapes = sorted(_shapes(LENGTH, POOL), key=lambda runs: sum(cards for _, cards in runs))
    padded = np.array([runs + ((0, 0),) * (LENGTH // 2 - len(runs)) for runs in shapes])
    size = (len(shapes) + 1) * (POOL + 1) - padded[..., 1].sum()
    solved = Odds(np.zeros((BUCKETS, 2), np.int64), np.zeros((size, 3, MISSES), np.float32))
    # By the advanced rule, a seat is offered a card only when the one before it has missed.
    offer_rate = 0.4 if advanced else 1.0
    compiled(_solve)(padded, offer_rate, solved, np.zeros((POOL, LENGTH + 1), np.int64))
    return solved


def _shapes(
    length: int, pool: int, least: tuple[int, int] = (1, 1)
) -> Iterator[tuple[tuple[int, int], ...]]:
    yield ()
    for slots in range(least[0], length + 1):
        for cards in range(least[1] if slots == least[0] else slots, pool + 1):
            for rest in _shapes(length - slots - 1, pool - cards, (slots, cards)):
                yield ((slots, cards), *rest)


@kernel
def _key(slots: int, cards: int) -> int:
    """A shape's key is the sum of its runs' keys. With one hash of small numbers, sums collide."""
    return int(fold_in(fold_in(0, slots), cards) >> 4) if slots else 0


@kernel
def _bucket(odds: Odds, key: int) -> int:
    bucket = key % BUCKETS
    while odds.starts[bucket, 1] and odds.starts[bucket, 0] != key:
        bucket = (bucket + 1) % BUCKETS
    return bucket


@kernel
def _start(odds: Odds, key: int) -> int:
    return int(odds.starts[_bucket(odds, key), 1])


@kernel
def _solve(shapes: Array, offer_rate: float, odds: Odds, moves: Array) -> None:
    """Fill the table. A shape comes after all those that fewer cards fit."""
    chances, end = odds.chances, POOL + 1
    for runs in shapes:
        key = face_down = fitting = 0
        for run in range(len(runs)):
            slots, cards = runs[run, 0], runs[run, 1]
            key, face_down, fitting = key + _key(slots, cards), face_down + slots, fitting + cards
        start, end = end - fitting, end - fitting + POOL + 1
        bucket = odds.starts[_bucket(odds, key)]
        bucket[0], bucket[1] = key, start
        _list_moves(runs, key, odds, moves)
        for pool in range(fitting, POOL + 1):
            here = chances[start + pool]
            for n in range(MISSES):
                drawn = offered = waited = 0.0
                for card in range(pool):
                    refused = chances[(moves[card, 0] if card < fitting else start) + pool - 1]
                    traded, move = 0.0, 1
                    while card < fitting and move <= LENGTH and moves[card, move]:
                        traded = max(traded, chances[moves[card, move] + pool - 1, WAITING, n])
                        move += 1
                    drawn += max(traded, refused[WAITING, n - 1] if n else 0.0)
                    offered += max(traded, refused[DRAWING, n])
                    waited += refused[STARTING, n]
                here[DRAWING, n] = drawn / pool if fitting else 1
                here[STARTING, n] = offered / pool if fitting else 1
                here[WAITING, n] = waited / pool if fitting else 1
                here[STARTING, n] -= (1 - offer_rate) * (here[STARTING, n] - here[DRAWING, n])
                if pool <= 3 * face_down + SPARE:
                    here[WAITING, n] = here[STARTING, n]


@kernel
def _list_moves(runs: Array, key: int, odds: Odds, moves: Array) -> None:
    """For each card that fits, the start of the shape after refusing it, then after each trade."""
    card = 0
    for run in range(len(runs)):
        slots, cards = runs[run, 0], runs[run, 1]
        rest = key - _key(slots, cards)
        for lower in range(cards):
            moves[card, 0] = _start(odds, rest + _key(slots, cards - 1))
            higher = cards - 1 - lower
            for move in range(LENGTH):
                left = max(slots - 1 - higher, 0) + move
                after = rest + _key(left, lower) + _key(slots - 1 - left, higher)
                possible = left < slots and left <= lower
                moves[card, move + 1] = _start(odds, after) if possible else 0
            card += 1


@kernel
def count_pools(state: State, pools: Array) -> None:
    """Count from what every seat has seen. The card in hand is live."""
    unseen, live = pools[UNSEEN], pools[LIVE]
    for card in range(SIZE + 1):
        unseen[card] = live[card] = 0
    mark_unseen(state, unseen)
    live[state.hand] = 1
    for depth in range(state.unseen + 1, state.loose):
        live[state.stack[place_in_stack(state, depth)]] = 1
    for card in range(SIZE):
        live[card + 1] += live[card] + unseen[card + 1]
        unseen[card + 1] += unseen[card]


@kernel
def remove(pool: Array, card: int) -> None:
    above = pool[card:]
    for i in range(len(above)):
        above[i] -= 1


@kernel
def run_ends(state: State, seat: int) -> int:
    """The last slot of each run."""
    down = 0
    for slot in range(state.slots):
        down |= (not is_face_up(state, seat, slot)) << slot
    return down & ~(down >> 1)


@kernel
def is_in_table(state: State, seat: int) -> bool:
    """Whether the row's runs, with a face-up card between each and the next, fit in LENGTH."""
    return bool(state.face_down[seat] + bits.count(run_ends(state, seat)) - 1 <= LENGTH)


@kernel
def even_slot(state: State, run: int, pools: Array) -> int:
    """Where in `run` the card in hand shares the live cards most evenly among the other slots."""
    first, live = bits.lowest(run), pools[LIVE]
    low, high = live[state.low[state.seat, first]], live[state.high[state.seat, first] - 1]
    return int(first + (2 * (live[state.hand] - low) - 1) * bits.count(run) // (2 * (high - low)))


@kernel
def look_up(state: State, seat: int, when: int, pools: Array, odds: Odds, out: Array) -> None:
    """Write the seat's chances to finish with at most 0, 1, 2... misses."""
    for n in range(MISSES):
        out[n] = 0
    # The seen cards count in so far as the stack will come round to them, or if nothing else helps.
    draws = state.players * (state.face_down[seat] * (1.0 if state.advanced else 0.5) + 2)
    seen = min(max(draws - state.unseen, 0) / min(draws, state.loose - state.unseen), 0.98)
    for pool in range(2):
        weight = 1 - seen if pool == UNSEEN else max(seen, 0.05 * (out[MISSES - 1] == 0))
        size = pools[pool, SIZE]
        ways = THINNINGS if size > POOL else 1
        for way in range(ways if weight else 0):
            start = _start(odds, _row_key(state, seat, pools[pool], way))
            for n in range(MISSES):
                out[n] += weight / ways * odds.chances[start + min(size, POOL), when, n]


@kernel
def _row_key(state: State, seat: int, pool: Array, way: int) -> int:
    key, size, ends = 0, int(pool[SIZE]), run_ends(state, seat)
    while ends:
        last, ends = bits.lowest(ends), bits.without_lowest(ends)
        slots = bits.count(fitting_slots(state, seat, state.low[seat, last] + 1))
        low, high = int(pool[state.low[seat, last]]), int(pool[state.high[seat, last] - 1])
        if size > POOL:
            shift = size * (2 * way + 1) // (2 * THINNINGS)
            low, high = (low * POOL + shift) // size, (high * POOL + shift) // size
        key += _key(max(slots, 1), high - low)  # A run that no card fits is hopeless too.
    return key
