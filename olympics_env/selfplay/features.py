"""The position after each move, as numbers for a value network.

Everything is worked out from a `history` observation, so nothing hidden can get in. A *run* is a
stretch of face-down slots between two face-up cards. Row 0 is that of the seat that moves.
Stored weights depend on these numbers: to change one is to make a new format of weights.
"""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from olympics_env.observe import layout, observe
from olympics_env.rules import legal
from olympics_env.settings import MAX_CARDS, MAX_SLOTS, Settings
from olympics_env.state import OFFERED
from parlour.engine import offsets
from parlour.kit import MAX_PLAYERS, Array, State, allocating_kernel, bits, compiled, kernel

PER_RUN, PER_ROW, PER_TABLE = 44, 5, 8  # How many numbers describe each.
TRADE, PUT_UNDER, PASS_ON, DISCARD = range(4)
_NO_MOVE = -1

_CARDS = MAX_CARDS + 2
_RUN = np.dtype(
    [
        *((name, "i8") for name in ("row", "low", "high", "length")),
        ("unseen", "i8"),  # How many unseen cards fit it.
        ("known", "i8"),  # How many known cards fit it.
        ("coming", "u1", _CARDS),  # The depths of those, in the order in which they come.
    ],
    align=True,
)
# What the kernels work on. It holds one position at a time.
_BOARD = np.dtype(
    [
        *((name, "i8") for name in ("players", "slots", "cards", "loose", "move", "hand")),
        ("top", "i8"),  # Unseen cards in the stack.
        ("passes", "f8"),
        ("rows", "i2", (MAX_PLAYERS, MAX_SLOTS + 1)),  # 0 where face down, and then `cards + 1`.
        ("unseen_to", "i2", _CARDS),  # For each card: how many up to it are unseen.
        ("unseen", "u1", _CARDS),  # The unseen cards, from the lowest up.
        ("stack", "u1", _CARDS),  # The known cards, by depth. The card in hand is at `loose`.
        ("runs", _RUN, (MAX_PLAYERS, MAX_SLOTS // 2)),
        ("run_count", "i8", MAX_PLAYERS),
        ("need", "f4", (MAX_PLAYERS, _CARDS)),  # Length of the run a card fits / cards that fit it.
        ("rivalry", "f4", (MAX_PLAYERS, _CARDS)),  # The greatest need of any other row for a card.
        ("rival_finish", "i8", MAX_PLAYERS),  # The earliest finish of any other row.
        ("face_down", "i8", MAX_PLAYERS),
        ("spare", "i8", MAX_PLAYERS),  # The fewest cards that any run of the row can do without.
        ("finish", "i8", MAX_PLAYERS),  # The depth by which known cards alone would fill the row.
    ],
    align=True,
)


class Positions(NamedTuple):
    """One position for each move in the masks, in the order of `np.nonzero(masks)`."""

    runs: Any  # All the positions' runs x PER_RUN.
    owners: Any  # For each run: its position * players + its row.
    tables: Any  # Positions x (PER_TABLE + players * PER_ROW).
    won: Any  # For each position: the move completes the row.


class Reader(NamedTuple):
    """What the kernels need to read one table's observations. Each is an array of one record."""

    offsets: Array  # Where each field of an observation starts.
    blank: Array  # A board on which only the settings are filled in.


def after_moves(settings: Settings, observations: Array, masks: Array) -> Positions:
    """Describe where each move in `masks` leads, before any new card is turned up."""
    return compiled(describe_moves)(*checked(settings, observations, masks))


def checked(settings: Settings, observations: Array, masks: Array) -> tuple[Reader, Array, Array]:
    """The arguments of `describe_moves`, which trusts their shapes."""
    size, reader = _prepared(settings)
    if observations.shape != (len(masks), size) or masks.shape[1:] != (settings.actions,):
        raise ValueError(
            f"expected {size} numbers of the history view and a mask of {settings.actions} for "
            f"each game, not shapes {observations.shape} and {masks.shape}"
        )
    return reader, np.ascontiguousarray(observations, np.float32), masks.astype(np.bool_, "C")


def histories(settings: Settings, states: Array) -> tuple[Array, Array]:
    """What the seat to move sees in each game with the history view, and its mask."""
    size, reader = _prepared(settings)
    observations = np.zeros((len(states), size), np.float32)
    masks = np.empty((len(states), settings.actions), np.bool_)
    compiled(_observe_movers)(states, reader.offsets, observations, masks)
    return observations, masks


@functools.cache
def _prepared(settings: Settings) -> tuple[int, Reader]:
    blank = np.zeros(1, _BOARD)
    for name in "players", "slots", "cards", "loose":
        blank[name] = getattr(settings, name)
    blank["rows"][..., settings.slots] = settings.cards + 1
    fields = layout(dataclasses.replace(settings, view="history"))
    return fields.size, Reader(offsets(fields), blank)


@kernel
def _observe_movers(states: Array, offsets: Array, observations: Array, masks: Array) -> None:
    for i in range(len(states)):
        observe(states[i], states[i].seat, observations[i], offsets[0])
        for action in range(masks.shape[1]):
            masks[i, action] = bits.has(legal(states[i]), action)


@allocating_kernel
def describe_moves(reader: Reader, observations: Array, masks: Array) -> Positions:
    """`after_moves`, for compiled code."""
    boards = reader.blank.copy()
    players, slots = boards[0].players, boards[0].slots
    count = masks.sum()
    most_runs = count * players * ((slots + 1) // 2)
    runs = np.empty((most_runs, PER_RUN), np.float32)
    owners = np.empty(most_runs, np.int64)
    tables = np.empty((count, PER_TABLE + players * PER_ROW), np.float32)
    won = np.empty(count, np.bool_)
    room = Positions(runs, owners, tables, won)
    used = _fill(room, observations, masks, reader.offsets, boards)
    return Positions(runs[:used], owners[:used], tables, won)


@kernel
def _fill(room: Positions, observations: Array, masks: Array, offsets: Array, boards: Array) -> int:
    """Write the positions into `room`, and count their runs."""
    # A record does not keep its array alive, so the caller must pass the array itself.
    at, board = offsets[0], boards[0]
    position = used = 0
    for game in range(len(masks)):
        _read(observations[game], at, board)
        offered = observations[game, at.phase + OFFERED] != 0
        for action in range(board.slots + 2):
            if not masks[game, action]:
                continue
            _play(board, action, offered)
            for row in range(board.players):
                for number in range(board.run_count[row]):
                    _describe_run(board, board.runs[row, number], room.runs[used])
                    room.owners[used] = position * board.players + row
                    used += 1
            _describe_table(board, room.tables[position])
            room.won[position] = board.face_down[0] == 0
            position += 1
    return used


@kernel
def _read(observation: Array, at: State, board: State) -> None:
    for row in range(board.players):
        for slot in range(board.slots):
            here = at.rows + (row * board.slots + slot) * at.rows_width
            face = observation[here + at.low] * observation[here + at.face_up]
            board.rows[row, slot] = _whole(face, board.cards + 1)
    board.top = board.loose - 1
    for card in range(1, board.cards + 1):
        unseen = observation[at.unseen + card - 1] > 0
        board.unseen[board.unseen_to[card - 1]] = card
        board.unseen_to[card] = board.unseen_to[card - 1] + unseen
        depth = _whole(observation[at.depth + card - 1], board.loose)
        board.stack[depth] = card
        board.top -= depth > 0
    board.top = max(board.top, 0)
    board.hand = _whole(observation[at.hand], board.cards + 1)
    board.stack[0] = board.stack[board.loose] = board.hand
    board.passes = observation[at.passes]
    board.move = _NO_MOVE


@kernel
def _whole(share: float, scale: int) -> int:
    """Undo an observation's scaling. It stays in bounds, whatever the caller has passed."""
    return max(0, min(int(share * scale + 0.5), scale))


@kernel
def _play(board: State, action: int, offered: bool) -> None:
    """Put on the board the position that follows `action`, in place of the last one."""
    last_move = board.move
    if action < board.slots:
        board.move = TRADE
    elif action > board.slots:
        board.move = DISCARD
    else:
        board.move = PUT_UNDER if offered else PASS_ON
    # The rivals' runs are the same, whichever slot a trade takes.
    changed_rows = 1 if board.move == last_move else board.players
    for row in range(changed_rows):
        _find_runs(board, row, action)
    _compare_rows(board)


@kernel
def _find_runs(board: State, row: int, action: int) -> None:
    board.face_down[row], board.spare[row], board.finish[row] = 0, board.cards, 0
    for card in range(board.cards + 2):
        board.need[row, card] = 0
    count = low = length = 0
    for slot in range(board.slots + 1):
        traded = row == 0 and slot == action and board.move == TRADE
        card = board.hand if traded else board.rows[row, slot]
        if card == 0:
            length += 1
            continue
        if length:
            run = board.runs[row, count]
            run.row, run.low, run.high, run.length = row, low, card, length
            _count_cards(board, run)
            count += 1
        low, length = card, 0
    board.run_count[row] = count


@kernel
def _count_cards(board: State, run: State) -> None:
    """Find the cards that fit a run, and the order in which the known ones reach its row."""
    offered = board.move == PASS_ON and run.row == 1
    coming = run.coming
    coming[0] = 0
    known = int(offered and run.low < board.hand < run.high)
    for depth in range(board.top + 1, board.loose + (board.move != TRADE and not offered)):
        coming[known] = depth
        known += (run.low < board.stack[depth]) & (board.stack[depth] < run.high)
    run.known, run.unseen = known, board.unseen_to[run.high - 1] - board.unseen_to[run.low]
    need = run.length / max(run.known + run.unseen, run.length)
    fitting = board.need[run.row, run.low + 1 : run.high]
    for i in range(len(fitting)):
        fitting[i] = need
    row, last = run.row, coming[run.length - 1] if known >= run.length else _never(board)
    board.face_down[row] += run.length
    board.spare[row] = min(board.spare[row], run.known + run.unseen - run.length)
    board.finish[row] = max(board.finish[row], last)


@kernel
def _never(board: State) -> int:
    return int(board.loose + board.loose // 4 + 1)


@kernel
def _soon(board: State, depth: int) -> float:
    return 2 - 2 * depth / _never(board)


@kernel
def _compare_rows(board: State) -> None:
    """For each row, find how badly the others need each card, and how soon they could finish."""
    for row in range(board.players):
        rivalry = board.rivalry[row]
        board.rival_finish[row] = _never(board)
        for card in range(board.cards + 1):
            rivalry[card] = 0
        for other in range(board.players):
            if other != row:
                board.rival_finish[row] = min(board.rival_finish[row], board.finish[other])
                need = board.need[other]
                for card in range(board.cards + 1):
                    rivalry[card] = max(rivalry[card], need[card])


@kernel
def _describe_run(board: State, run: State, out: Array) -> None:
    length, unseen, known, coming = run.length, run.unseen, run.known, run.coming
    spare = unseen + known - length
    in_stack = board.top / max(board.unseen_to[board.cards], 1)  # The chance, for an unseen card.
    rivalry, deadline = board.rivalry[run.row], board.rival_finish[run.row]
    shared = in_time = 0
    unseen_rivalry = known_rivalry = 0.0
    for card in board.unseen[board.unseen_to[run.low] : board.unseen_to[run.high - 1]]:
        shared += rivalry[card] > 0
        unseen_rivalry += rivalry[card]
    for i in range(known):
        known_rivalry += rivalry[board.stack[coming[i]]]
        in_time += coming[i] < deadline
    hidden = board.unseen_to[board.cards] - board.top - (board.move == TRADE)  # In all the rows.
    left, fits = board.face_down[run.row], unseen / max(board.unseen_to[board.cards], 1)
    rivals = (hidden - left) / (board.players - 1)
    numbers = (
        # The run, and the cards that fit it.
        length / 2, 1.0 * (length == 1), 1.0 * (length == 2), 1.0 * (length == 3),
        1.0 * (spare < 0), 1.0 * (spare == 0), 2 / (2 + max(spare, 0)),
        math.sqrt(unseen + known) / 2, 2 * length / max(unseen + known, length),
        unseen / 8, 2 / (1 + unseen), 2 / (1 + unseen * in_stack), math.sqrt(known),
        # Competition for them.
        math.sqrt(in_time), shared / max(unseen, 1),
        2 * unseen_rivalry / max(unseen, 1), 2 * known_rivalry / max(known, 1),
        # The next card to be turned up.
        4 * fits * (board.move == TRADE and run.row == 1),
        1.0 * (run.row == int(board.move != PUT_UNDER)),
        # The state of the race.
        1.0 * (run.row == 0), left / 4, 2 / left, 2 / (2 + max(board.spare[run.row], 0)),
        rivals / 4, 2 / (1 + rivals), 2 * in_stack, 2 * board.top / board.loose,
        _soon(board, board.finish[run.row]), _soon(board, deadline),
    )  # fmt: skip
    at = _write(out, 0, numbers)
    for nth in 0, max(length - 1, 1), max(length, 2):
        at = _write(out, at, _describe_card(board, run, nth))


@kernel
def _describe_card(board: State, run: State, nth: int) -> tuple[float, ...]:
    """The `nth` known card to reach a run: how soon, who meets it first, and how well it lies."""
    if nth >= run.known:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    depth = run.coming[nth]
    card = board.stack[depth]
    drawer = (depth - (board.move == PUT_UNDER)) % board.players  # If no offered card is taken.
    wait = (run.row - drawer) % board.players if depth else 0
    below = board.unseen_to[card] - board.unseen_to[run.low]
    for i in range(run.known):
        below += board.stack[run.coming[i]] < card
    above = run.unseen + run.known - 1 - below
    off_centre = abs(above - below) / max(above + below, 1) if run.length > 1 else 0.0
    rivalry = board.rivalry[run.row, card] if depth else 0.0
    return _soon(board, depth), 2 / (1 + depth), 2 * rivalry, wait * (0.5 + rivalry), off_centre


@kernel
def _describe_table(board: State, out: Array) -> None:
    move, passes = board.move, 0.0 if board.move == TRADE else board.passes
    numbers = (
        1.0 * (move == TRADE), 1.0 * (move == PUT_UNDER), 1.0 * (move == PASS_ON),
        1.0 * (move == DISCARD), 2 * passes, 2 * board.top / board.loose, 2 / (1 + board.top),
        float(board.top % board.players),
    )  # fmt: skip
    at = _write(out, 0, numbers)
    for row in range(board.players):
        left, finish = board.face_down[row], board.finish[row]
        leads, dead = finish < board.rival_finish[row], board.spare[row] < 0
        of_row = left / 4, 1.0 * (left == 1), 1.0 * dead, _soon(board, finish), 1.0 * leads
        at = _write(out, at, of_row)


@kernel
def _write(out: Array, at: int, numbers: tuple[float, ...]) -> int:
    for i in range(len(numbers)):
        out[at + i] = numbers[i]
    return at + len(numbers)
