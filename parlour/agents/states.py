"""What an agent with a memory keeps for each game that it plays."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from parlour.engine import Array


class States:
    """A state for each id, as `act` is given them. The store grows to hold any id.

    A state whose shape starts with 0 may itself grow along that axis, as a transformer's cache
    does. The shorter states then get zeros in front.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> None:
        self._rows = np.zeros((0, *shape), dtype)

    def get(self, ids: Array, starts: Array, initial: ArrayLike = 0) -> Array:
        """A copy of each id's state, which is `initial` where a game starts."""
        self._pad(0, after=max(0, int(ids.max()) + 1 - len(self._rows)))
        self._rows[ids[starts]] = initial
        return self._rows[ids]

    def put(self, ids: Array, states: Array) -> None:
        grown = states.shape[1] - self._rows.shape[1]
        self._pad(1, before=grown)
        self._rows[ids] = states
        if grown:  # Drop the padding that no game needs, or it would pile up from game to game.
            used = self._rows.any(0).reshape(states.shape[1], -1).any(1)
            self._rows = self._rows[:, used.argmax() :]

    def _pad(self, axis: int, before: int = 0, after: int = 0) -> None:
        if before or after:
            widths = [(before, after) if k == axis else (0, 0) for k in range(self._rows.ndim)]
            self._rows = np.pad(self._rows, widths)
