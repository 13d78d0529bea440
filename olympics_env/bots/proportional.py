"""The bot `proportional`: our reading of the rulebook's advice."""

from olympics_env.rules import fitting_slots
from olympics_env.state import TRADED
from parlour.kit import State, bits, kernel, seat_after


@kernel
def proportional(state: State, key: int) -> int:
    """Put a card as far along its run as it is between the run's bounds."""
    passing, discarding = int(state.slots), int(state.slots + 1)
    if state.phase == TRADED:
        wanted = fitting_slots(state, seat_after(state, state.seat), state.hand)
        return discarding if wanted else passing
    run = fitting_slots(state, state.seat, state.hand)
    if not run:
        return passing
    first = bits.lowest(run)
    low, high = int(state.low[state.seat, first]), int(state.high[state.seat, first])
    return int(first + (state.hand - low - 1) * bits.count(run) // (high - low - 1))
