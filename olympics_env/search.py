"""The bot `search`: looks ahead over the cards that nobody has seen, for the best chance to win.

It plays each move on a copy of the game in which every hidden card is blank. When a blank comes to
hand, it tries each unseen card in its place, weighted by its chance, and plays on for every seat.
A line that is less likely than 1 / budget ends there, and is scored as a race between the rows.
"""

import numpy as np

from olympics_env import planner, prospects, rules
from olympics_env.prospects import LENGTH, LIVE, MISSES, POOLS, SIZE, UNSEEN, Table
from olympics_env.state import DRAWN, OFFERED, RECORD, TRADED
from parlour.engine import bits
from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import Bot
from parlour.engine.record import MAX_PLAYERS, Array, Record, finish, seat_after
from parlour.engine.wave import Wave

BUDGET, MAX_BUDGET = 16, 1000
MARGIN = 0.025  # A move whose race is this much worse than the best, in return, is not searched.
EARLY = 6  # Nor is any, with more slots face down than this: it gains nothing yet.
CREDIT = 0.0015  # Fitted: see `_credit`.
BLANK = 0

NODE = np.dtype(
    [
        ("game", RECORD),
        ("pools", "i1", POOLS),
        ("chance", "f8"),  # Of the line that leads here.
        ("tried", "i8"),  # How many of the unseen cards have been tried, from the lowest up.
    ],
    align=True,
)


def play(wave: Wave) -> Array:
    actions, table = planner.play(wave), prospects.table(wave.settings.advanced)
    path = np.empty(wave.settings.cards + 3, NODE)  # Each node turns up a card.
    scratch = path, np.empty((MAX_PLAYERS, MISSES)), np.empty(wave.settings.actions)
    compiled(_improve)(wave.games, wave.player.budget, table, actions, *scratch)
    return actions


@kernel
def _improve(
    games: Array, budget: int, table: Table, actions: Array,
    path: Array, chances: Array, values: Array,
) -> None:  # fmt: skip
    """Replace the planner's actions, where there is a choice and the table has every row."""
    for i in range(len(games)):
        game, moves = games[i], rules.legal(games[i])
        if game.phase == TRADED or bits.count(moves) == 1 or not _all_in_table(game):
            continue
        _set_up(path[0], game)
        for allowance in 0, budget:
            for action in range(game.slots + 1):
                values[action] = -np.inf
                if bits.has(moves, action):
                    _copy(path, 0, 1)
                    _act(path[1], action)
                    values[action] = _expect(path[1:], game.seat, allowance, table, chances)
            if game.phase == OFFERED and bits.has(moves, game.slots):
                values[game.slots] += _credit(game, values[game.slots])
            for action in range(game.slots + 1):
                if values[action] > values[actions[i]] + 1e-9:
                    actions[i] = action
            for action in range(game.slots + 1):
                if values[action] < values[actions[i]] - MARGIN:
                    moves &= ~bits.only(action)
            if bits.count(moves) == 1 or game.face_down[game.seat] > EARLY:
                break


@kernel
def _credit(game: Record, value: float) -> float:
    """To refuse an offer shows one more card to all. The race charges for that as if the others
    counted cards perfectly, which few do. This gives it back, by the choices they have left."""
    choices = game.face_down[seat_after(game, game.seat)] - 2
    return float(CREDIT * choices * (1 - value * value) / (game.players - 1))


@kernel
def _all_in_table(game: Record) -> bool:
    fitting = 0
    for seat in range(game.players):
        fitting += prospects.is_in_table(game, seat)
    return bool(fitting == game.players)


@kernel
def _set_up(root: Record, game: Record) -> None:
    root.game, root.chance, root.tried = game, 1.0, 0
    prospects.count_pools(game, root.pools)
    for depth in range(1, game.unseen + 1):
        root.game.stack[rules.place_in_stack(game, depth)] = BLANK


@kernel
def _copy(path: Array, source: int, target: int) -> None:
    """By words, which is several times as fast as Numba copies a record."""
    old, new = path[source : source + 1].view(np.int64), path[target : target + 1].view(np.int64)
    for i in range(len(old)):
        new[i] = old[i]


@kernel
def _act(node: Record, action: int) -> None:
    """As `rules.step`, but a trade takes out a blank."""
    game = node.game
    if action >= game.slots:
        rules.step(game, action)
        return
    rules.lay_face_up(game, game.seat, action, game.hand)
    prospects.remove(node.pools[LIVE], game.hand)
    game.hand, game.passes, game.phase = BLANK, 0, TRADED
    if game.face_down[game.seat] == 0:
        finish(game, game.seat)
    elif not game.advanced:
        rules.pass_on(game)


@kernel
def _expect(path: Array, me: int, budget: int, table: Table, chances: Array) -> float:
    """My expected return from `path[0]`. Numba cannot cache recursion, so `path` is the stack."""
    depth, total = 0, 0.0
    while depth >= 0:
        node, unseen = path[depth], path[depth].pools[UNSEEN]
        if node.tried == 0:
            _play_known_cards(path[depth:], table, chances)
            if node.game.over or node.chance * budget < 1:
                total += node.chance * _race(node, me, table, chances)
                node.tried = unseen[SIZE]
        if node.tried == unseen[SIZE]:
            depth -= 1
            continue
        # Of the cards that would be played alike, the middle one stands for all.
        last = unseen[_highest_alike(node.game, _nth(unseen, node.tried + 1))]
        _copy(path, depth, depth + 1)
        child, depth = path[depth + 1], depth + 1
        child.game.hand, child.tried = _nth(unseen, (node.tried + last) // 2 + 1), 0
        child.chance *= (last - node.tried) / unseen[SIZE]
        prospects.remove(child.pools[UNSEEN], child.game.hand)
        node.tried = last
    return total


@kernel
def _nth(pool: Array, n: int) -> int:
    card = n
    while pool[card] < n:
        card += n - pool[card]
    return card


@kernel
def _highest_alike(game: Record, card: int) -> int:
    """Cards are alike if they fit the same slots of every row, and need no choice of slot."""
    run = 0 if game.phase == TRADED else rules.fitting_slots(game, game.seat, card)
    if not run and game.phase == DRAWN:
        run = rules.fitting_slots(game, seat_after(game, game.seat), card)
    if bits.count(run) > 1:
        return card
    highest = int(game.cards)
    for seat in range(game.players):
        for slot in range(game.slots):
            if game.high[seat, slot] > card:
                highest = min(highest, game.high[seat, slot] - 1)
    return highest


@kernel
def _play_known_cards(path: Array, table: Table, chances: Array) -> None:
    """Play until a blank is in hand. Each seat makes the likely move that has its best race."""
    node, game = path[0], path[0].game
    while game.hand != BLANK and not game.over:
        run = 0 if game.phase == TRADED else rules.fitting_slots(game, game.seat, game.hand)
        choice, moves, best = int(game.slots + (game.phase == TRADED)), 0, -np.inf
        if run:
            choice = prospects.even_slot(game, run, node.pools)
            moves = run & (0b111 << choice >> 1)
            if game.phase == OFFERED and game.face_down[game.seat] > 1:
                moves |= bits.only(game.slots)
        for action in range(game.slots + 1 if bits.count(moves) > 1 else 0):
            if bits.has(moves, action):
                _copy(path, 0, 1)
                _act(path[1], action)
                value = _race(path[1], game.seat, table, chances)
                if value > best:
                    best, choice = value, action
        _act(node, choice)


@kernel
def _race(node: Record, me: int, table: Table, chances: Array) -> float:
    """My expected return, if each row went on alone and the first to be finished won."""
    game = node.game
    if game.over:
        return float(game.rewards[me])
    first, soonest = seat_after(game, game.seat, game.phase == TRADED), LENGTH
    for seat in range(game.players):
        when = prospects.STARTING if game.phase == OFFERED else prospects.DRAWING
        when = when if seat == first else prospects.WAITING
        prospects.look_up(game, seat, when, node.pools, table, chances[seat])
        soonest = min(soonest, game.face_down[seat])
    undecided, won = 1.0, 0.0
    for turn in range(soonest, soonest + MISSES):
        for place in range(game.players):
            seat = seat_after(game, first, place)
            misses = turn - game.face_down[seat]
            if misses >= 0:
                before = chances[seat, misses - 1] if misses else 0.0
                wins = undecided * ((chances[seat, misses] - before) / max(1 - before, 1e-9))
                won, undecided = won + wins * (seat == me), undecided - wins
    return float(won - (1 - undecided - won) / (game.players - 1))


BOT = Bot(play=play, budget=BUDGET, max_budget=MAX_BUDGET)
