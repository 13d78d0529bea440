"""The bot `planner`: the move after which its own row takes the fewest turns to finish."""

import numpy as np

from olympics_env import prospects
from olympics_env.prospects import (
    DRAWING,
    LENGTH,
    LIVE,
    MISSES,
    POOLS,
    SIZE,
    UNSEEN,
    WAITING,
    Table,
)
from olympics_env.rules import fitting_slots, lay_face_up
from olympics_env.state import DRAWN, OFFERED, TRADED
from parlour.engine import bits
from parlour.engine.compiler import allocating_kernel, compiled, kernel
from parlour.engine.game import Bot
from parlour.engine.record import Array, Record
from parlour.engine.wave import Wave


@allocating_kernel
def plan(games: Array, table: Table) -> Array:
    actions = np.empty(len(games), np.int64)
    copies, pools, chances = games[:1].repeat(2), np.zeros(POOLS, np.int8), np.zeros(MISSES)
    for i in range(len(games)):
        copies[0] = games[i]
        actions[i] = _choose(copies, pools, table, chances)
    return actions


@kernel
def _choose(copies: Array, pools: Array, table: Table, chances: Array) -> int:
    game, seat = copies[0], copies[0].seat
    if game.phase == TRADED:  # A card passed on can only help the next seat.
        return int(game.slots + 1)
    run = fitting_slots(game, seat, game.hand)
    if not run:
        return int(game.slots)
    prospects.count_pools(game, pools)
    even = _even_slot(game, run, pools[LIVE])
    if not prospects.is_in_table(game, seat):
        run = _narrow(game, run, even, pools)
    action, fewest = int(game.slots), np.inf
    if game.phase in (OFFERED, DRAWN):
        prospects.look_up(
            game, seat, DRAWING if game.phase == OFFERED else WAITING, pools, table, chances
        )
        # Passing a drawn card is a miss. A trade wins a tie.
        fewest = _misses(chances) + (chances[-1] if game.phase == DRAWN else 0) + 1e-6
    while run:
        slot, run = bits.lowest(run), bits.without_lowest(run)
        copies[1] = game
        lay_face_up(copies[1], seat, slot, game.hand)
        prospects.look_up(copies[1], seat, WAITING, pools, table, chances)
        misses = _misses(chances) + 1e-8 * abs(slot - even)
        if misses < fewest:
            action, fewest = slot, misses
    return action


@kernel
def _misses(chances: Array) -> float:
    """How many turns are expected to go by without a trade, counting up to MISSES."""
    return float(MISSES - chances.sum())


@kernel
def _even_slot(game: Record, run: int, pool: Array) -> int:
    """The slot that shares the run's cards most evenly among its other slots."""
    first = bits.lowest(run)
    low, high = int(pool[game.low[game.seat, first]]), int(pool[game.high[game.seat, first] - 1])
    return int(first + (pool[game.hand] - low) * bits.count(run) // (high - low + 1))


@kernel
def _narrow(game: Record, run: int, even: int, pools: Array) -> int:
    """Cut a row that is too long for the table down to one run, or the part of it round `even`."""
    seat, first, slots = game.seat, bits.lowest(run), bits.count(run)
    kept = min(slots, LENGTH)
    skipped = min(max(even - first - LENGTH // 2, 0), slots - kept)
    run = bits.first_n(kept) << (first + skipped)
    low, high = int(game.low[seat, first]), int(game.high[seat, first])
    width = high - low - 1
    high = max(low + 1 + width * (skipped + kept) // slots, game.hand + 1)
    low = min(low + width * skipped // slots, game.hand - 1)
    for pool in pools[UNSEEN], pools[LIVE]:
        fitting = 0
        for slot in range(game.slots):
            if game.low[seat, slot] != game.high[seat, slot] and (
                slot == 0 or game.low[seat, slot - 1] == game.high[seat, slot - 1]
            ):
                fitting += pool[game.high[seat, slot] - 1] - pool[game.low[seat, slot]]
        # Keep the chance that a draw fits.
        pool[SIZE] = (pool[high - 1] - pool[low]) * pool[SIZE] // max(fitting, 1)
    for slot in range(game.slots):
        game.low[seat, slot] = low if slot < first + skipped + kept else high
        game.high[seat, slot] = low if slot < first + skipped else high
    return run


def _play(wave: Wave) -> Array:
    return compiled(plan)(wave.games, prospects.table(wave.settings.advanced))


BOT = Bot(play=_play)
