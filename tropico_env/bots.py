"""The bots of Mémo Tropico. They read a counter only where their notebook has it."""

from parlour.engine import bits
from parlour.engine.compiler import kernel
from parlour.engine.game import Bot
from parlour.engine.record import Record
from parlour.engine.streams import any_of
from tropico_env.rules import legal
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import DROP, GUESS, NAMED

NEVER = 1 << 62


@kernel
def recent(game: Record, luck: int) -> int:
    """Keeps the counters that it saw last."""
    return drop(game, False) if game.step == DROP else pick_or_guess(game, luck)


@kernel
def card_counter(game: Record, luck: int) -> int:
    """Keeps the counters whose animals have the most cards to come."""
    return drop(game, True) if game.step == DROP else pick_or_guess(game, luck)


@kernel
def pick_or_guess(game: Record, luck: int) -> int:
    places = legal(game)
    if game.step == GUESS:
        entries = game.notebooks[game.seat]
        places &= ~entries
        while entries:
            place, entries = bits.lowest(entries), bits.without_lowest(entries)
            if game.animal[place] == game.card[NAMED]:
                return place
    return any_of(luck, places)


@kernel
def drop(game: Record, counting: bool) -> int:
    """The entry that is worth least: by cards to come if counting, then by age, then by place."""
    least, entries = NEVER, game.notebooks[game.seat]
    while entries:
        place, entries = bits.lowest(entries), bits.without_lowest(entries)
        worth = game.shown_at[place] << 8 | place
        if counting:
            spared = game.card_up and game.animal[place] == game.card[NAMED]
            worth |= spared << 60 | game.unturned[game.animal[place]] << 40
        least = min(least, worth)
    return least & 0xFF


def needs_notebook(settings: Settings, seat: int) -> None:
    if settings.memory(seat) == NO_NOTEBOOK:
        raise ValueError(
            f"the bots 'recent' and 'card_counter' need a notebook, and seat {seat} has "
            f"notebook=None; give it one of 0 to {settings.covers} entries"
        )


BOTS = {
    "recent": Bot(kernel=recent, check=needs_notebook),
    "card_counter": Bot(kernel=card_counter, check=needs_notebook),
}
