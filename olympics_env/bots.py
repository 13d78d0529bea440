"""The bots of Animal Olympics. None reads a face-down card or the unseen part of the stack."""

from olympics_env import champion, planner, search
from olympics_env.rules import fitting_slots
from olympics_env.state import TRADED
from parlour.engine import bits
from parlour.engine.compiler import kernel
from parlour.engine.game import Bot
from parlour.engine.record import Record, seat_after


@kernel
def proportional(game: Record, luck: int) -> int:
    """The rulebook's advice: put a card as far along its run as it is between the run's bounds."""
    passing, discarding = int(game.slots), int(game.slots + 1)
    if game.phase == TRADED:
        wanted = fitting_slots(game, seat_after(game, game.seat), game.hand)
        return discarding if wanted else passing
    run = fitting_slots(game, game.seat, game.hand)
    if not run:
        return passing
    first = bits.lowest(run)
    low, high = int(game.low[game.seat, first]), int(game.high[game.seat, first])
    return int(first + (game.hand - low - 1) * bits.count(run) // (high - low - 1))


BOTS = {
    "proportional": Bot(kernel=proportional),
    "planner": planner.BOT,
    "search": search.BOT,
    "champion": champion.BOT,
}
