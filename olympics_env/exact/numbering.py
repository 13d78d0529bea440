"""Numbers for the positions of a small two-player game, by which the solver stores their values.

Only the order of the cards matters, so those that are not face up go by their *rank* among
themselves, from 0. A *table* is the two rows, the mover's first: 0 for a face-down slot, and for
a face-up card 1 + the number of ranks below it. A *line* is the loose cards that have been seen:
the one in hand, then those in the stack from the top. Lines are numbered in sorted order, so the
lines with one card in hand form a block, numbered as the stacks that a trade of that card leaves.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from olympics_env.settings import Settings
from parlour.kit import Array

WON, NO_FIT = -2, -1  # In place of a table's number.


class Places(NamedTuple):
    """Where some positions are stored. Each array has a number for each position."""

    trades: Array  # The trades so far.
    lengths: Array  # Of its line.
    tables: Array
    lines: Array

    def take(self, which: Array) -> "Places":
        return Places(*(part[which] for part in self))


def all_tables(settings: Settings) -> tuple[list[Array], list[Array]]:
    """For each number of trades: the sorted keys of the pairs of rows, and where trades lead.

    Pair `p` makes tables `2 * p` and `2 * p + 1`, one for each mover. The children are numbers of
    tables, by table, rank in hand and slot; in a child, the seat that traded still comes first.
    """
    pairs: list[Array] = [np.zeros(1, np.int64)]
    children: list[Array] = []
    while len(pairs[-1]):
        digits = pairs[-1][:, None] >> 4 * np.arange(2 * settings.slots) & 15
        rows = digits.astype(np.int8).reshape(-1, 2, settings.slots)
        tables = np.stack([rows, rows[:, ::-1]], 1).reshape(-1, 2, settings.slots)
        ranks = settings.cards - len(children)
        child = np.full((len(tables), ranks, settings.slots), NO_FIT)
        for rank, slot, fits, after in _trades(tables, ranks):
            child[fits, rank, slot] = np.where(after[:, 0].all(1), WON, _keys(after))
        keys = child[child >= 0]
        following, numbers = np.unique(keys >> 1, return_inverse=True)
        child[child >= 0] = 2 * numbers + (keys & 1)
        pairs.append(following)
        children.append(child.astype(np.int32))
    return pairs[:-1], children


def _trades(tables: Array, ranks: int) -> Iterator[tuple[int, int, Array, Array]]:
    """For each rank and slot: the tables where it fits, and what they become."""
    row = tables[:, 0]
    for slot in range(row.shape[1]):
        low, high = np.ones(len(row), np.int8), np.full(len(row), ranks + 1, np.int8)
        for card in row.T[:slot]:
            low = np.where(card, card, low)
        for card in row.T[:slot:-1]:
            high = np.where(card, card, high)
        for rank in range(ranks):
            fits = np.flatnonzero((row[:, slot] == 0) & (low <= rank + 1) & (rank + 1 < high))
            after = tables[fits]
            after -= after > rank + 1
            after[:, 0, slot] = rank + 1
            yield rank, slot, fits, after


def _keys(tables: Array) -> Array:
    """Twice the key of each table's pair of rows, plus 1 if the mover's is the pair's second."""
    slots, down = tables.shape[2], tables == 0
    matters = down.copy()  # A card with no face-down neighbour bounds nothing.
    matters[..., 1:] |= down[..., :-1]
    matters[..., :-1] |= down[..., 1:]
    mine, theirs = (np.where(matters, tables, 1) @ 16 ** np.arange(slots, dtype=np.int64)).T
    pair = np.minimum(mine, theirs) | np.maximum(mine, theirs) << 4 * slots
    return np.asarray(2 * pair + (mine > theirs))


@functools.lru_cache(maxsize=8)
def orders(ranks: int, length: int) -> tuple[Array, Array]:
    """The number of each line after its first card has gone to its end, and the inverse."""
    lines = np.zeros((1, 0), np.int8)
    for _ in range(length):  # Put each rank before the lines of the others.
        each = range(ranks - length + lines.shape[1] + 1)
        lines = np.vstack([np.insert(lines + (lines >= rank), 0, rank, 1) for rank in each])
    under = _numbers(np.roll(lines, -1, 1), ranks)
    return under, np.argsort(under)


def _numbers(lines: Array, ranks: int) -> Array:
    numbers = np.zeros(len(lines), np.int64)
    for i, rank in enumerate(lines.T):
        numbers = numbers * (ranks - i) + rank - (lines.T[:i] < rank).sum(0)
    return numbers


def locate(settings: Settings, pairs: list[Array], seen: dict[str, Array]) -> Places:
    """Find the positions that these split observations show, with the history in view."""
    cards, slots, loose = settings.cards, settings.slots, settings.loose
    rows = np.rint(seen["low"] * seen["face_up"] * (cards + 1)).astype(np.int64)
    hand = np.rint(seen["hand"] * (cards + 1)).astype(np.int64)
    depths = np.rint(seen["depth"] * loose).astype(np.int64)

    face_up = np.zeros((len(rows), cards + 1), np.int64)
    np.put_along_axis(face_up, rows.reshape(-1, 2 * slots), 1, 1)
    ranks = np.cumsum(1 - face_up, 1)  # By card: how many up to it are not face up.
    games = np.arange(len(rows))[:, None, None]
    keys = _keys(np.where(rows, 1 + ranks[games, rows], 0))
    rank_in_hand = np.take_along_axis(ranks, hand, 1) - 1
    stacks = np.zeros((len(rows), loose), np.int64)  # By depth, which is never 0.
    np.put_along_axis(stacks, depths, ranks[:, 1:] - 1, 1)

    trades = (rows > 0).sum((1, 2))
    lengths = 1 + (depths > 0).sum(1)
    tables, lines = np.zeros((2, len(rows)), np.int64)
    for k, n in np.ndindex(len(pairs), loose + 1):
        if len(these := np.flatnonzero((trades == k) & (lengths == n))):
            tables[these] = 2 * np.searchsorted(pairs[k], keys[these] >> 1) + (keys[these] & 1)
            line = np.hstack([rank_in_hand[these], stacks[these, loose - n + 1 :]])
            lines[these] = _numbers(line, cards - k)
    return Places(trades, lengths, tables, lines)
