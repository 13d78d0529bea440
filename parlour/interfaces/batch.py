"""`parlour.batch`, in which the caller plays every seat."""

import inspect
from typing import Any

from parlour import registry
from parlour.engine import Games
from parlour.interfaces.base import keywords_for
from parlour.players import Runner
from parlour.players.batch import Batch


def batch(id: str, games: int, **keywords: Any) -> Batch:
    """Make so many `games` of `id`, in which you play every seat.

    The `keywords` are the game's settings, and these: `seed` decides the deals and all other luck.
    If `autoreset` is False, a game that ends stays done. `threads` is how many may share a step.
    `on_illegal`, `render_mode`, `spectator` and `diagnostics` are those of every `Interface`.
    """
    return new_batch(games, **keywords_for(OPTIONS, id, keywords))


def new_batch(
    size: int,
    /,
    *,
    seed: int | None = None,
    autoreset: bool = True,
    threads: int = 1,
    on_illegal: str = "forfeit",
    render_mode: str | None = None,
    spectator: bool = False,
    diagnostics: bool = False,
    **settings: Any,
) -> Batch:
    """As `batch`, where `settings` has the address of the `game` in place of an id."""
    game, checked = registry.configure(settings.pop("game"), settings, OPTIONS)
    games = Games(game, checked, size, on_illegal=on_illegal, threads=threads)
    if seed is not None:
        games.seed(seed)
    return Batch(Runner(games), autoreset, render_mode, spectator, diagnostics)


OPTIONS = inspect.getfullargspec(new_batch).kwonlyargs
