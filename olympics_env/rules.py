"""The rules of Animal Olympics, for one game at a time."""

from olympics_env.settings import MAX_CARDS
from olympics_env.state import DRAWN, OFFERED, OPENING, TRADED
from parlour.kit import NOBODY, Array, State, bits, finish, kernel, seat_after


@kernel
def start(state: State, box: State, deal: Array) -> None:
    for seat in range(state.players):
        for slot in range(state.slots):
            state.rows[seat, slot] = deal[seat * state.slots + slot] + 1
    for depth in range(state.loose):
        state.stack[depth] = deal[state.players * state.slots + depth] + 1
    state.hand, state.phase = state.stack[0], OPENING


@kernel
def legal(state: State) -> int:
    passing, discarding = bits.only(state.slots), bits.only(state.slots + 1)
    if state.phase == TRADED:
        return passing | discarding
    slots = fitting_slots(state, state.seat, state.hand)
    return slots if state.phase == OPENING else slots | passing


@kernel
def step(state: State, action: int) -> None:
    if action < state.slots:
        trade(state, action)
    elif action > state.slots:  # DISCARD
        state.seat = seat_after(state, state.seat)
        put_under_and_draw(state)
    elif state.phase == OFFERED:
        put_under_and_draw(state)
    else:
        state.passes += state.phase == DRAWN
        if state.passes == state.max_passes:
            finish(state, NOBODY)
        else:
            pass_on(state)


@kernel
def trade(state: State, slot: int) -> None:
    """Lay the card in hand face up in `slot`, and take out the card that lay there."""
    card, state.hand = state.hand, state.rows[state.seat, slot]
    lay_face_up(state, state.seat, slot, card)
    state.passes = 0
    if state.face_down[state.seat] == 0:
        finish(state, state.seat)
    elif no_card_fits(state):
        finish(state, NOBODY)
    elif state.advanced:
        state.phase = TRADED
    else:
        pass_on(state)


@kernel
def lay_face_up(state: State, seat: int, slot: int, card: int) -> None:
    state.rows[seat, slot] = card
    state.face_down[seat] -= 1
    low, high = state.low[seat], state.high[seat]
    for other in range(state.slots):
        low[other] = max(low[other], card if other >= slot else 0)
        high[other] = min(high[other], card if other <= slot else MAX_CARDS + 1)


@kernel
def pass_on(state: State) -> None:
    state.seat, state.phase = seat_after(state, state.seat), OFFERED


@kernel
def put_under_and_draw(state: State) -> None:
    state.stack[state.gap] = state.hand
    state.gap = place_in_stack(state, 1)
    state.hand, state.phase = state.stack[state.gap], DRAWN
    state.unseen = max(state.unseen - 1, 0)


@kernel
def place_in_stack(state: State, depth: int) -> int:
    """Where in the ring a card lies. The top card has depth 1, the bottom one `loose - 1`."""
    place = state.gap + depth
    return int(place - state.loose if place >= state.loose else place)


@kernel
def is_face_up(state: State, seat: int, slot: int) -> bool:
    return bool(state.low[seat, slot] == state.high[seat, slot])


@kernel
def fitting_slots(state: State, seat: int, card: int) -> int:
    """The slots with `low < card < high`."""
    return bits.under(state.low[seat], card) & ~bits.under(state.high[seat], card + 1)


@kernel
def no_card_fits(state: State) -> bool:
    for depth in range(state.loose):
        card = state.stack[place_in_stack(state, depth)] if depth else state.hand
        for seat in range(state.players):
            if fitting_slots(state, seat, card):
                return False
    return True
