"""The rules of Animal Olympics, for one game at a time."""

import numpy as np

from olympics_env.settings import MAX_CARDS
from olympics_env.state import DRAWN, OFFERED, OPENING, TRADED
from parlour.engine import bits
from parlour.engine.compiler import allocating_kernel, kernel
from parlour.engine.record import NOBODY, Array, Record, finish, seat_after
from parlour.engine.streams import branch, shuffle


@kernel
def start(game: Record, box: Record, deal: Array) -> None:
    for seat in range(game.players):
        for slot in range(game.slots):
            game.rows[seat, slot] = deal[seat * game.slots + slot] + 1
    for depth in range(game.loose):
        game.stack[depth] = deal[game.players * game.slots + depth] + 1
    game.hand, game.phase = game.stack[0], OPENING


@kernel
def legal(game: Record) -> int:
    passing, discarding = bits.only(game.slots), bits.only(game.slots + 1)
    if game.phase == TRADED:
        return passing | discarding
    slots = fitting_slots(game, game.seat, game.hand)
    return slots if game.phase == OPENING else slots | passing


@kernel
def step(game: Record, action: int) -> None:
    if action < game.slots:
        trade(game, action)
    elif action > game.slots:  # DISCARD
        game.seat = seat_after(game, game.seat)
        put_under_and_draw(game)
    elif game.phase == OFFERED:
        put_under_and_draw(game)
    else:
        game.passes += game.phase == DRAWN
        if game.passes == game.max_passes:
            finish(game, NOBODY)
        else:
            pass_on(game)


@kernel
def trade(game: Record, slot: int) -> None:
    """Lay the card in hand face up in `slot`, and take out the card that lay there."""
    card, game.hand = game.hand, game.rows[game.seat, slot]
    lay_face_up(game, game.seat, slot, card)
    game.passes = 0
    if game.face_down[game.seat] == 0:
        finish(game, game.seat)
    elif no_card_fits(game):
        finish(game, NOBODY)
    elif game.advanced:
        game.phase = TRADED
    else:
        pass_on(game)


@kernel
def lay_face_up(game: Record, seat: int, slot: int, card: int) -> None:
    game.rows[seat, slot] = card
    game.face_down[seat] -= 1
    low, high = game.low[seat], game.high[seat]
    for other in range(game.slots):
        low[other] = max(low[other], card if other >= slot else 0)
        high[other] = min(high[other], card if other <= slot else MAX_CARDS + 1)


@kernel
def pass_on(game: Record) -> None:
    game.seat, game.phase = seat_after(game, game.seat), OFFERED


@kernel
def put_under_and_draw(game: Record) -> None:
    game.stack[game.gap] = game.hand
    game.gap = place_in_stack(game, 1)
    game.hand, game.phase = game.stack[game.gap], DRAWN
    game.unseen = max(game.unseen - 1, 0)


@kernel
def place_in_stack(game: Record, depth: int) -> int:
    """Where in the ring a card lies. The top card has depth 1, the bottom one `loose - 1`."""
    place = game.gap + depth
    return int(place - game.loose if place >= game.loose else place)


@kernel
def is_face_up(game: Record, seat: int, slot: int) -> bool:
    return bool(game.low[seat, slot] == game.high[seat, slot])


@kernel
def fitting_slots(game: Record, seat: int, card: int) -> int:
    """The slots with `low < card < high`."""
    return bits.under(game.low[seat], card) & ~bits.under(game.high[seat], card + 1)


@kernel
def no_card_fits(game: Record) -> bool:
    for depth in range(game.loose):
        card = game.stack[place_in_stack(game, depth)] if depth else game.hand
        for seat in range(game.players):
            if fitting_slots(game, seat, card):
                return False
    return True


@kernel
def mark_unseen(game: Record, unseen: Array) -> None:
    """Set `unseen[card]` for each card from 1 up, using only what every seat has seen."""
    for card in range(1, game.cards + 1):
        unseen[card] = 1
    unseen[game.hand] = 0
    for depth in range(game.unseen + 1, game.loose):
        unseen[game.stack[place_in_stack(game, depth)]] = 0
    for seat in range(game.players):
        for slot in range(game.slots):
            if is_face_up(game, seat, slot):
                unseen[game.low[seat, slot]] = 0


@allocating_kernel
def redeal(game: Record, luck: int) -> None:
    """Shuffle the cards that nobody has seen. The result does not depend on where they lay."""
    unseen = np.zeros(game.cards + 1, np.bool_)
    mark_unseen(game, unseen)
    cards = np.flatnonzero(unseen)
    while True:
        shuffle(luck, cards)
        for dealt in range(game.unseen):
            game.stack[place_in_stack(game, dealt + 1)] = cards[dealt]
        dealt = game.unseen
        for seat in range(game.players):
            for slot in range(game.slots):
                if not is_face_up(game, seat, slot):
                    game.rows[seat, slot] = cards[dealt]
                    dealt += 1
        if not no_card_fits(game):  # Everyone knows this much, or the game would be drawn.
            return
        luck = branch(luck, 0)
