"""Every seat of every game: the interface for self-play and search."""

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from parlour.display.window import Window
from parlour.engine import Array, Turn
from parlour.players.view import View
from parlour.support import checks

if TYPE_CHECKING:
    from parlour.players.runner import Runner


class Batch(View):
    """Games in which you move for whichever seat is next.

    `parlour.batch` makes one, and so do a search's `request.simulate` and a learner's `task.batch`.

    Attributes:
        autoreset: Whether a game is dealt again as soon as it ends.
    """

    def __init__(
        self,
        runner: "Runner",
        autoreset: bool = False,
        render_mode: str | None = None,
        spectator: bool = False,
        diagnostics: bool = False,
        /,
    ) -> None:
        self._watch(runner, render_mode, spectator, diagnostics)
        self.autoreset = checks.flag("autoreset", autoreset)

    def __len__(self) -> int:
        return len(self._games)

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Turn:
        """Deal every game afresh: its next deal, the first of `seed`, or `options["deal"]`."""
        return self._finished(self._runner.reset(seed, deals=self._fixed_deal(options)))

    def step(self, actions: ArrayLike) -> Turn:
        """Play one of `actions` in each game.

        With autoreset, a game that ends is dealt again at once: `seat`, `observation`, `mask` and
        `info` are of the new game, and the rest of the old. Without, it stays done.
        """
        turn = self._runner.step(actions)
        if self.autoreset and len(ended := turn.done.nonzero()[0]):
            self._runner.deal_again(ended, turn)
        return self._finished(turn)

    def observe(self) -> Turn:
        """Return where the games stand now, with no rewards."""
        return self._finished(self._runner.current())

    def select(
        self,
        indices: Sequence[int] | Array,
        *,
        seed: int | None = None,
        autoreset: bool | None = None,
    ) -> Self:
        """Return an independent batch of copies of the games at `indices`, which may repeat.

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
        """Shuffle what the seat to move has not seen, and renew the random numbers, by `seed`."""
        self._runner.check_ready()
        self._games.redeal(seed)

    def states(self) -> Array:
        """Return a copy of each game's true state, for the game's own kernels to work on."""
        self._runner.check_ready()
        return self._games.states.take(self._games.everyone)

    def load(self, states: Array) -> None:
        """Go on from these `states`, one for each game. They are not checked against the rules."""
        if not self._games.episodes["number"].any():  # Seats and keys come with a deal.
            self._runner.reset()
        self._games.load(states)

    def _finished(self, turn: Turn) -> Turn:
        turn.rewards = turn.rewards.astype(np.float32)
        turn.info = self._diagnostics(turn.seat)
        self._show()
        return turn
