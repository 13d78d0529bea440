"""The bots of Mémo Tropico. They read a counter only where their notebook has it."""

from parlour.kit import Bot, State, any_of, bits, kernel
from tropico_env.rules import legal, possible_places
from tropico_env.settings import NO_NOTEBOOK, Settings
from tropico_env.state import DROP, GUESS

NEVER = 1 << 62


@kernel
def recent(state: State, key: int) -> int:
    """Keeps the counters that it saw last."""
    return drop(state, False) if state.step == DROP else pick_or_guess(state, key)


@kernel
def card_counter(state: State, key: int) -> int:
    """Keeps the counters whose animals have the most cards to come."""
    return drop(state, True) if state.step == DROP else pick_or_guess(state, key)


@kernel
def pick_or_guess(state: State, key: int) -> int:
    return any_of(key, possible_places(state) if state.step == GUESS else legal(state))


@kernel
def drop(state: State, counting: bool) -> int:
    """The entry that is worth least: by cards to come if counting, then by age, then by place."""
    least, entries = NEVER, state.notebooks[state.seat]
    while entries:
        place, entries = bits.lowest(entries), bits.without_lowest(entries)
        worth = state.shown_at[place] << 8 | place  # One number to sort by.
        if counting:
            spared = state.card_up and state.animal[place] == state.card.named
            worth |= spared << 60 | state.unturned[state.animal[place]] << 40
        least = min(least, worth)
    return least & 0xFF


def perception(settings: Settings) -> dict[str, int]:
    """Bots track three covers, wherever the settings allow a notebook."""
    return {} if settings.memory_task else {"notebook": min(3, settings.covers)}


def needs_notebook(settings: Settings, seat: int) -> None:
    if settings.memory_task:
        raise ValueError(
            f"the bots 'recent' and 'card_counter' need a notebook, which {settings.memory_task} "
            "rules out: its yardsticks are BayesFilter and Believer, in tropico_env.memory"
        )
    if settings.memory(seat) == NO_NOTEBOOK:
        raise ValueError(
            f"the bots 'recent' and 'card_counter' need a notebook, and seat {seat} has "
            f"notebook=None; give it one of 0 to {settings.covers} entries"
        )


BOTS = {
    "recent": Bot(kernel=recent, check=needs_notebook),
    "card_counter": Bot(kernel=card_counter, check=needs_notebook),
}
