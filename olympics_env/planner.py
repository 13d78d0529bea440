"""The bot `planner`: the move after which its own row takes the fewest turns to finish."""

import numpy as np

from olympics_env import prospects
from olympics_env.prospects import DRAWING, LENGTH, LIVE, MISSES, POOLS, SIZE, WAITING, Table
from olympics_env.rules import fitting_slots, lay_face_up
from olympics_env.state import DRAWN, OFFERED, OPENING, TRADED
from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Bot
from parlour.engine.record import Array, Record
from parlour.engine.wave import Wave


def play(wave: Wave) -> Array:
    actions, table = np.empty(len(wave.games), np.int64), prospects.table(wave.settings.advanced)
    scratch = np.empty(2, wave.games.dtype), np.empty(POOLS, np.int8), np.empty(MISSES)
    compiled(_plan)(wave.games, table, actions, *scratch)
    return actions


@kernel
def _plan(
    games: Array, table: Table, actions: Array, copies: Array, pools: Array, chances: Array
) -> None:
    for i in range(len(games)):
        game = games[i]
        if game.phase == TRADED:  # To pass a card on only gives the next seat a choice.
            actions[i] = game.slots + 1
        elif not fitting_slots(game, game.seat, game.hand):
            actions[i] = game.slots
        else:
            copies[0] = game
            actions[i] = _quickest(copies, table, pools, chances)


@kernel
def _quickest(copies: Array, table: Table, pools: Array, chances: Array) -> int:
    game, after, seat = copies[0], copies[1], copies[0].seat
    prospects.count_pools(game, pools)
    moves = fitting_slots(game, seat, game.hand)
    even = prospects.even_slot(game, moves, pools)
    prospects.remove(pools[LIVE], game.hand)  # If it is refused, it is the last to come round.
    if not prospects.is_in_table(game, seat):
        moves = _narrow(game, moves, even, pools)
    if game.phase != OPENING:
        moves |= bits.only(game.slots)
    choice, fewest = even, np.inf
    while moves:
        action, moves = bits.lowest(moves), bits.without_lowest(moves)
        copies[1], passing = game, action == game.slots
        if not passing:
            lay_face_up(after, seat, action, game.hand)
        when = DRAWING if passing and game.phase == OFFERED else WAITING
        prospects.look_up(after, seat, when, pools, table, chances)
        misses = MISSES + 1e-9 * abs(action - even)  # Expected, counting up to MISSES.
        for n in range(MISSES - (passing and game.phase == DRAWN)):
            misses -= chances[n]
        if misses < fewest:
            choice, fewest = action, misses
    return choice


@kernel
def _narrow(game: Record, run: int, even: int, pools: Array) -> int:
    """Cut a row that is too long for the table down to `run`, or the part of it around `even`."""
    seat, first, slots = game.seat, bits.lowest(run), bits.count(run)
    kept = min(slots, LENGTH)
    skipped = min(max(even - first - LENGTH // 2, 0), slots - kept)
    bound, width = int(game.low[seat, first]), game.high[seat, first] - game.low[seat, first] - 1
    low = min(bound + width * skipped // slots, game.hand - 1)
    high = max(bound + width * (skipped + kept) // slots, game.hand) + 1
    for pool in pools:  # Shrink the pools to match, so that a draw is as likely to fit.
        fitting, ends = 0, prospects.run_ends(game, seat)
        while ends:
            last, ends = bits.lowest(ends), bits.without_lowest(ends)
            fitting += pool[game.high[seat, last] - 1] - pool[game.low[seat, last]]
        pool[SIZE] = (pool[high - 1] - pool[low]) * pool[SIZE] // max(fitting, 1)
    for slot in range(game.slots):
        game.low[seat, slot] = low if slot < first + skipped + kept else high
        game.high[seat, slot] = low if slot < first + skipped else high
    return fitting_slots(game, seat, game.hand)


BOT = Bot(play=play)
