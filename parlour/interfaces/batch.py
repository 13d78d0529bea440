"""Every seat of every game: the interface for self-play and search."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from parlour.engine import Array, Turn
from parlour.interfaces.base import Interface, keywords_for
from parlour.interfaces.window import Window
from parlour.support import checks


class Batch(Interface):
    """So many `games`, in which you move for whichever seat is next. `parlour.batch` makes one.

    Args:
        seed: Decides the deals and every other random event.
        autoreset: Deal a game again as soon as it ends. It is kept as an attribute.
        threads: How many may share a step. Each takes at least 1,024 games.
        **keywords: Those of every `Interface`.
    """

    def __init__(
        self,
        games: int,
        *,
        seed: int | None = None,
        autoreset: bool = True,
        threads: int = 1,
        **keywords: Any,
    ) -> None:
        super().__init__(games, {"threads": threads}, **keywords)
        self.autoreset = checks.flag("autoreset", autoreset)
        if seed is not None:
            self._games.seed(seed)

    def __len__(self) -> int:
        return len(self._games)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Turn:
        """Deal every game afresh: its next deal, the first of `seed`, or `options["deal"]`."""
        return self._finished(self._runner.reset(seed, deals=self._fixed_deal(options)))

    def step(self, actions: Any) -> Turn:
        """Play one of `actions` in each game.

        With autoreset, a game that ends is dealt again at once: `seat`, `observation`, `mask` and
        `info` are of the new game, and the rest of the old. Without, it stays done.
        """
        turn = self._runner.step(actions)
        if self.autoreset and len(ended := turn.done.nonzero()[0]):
            self._runner.deal_again(ended, turn)
        return self._finished(turn)

    def observe(self) -> Turn:
        """Where the games stand now, with no rewards."""
        return self._finished(self._runner.current())

    def select(
        self, indices: Any, *, seed: int | None = None, autoreset: bool | None = None
    ) -> Self:
        """An independent batch of copies of the games at `indices`, which may repeat.

        A copy goes on just as its original would, unless `seed` gives each its own random numbers.
        `autoreset` is this batch's, unless it is given.
        """
        self._runner.check_ready()
        if getattr(indices, "ndim", 0) or checks.is_sequence(indices):
            self._games.check_size(len(indices))  # Before a long one is copied.
        which = checks.integers("indices", indices)
        if which.ndim != 1 or not which.size or which.min() < 0 or which.max() >= len(self):
            raise ValueError(
                f"indices must be a sequence within 0 to {len(self) - 1}, "
                f"not {checks.shown(indices)}"
            )
        twin = copy.copy(self)
        twin._runner = self._runner.select(which)
        twin._games, twin._window = twin._runner.games, Window(self._window.title)
        if autoreset is not None:
            twin.autoreset = checks.flag("autoreset", autoreset)
        if seed is not None:
            twin._games.reseed(seed)
        return twin

    def redeal(self, seed: int | None = None) -> None:
        """Shuffle what nobody has seen, and renew the random numbers, by `seed` and by game."""
        self._runner.check_ready()
        self._games.redeal(seed)

    def _finished(self, turn: Turn) -> Turn:
        turn.rewards = turn.rewards.astype(np.float32)
        turn.info = self._diagnostics(turn.seat)
        self._show()
        return turn


def batch(id: str, games: int, **keywords: Any) -> Batch:
    """So many `games` of `id`, in which you play every seat.

    The `keywords` are the game's settings, and `seed`, `autoreset`, `threads`, `on_illegal`,
    `render_mode`, `spectator` and `diagnostics`.
    """
    return Batch(games, **keywords_for(Batch, id, keywords))


def load_states(games: Batch, states: Array) -> None:
    """Go on from these states, which are not checked."""
    if not games._games.episodes["number"].any():  # Seats and keys come with a deal.
        games._runner.reset()
    games._games.load(states)
