"""How soon a row can be finished, by dynamic programming. `planner` and `search` play by this.

Only a row's *shape* matters: for each run of face-down slots, in any order, how many slots it has
and how many cards fit it. Cards come at random from a pool, without replacement, up to two a turn.
A *miss* is a turn without a trade. The table has, for each shape and size of pool, the best chance
of finishing with no miss, with at most one, and so on.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from olympics_env.rules import is_face_up, mark_unseen, place_in_stack
from olympics_env.settings import MAX_CARDS
from parlour.engine.compiler import allocating_kernel, compiled, kernel
from parlour.engine.record import Array, Record
from parlour.engine.streams import branch

LENGTH = 8  # The table has every shape that a row of this many slots can take...
POOL = 38  # ...with a pool of up to this many cards...
MISSES = 8  # ...and the chances of fewer misses than this.
THINNINGS = 4  # A larger pool is thinned evenly, in this many ways.
BUCKETS = 1 << 17

WAITING, DRAWING = range(2)  # Before a turn; in a turn, with only the draw to come.
UNSEEN, LIVE = range(2)  # Two pools: the cards nobody has seen; those and the other loose ones.
SIZE = MAX_CARDS + 1  # `pools[pool, card]` counts the cards up to this one, and `[pool, SIZE]` all.
POOLS = 2, SIZE + 1


class Table(NamedTuple):
    index: Array  # A hash table: each shape's key, and its start in `chances`.
    chances: Array  # [start + pool, WAITING or DRAWING, misses]. Hopeless shapes start at 0.


@functools.cache
def table(advanced: bool) -> Table:
    shapes = sorted(_shapes(LENGTH, POOL), key=lambda runs: sum(cards for _, cards in runs))
    padded = np.array([runs + ((0, 0),) * (LENGTH // 2 - len(runs)) for runs in shapes])
    # By the advanced rule, a seat is offered a card only when the one before it has missed.
    return Table(*compiled(_solve)(padded, 0.4 if advanced else 1.0))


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
    """A shape's key is the sum of its runs' keys."""
    return int(branch(slots, cards) >> 4) if slots else 0


@kernel
def _bucket(index: Array, key: int) -> int:
    bucket = key % BUCKETS
    while index[bucket, 1] and index[bucket, 0] != key:
        bucket = (bucket + 1) % BUCKETS
    return bucket


@kernel
def _start(index: Array, key: int) -> int:
    return int(index[_bucket(index, key), 1])


@allocating_kernel
def _solve(shapes: Array, offer_rate: float) -> tuple[Array, Array]:
    """Fill the table. A shape comes after all those that fewer cards fit."""
    index, end = np.zeros((BUCKETS, 2), np.int64), POOL + 1
    size = (len(shapes) + 1) * (POOL + 1) - shapes[:, :, 1].sum()
    chances = np.zeros((size, 2, MISSES), np.float32)
    # For each card of the pool: the shape after refusing it, and the best that trading it gives.
    refused, traded = np.zeros(POOL, np.int64), np.zeros((POOL, POOL, MISSES), np.float32)
    for runs in shapes:
        key = fitting = 0
        for run in range(len(runs)):
            key, fitting = key + _key(runs[run, 0], runs[run, 1]), fitting + runs[run, 1]
        start, end = end - fitting, end - fitting + POOL + 1
        bucket = _bucket(index, key)
        index[bucket, 0], index[bucket, 1] = key, start
        if not fitting:
            chances[start:end] = 1
            continue
        card, refused[:], traded[fitting - 1 :] = 0, start, 0
        for run in range(len(runs)):
            slots, cards = runs[run, 0], runs[run, 1]
            rest = key - _key(slots, cards)
            for lower in range(cards):
                refused[card], higher = (
                    _start(index, rest + _key(slots, cards - 1)),
                    cards - 1 - lower,
                )
                for left in range(max(slots - 1 - higher, 0), min(lower + 1, slots)):
                    after = _start(index, rest + _key(left, lower) + _key(slots - 1 - left, higher))
                    for pool in range(fitting - 1, POOL):
                        for n in range(MISSES):
                            chance = chances[after + pool, WAITING, n]
                            traded[pool, card, n] = max(traded[pool, card, n], chance)
                card += 1
        for pool in range(fitting, POOL + 1):
            for n in range(MISSES):
                drawn = offered = 0.0
                for card in range(pool):
                    trade, after = traded[pool - 1, card, n], refused[card] + pool - 1
                    drawn += max(trade, chances[after, WAITING, n - 1] if n else 0) / pool
                    offered += max(trade, chances[after, DRAWING, n]) / pool
                chances[start + pool, DRAWING, n] = drawn
                chances[start + pool, WAITING, n] = drawn + offer_rate * (offered - drawn)
    return index, chances


@kernel
def count_pools(game: Record, pools: Array) -> None:
    """Count from what every seat has seen. The card in hand is in neither pool."""
    pools[UNSEEN, 0] = 0
    mark_unseen(game, pools[UNSEEN])
    for card in range(game.cards + 1):
        pools[LIVE, card] = pools[UNSEEN, card]
    for depth in range(game.unseen + 1, game.loose):
        pools[LIVE, game.stack[place_in_stack(game, depth)]] = 1
    for card in range(game.cards):
        pools[UNSEEN, card + 1] += pools[UNSEEN, card]
        pools[LIVE, card + 1] += pools[LIVE, card]
    pools[UNSEEN, SIZE], pools[LIVE, SIZE] = pools[UNSEEN, game.cards], pools[LIVE, game.cards]


@kernel
def is_in_table(game: Record, seat: int) -> bool:
    """Whether the row's runs, with a face-up card between each and the next, fit in LENGTH."""
    length = game.face_down[seat] - 1
    for slot in range(game.slots):
        starts_run = slot == 0 or is_face_up(game, seat, slot - 1)
        length += starts_run and not is_face_up(game, seat, slot)
    return bool(length <= LENGTH)


@kernel
def look_up(game: Record, seat: int, when: int, pools: Array, table: Table, out: Array) -> None:
    """Write the seat's chances of finishing with at most 0, 1, ... misses."""
    for n in range(MISSES):
        out[n] = 0
    seen = game.loose - 1 - game.unseen
    for pool in UNSEEN, LIVE:
        size = pools[pool, SIZE]
        ways = THINNINGS if size > POOL else 1
        for way in range(ways):
            start = _start(table.index, _row_key(game, seat, pools[pool], way))
            for n in range(MISSES):
                # The seen cards count in so far as the stack will have come round to them.
                draws = game.players * (n + game.face_down[seat] / 2)
                share = min(max((draws - game.unseen) / (seen + 1), 0.05), 1.0)
                weight = (share if pool == LIVE else 1 - share) / ways
                out[n] += weight * table.chances[start + min(size, POOL), when, n]


@kernel
def _row_key(game: Record, seat: int, pool: Array, way: int) -> int:
    key = slots = 0
    size = int(pool[SIZE])
    for slot in range(game.slots):
        if not is_face_up(game, seat, slot):
            slots += 1
            if slot == game.slots - 1 or is_face_up(game, seat, slot + 1):
                low, high = int(pool[game.low[seat, slot]]), int(pool[game.high[seat, slot] - 1])
                if size > POOL:
                    shift = size * (2 * way + 1) // (2 * THINNINGS)
                    low, high = (low * POOL + shift) // size, (high * POOL + shift) // size
                key, slots = key + _key(slots, high - low), 0
    return key
