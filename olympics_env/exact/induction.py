"""The values of a small two-player game, working back from the last trade to the first.

The draw when no card fits is left out. Play from there can only end in the repetition draw, so
the value is the same and no choice gains from knowing it. Unseen cards are then equally likely.
"""

import math
import sys
from collections.abc import Iterator

import numpy as np

from olympics_env.exact.numbering import NO_FIT, WON, Places, orders
from olympics_env.settings import Settings
from parlour.kit import Array

SLOT, IF_OFFERED, IF_DRAWN = 7, 8, 16  # The bits of a choice: the best slot, and when to trade.
_AT_ONCE = 1 << 15  # Few enough positions to stay in the processor's cache.


def work_back(
    settings: Settings, children: list[Array]
) -> Iterator[tuple[dict[int, Array], dict[int, Array]]]:
    """From the most trades to none: the worth of the tables that follow, and the choices."""
    # No table follows the last ones, so all that is needed is rows for WON and NO_FIT.
    worth = _blank_worth(0, settings.cards - len(children), settings.loose)
    for child in reversed(children):
        later = worth
        worth, choices = _solve_tables(settings, child, later)
        yield later, choices


def opening_value(children: list[Array], worth: dict[int, Array]) -> float:
    """Seat 0's mean return, from the `worth` of the tables that follow the first trade."""
    by_card, _ = _best_trades(children[0][0], worth[1])
    return float(by_card.mean())


def move_values(
    children: Array, later: dict[int, Array], places: Places, offered: Array, passes_left: int
) -> Array:
    """The mover's value of each action, legal or not, in positions after one number of trades.

    `children` and `later` are the tables that follow and their worth. `offered` marks the
    positions in which a pass refuses an offer.
    """
    _, ranks, slots = children.shape
    values = np.empty((len(offered), slots + 2))
    # From here on, tables are numbered among the pairs that were asked for.
    pairs, pair_of = np.unique(places.tables >> 1, return_inverse=True)
    children = children[(2 * pairs[:, None] + [0, 1]).ravel()]
    tables = 2 * pair_of + (places.tables & 1)
    for part in _in_parts(len(children), ranks, len(later)):
        inside = (part.start <= tables) & (tables < part.stop)
        for n, _, _, refused, passed in _line_values(children[part], later, passes_left):
            these = np.flatnonzero(inside & (places.lengths == n))
            table, line = tables[these] - part.start, places.lines[these]
            hand, stack = np.divmod(line, math.perm(ranks - 1, n - 1))
            after = children[part][table, hand]
            values[these, :slots] = later[n][after, stack[:, None]]
            passing = np.where(offered[these], refused[table, line], passed[table, line])
            values[these, slots] = passing
            values[these, slots + 1] = -refused[table ^ 1, line]  # A discard.
    return values


def _blank_worth(tables: int, ranks: int, loose: int) -> dict[int, Array]:
    """Room for what a trade is worth to its maker, by length of line, new table and stack."""
    worth = {n: np.empty((tables + 2, math.perm(ranks, n - 1))) for n in range(1, loose + 1)}
    for values in worth.values():
        values[WON], values[NO_FIT] = 1, -np.inf
    return worth


def _solve_tables(
    settings: Settings, children: Array, later: dict[int, Array]
) -> tuple[dict[int, Array], dict[int, Array]]:
    """The worth of these tables, and the choices by length of line, table and line."""
    (tables, ranks, _), loose = children.shape, settings.loose
    worth = _blank_worth(tables, ranks, loose)
    choices = {n: np.empty((tables, math.perm(ranks, n)), np.uint8) for n in worth}
    for part in _in_parts(tables, ranks, loose):
        other = np.arange(part.stop - part.start) ^ 1
        for n, trade, choice, refused, passed in _line_values(children[part], later):
            # Trade on a tie, or a seat that is ahead could pass until the game is drawn.
            choice |= (trade >= refused) * np.uint8(IF_OFFERED)
            choices[n][part] = choice | (trade >= passed) * np.uint8(IF_DRAWN)
            # A discard is never worse than an offer, which the other seat could put under.
            traded = -refused[other] if settings.advanced else passed
            worth[n][part] = _mean_over_hands(traded, ranks, n)
    return worth, choices


def _in_parts(tables: int, ranks: int, loose: int) -> Iterator[slice]:
    """Slices of whole pairs of tables."""
    step = 2 * max(1, _AT_ONCE // (2 * math.perm(ranks, loose)))
    return (slice(start, min(start + step, tables)) for start in range(0, tables, step))


def _line_values(
    children: Array, later: dict[int, Array], passes_left: int = sys.maxsize
) -> Iterator[tuple[int, Array, Array, Array, Array]]:
    """For some pairs of tables and each length of line: the mover's values, by table and line.

    They are those of the best trade (with its slot), of refusing an offer, and of passing a card
    on. `passes_left` counts down to the repetition draw.
    """
    ranks, loose = children.shape[1], len(later)
    other = np.arange(len(children)) ^ 1  # The same rows, with the other seat to move.
    for n in range(loose, 0, -1):
        trade, slot = _best_trades(children, later[n])
        under = orders(ranks, n)[0]
        # `draw` is the value of drawing when the known cards of the stack are this line.
        if n == loose:  # Once round decides whether anyone will trade; if not, it is a draw.
            passed = np.zeros_like(trade)
            draw = np.maximum(trade, passed)
            for _ in range(min(passes_left - 1, math.lcm(loose, 2))):
                passed = -np.maximum(trade, draw.take(under, 1))[other]
                draw = np.maximum(trade, passed)
        refused = draw.take(under, 1)
        if n < loose:
            passed = -np.maximum(trade, refused)[other]
        yield n, trade, slot, refused, passed
        draw = _mean_over_hands(np.maximum(trade, passed), ranks, n)


def _best_trades(children: Array, worth: Array) -> tuple[Array, Array]:
    """The value and slot of the best trade, by table and line."""
    best = worth[children[..., 0]]
    slots = np.zeros(best.shape, np.uint8)
    for slot in range(1, children.shape[-1]):
        values = worth[children[..., slot]]
        np.maximum(slots, (values > best) * np.uint8(slot), out=slots)
        np.maximum(best, values, out=best)
    return best.reshape(len(children), -1), slots.reshape(len(children), -1)


def _mean_over_hands(values: Array, ranks: int, length: int) -> Array:
    """By table and stack: the mean over the unseen cards that may come to hand."""
    in_hand = orders(ranks, length)[1]
    by_card = values.take(in_hand.reshape(-1, ranks - length + 1).T, 1)
    return np.asarray(by_card.mean(1))
