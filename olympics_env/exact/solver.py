"""The exact solution of a small two-player game, working back from the last trade to the first.

Only the order of the cards matters, so those that are not face up go by their *rank* among
themselves, from 0. A *table* is the two rows, the mover's first: 0 for a face-down slot, and for
a face-up card 1 + the number of ranks below it. A *line* is the loose cards that have been seen:
the one in hand, then those in the stack from the top. Lines are numbered in sorted order, so the
lines with one card in hand form a block, numbered as the stacks that a trade of that card leaves.

The draw when no card fits is left out. Play from there can only end in the repetition draw, so
the value is the same and no choice gains from knowing it. Unseen cards are then equally likely.
"""

import functools
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from olympics_env.game import GAME
from olympics_env.observe import layout
from olympics_env.settings import Settings
from olympics_env.state import DRAWN, OFFERED
from parlour.agents import Agent, Prediction
from parlour.kit import Array, Game
from parlour.players import Player

MOST_CARDS = {2: 11, 3: 12, 4: 12, 5: 12}  # By slots.
_AT_ONCE = 1 << 15  # Few enough positions to stay in the processor's cache.
_WON, _NO_FIT = -2, -1  # In place of a table's number.
_SLOT, _IF_OFFERED, _IF_DRAWN = 7, 8, 16  # The bits of a choice: the best slot, and when to trade.


@dataclass(frozen=True)
class Solution:
    """What `solve` returns."""

    value: float  # Seat 0's mean return when both seats play their best.
    policy: Player  # Gets at least its seat's value, in either seat, against anyone.


def solve(*, cards: int, slots: int, advanced: bool = False) -> Solution:
    """Solve a two-player game with these `cards`, `slots` and `advanced`: 12 cards at most."""
    settings = Settings(cards=cards, slots=slots, advanced=advanced, view="history")
    check_size("solve", settings, MOST_CARDS)
    pairs, children = _all_tables(settings)
    choices: list[dict[int, Array]] = []
    for later, chosen in _work_back(settings, children):  # noqa: B007
        choices.insert(0, chosen)
    opening, _ = _best_trades(children[0][0], later[1])
    policy = Player(_Policy(settings, pairs, choices), view="history", name="optimal")
    return Solution(float(opening.mean()), policy)


def check_size(job: str, settings: Settings, most_cards: dict[int, int]) -> None:
    if settings.cards > most_cards.get(settings.slots, 0):
        limits = ", ".join(f"{n} cards with {slots} slots" for slots, n in most_cards.items())
        raise ValueError(
            f"cards={settings.cards}, slots={settings.slots} is too large for {job}, "
            f"which takes at most {limits}"
        )


def _work_back(
    settings: Settings, children: list[Array]
) -> Iterator[tuple[dict[int, Array], dict[int, Array]]]:
    """From the most trades to none: the worth of the tables that follow, and the choices."""
    # No table follows the last ones, so all that is needed is rows for _WON and _NO_FIT.
    worth = _blank_worth(0, settings.cards - len(children), settings.loose)
    for child in reversed(children):
        later = worth
        worth, choices = _solve_tables(settings, child, later)
        yield later, choices


def _all_tables(settings: Settings) -> tuple[list[Array], list[Array]]:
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
        child = np.full((len(tables), ranks, settings.slots), _NO_FIT)
        for rank, slot, fits, after in _trades(tables, ranks):
            child[fits, rank, slot] = np.where(after[:, 0].all(1), _WON, _keys(after))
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


def _blank_worth(tables: int, ranks: int, loose: int) -> dict[int, Array]:
    """Room for what a trade is worth to its maker, by length of line, new table and stack."""
    worth = {n: np.empty((tables + 2, math.perm(ranks, n - 1))) for n in range(1, loose + 1)}
    for values in worth.values():
        values[_WON], values[_NO_FIT] = 1, -np.inf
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
            choice |= (trade >= refused) * np.uint8(_IF_OFFERED)
            choices[n][part] = choice | (trade >= passed) * np.uint8(_IF_DRAWN)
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
        under = _orders(ranks, n)[0]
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
    in_hand = _orders(ranks, length)[1]
    by_card = values.take(in_hand.reshape(-1, ranks - length + 1).T, 1)
    return np.asarray(by_card.mean(1))


@functools.lru_cache(maxsize=8)
def _orders(ranks: int, length: int) -> tuple[Array, Array]:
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


def _locate(settings: Settings, pairs: list[Array], seen: dict[str, Array]) -> tuple[Array, ...]:
    """For each split observation: the trades so far, its line's length, its table and its line."""
    cards, slots, loose = settings.cards, settings.slots, settings.loose
    rows = np.rint(seen["low"] * seen["face_up"] * (cards + 1)).astype(np.int64)
    hand = np.rint(seen["hand"] * (cards + 1)).astype(np.int64)
    depths = np.rint(seen["depth"] * loose).astype(np.int64)
    face_up = np.zeros((len(rows), cards + 1), np.int64)
    np.put_along_axis(face_up, rows.reshape(-1, 2 * slots), 1, 1)
    ranks = np.cumsum(1 - face_up, 1)  # By card: how many up to it are not face up.
    tables = np.where(rows, 1 + ranks[np.arange(len(rows))[:, None, None], rows], 0)
    keys, hand = _keys(tables), np.take_along_axis(ranks, hand, 1) - 1
    stacks = np.zeros((len(rows), loose), np.int64)  # By depth, which is never 0.
    np.put_along_axis(stacks, depths, ranks[:, 1:] - 1, 1)

    trades, lengths = (rows > 0).sum((1, 2)), 1 + (depths > 0).sum(1)
    numbers, lines = np.zeros((2, len(rows)), np.int64)
    for k, n in np.ndindex(len(pairs), loose + 1):
        if len(these := np.flatnonzero((trades == k) & (lengths == n))):
            numbers[these] = 2 * np.searchsorted(pairs[k], keys[these] >> 1) + (keys[these] & 1)
            line = np.hstack([hand[these], stacks[these, loose - n + 1 :]])
            lines[these] = _numbers(line, cards - k)
    return trades, lengths, numbers, lines


class _Policy(Agent):
    """Finds each observation's table and line, and plays the choice stored for them."""

    settings: Settings
    perception: ClassVar[Mapping[str, Any]] = {"view": "history"}

    def __init__(
        self, settings: Settings, pairs: list[Array], choices: list[dict[int, Array]]
    ) -> None:
        super().__init__(GAME, settings)
        self.pairs = pairs
        self.choices = choices

    def misfit(self, game: Game, settings: object, transfer: bool) -> str | None:
        if settings == self.settings:
            return None
        return f"was solved for {self.settings}, not {settings}"

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        return Prediction(np.eye(self.settings.actions)[self._choices(observations, masks)])

    def _choices(self, observations: Array, masks: Array) -> Array:
        slots = self.settings.slots
        seen = layout(self.settings).split(observations)
        phases = seen["phase"].argmax(1)
        may_trade = masks[:, :slots].any(1)
        trades, lengths, tables, lines = _locate(self.settings, self.pairs, seen)
        choices = np.zeros(len(masks), np.int64)
        for k, n in np.ndindex(len(self.pairs), self.settings.loose + 1):
            if len(these := np.flatnonzero(may_trade & (trades == k) & (lengths == n))):
                choices[these] = self.choices[k][n][tables[these], lines[these]]
        when = np.select([phases == OFFERED, phases == DRAWN], [_IF_OFFERED, _IF_DRAWN], 0)
        trading = may_trade & (choices & when == when)
        return np.where(trading, choices & _SLOT, slots + (masks[:, -1] != 0))


class MoveValues:
    """The value of every legal move. It keeps the worth of every trade, and works out the rest."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pairs, self.children = _all_tables(settings)
        self.worth = [later for later, _ in _work_back(settings, self.children)][::-1]

    def __call__(self, observations: Array, masks: Array) -> Array:
        """Games x actions: the mover's return with best play from there on. NaN if illegal."""
        seen = layout(self.settings).split(observations)
        trades, *places = _locate(self.settings, self.pairs, seen)
        places.append(seen["phase"].argmax(1))
        left = np.rint((1 - seen["passes"][:, 0]) * self.settings.max_passes).astype(np.int64)
        left = np.minimum(left, math.lcm(self.settings.loose, 2) + 1)
        values = np.empty(masks.shape)
        for k, passes_left in np.unique(np.column_stack([trades, left]), axis=0).tolist():
            these = (trades == k) & (left == passes_left)
            values[these] = self._values(k, passes_left, *(part[these] for part in places))
        return np.where(masks, values, np.nan)

    def _values(
        self, k: int, passes_left: int, lengths: Array, tables: Array, lines: Array, phases: Array
    ) -> Array:
        slots, ranks = self.settings.slots, self.settings.cards - k
        values = np.empty((len(tables), self.settings.actions))
        # From here on, tables are numbered among the pairs that were asked for.
        pairs, pair_of = np.unique(tables >> 1, return_inverse=True)
        children = self.children[k][(2 * pairs[:, None] + [0, 1]).ravel()]
        tables = 2 * pair_of + (tables & 1)
        for part in _in_parts(len(children), ranks, self.settings.loose):
            inside = (part.start <= tables) & (tables < part.stop)
            found = _line_values(children[part], self.worth[k], passes_left)
            for n, _, _, refused, passed in found:
                these = np.flatnonzero(inside & (lengths == n))
                table, line = tables[these] - part.start, lines[these]
                hand, stack = np.divmod(line, math.perm(ranks - 1, n - 1))
                after = children[part][table, hand]
                values[these, :slots] = self.worth[k][n][after, stack[:, None]]
                offered = phases[these] == OFFERED
                values[these, slots] = np.where(offered, refused[table, line], passed[table, line])
                values[these, slots + 1] = -refused[table ^ 1, line]
        return values
