"""The ids under which a player with memory knows its games, and its state for each."""

import weakref
from typing import Any

import numpy as np

from parlour.engine import Array


class IdRanges:
    """Gives each batch that shares a policy its own range of ids, as low as is free.

    Gymnasium's and SB3's in-process vector wrappers hand one opponent to many environments.
    """

    def __init__(self) -> None:
        self._claims: list[tuple[object, range]] = []

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        _in_use.add(self)  # A copy holds its ids before it next asks for them.

    def first(self, policy: object, size: int) -> int:
        _in_use.add(self)
        for claimant, ids in self._claims:
            if claimant is policy:
                return ids.start
        taken = [ids for other in _in_use for who, ids in other._claims if who is policy]
        start = 0
        for ids in sorted(taken, key=lambda ids: ids.start):
            if ids.start < start + size:
                start = max(start, ids.stop)
        self._claims.append((policy, range(start, start + size)))
        return start

    def keep_only(self, *policies: object) -> None:
        kept = set(map(id, policies))
        self._claims = [claim for claim in self._claims if id(claim[0]) in kept]


_in_use: weakref.WeakSet[IdRanges] = weakref.WeakSet()


class States:
    """A state for each id, as `act` is given them. The store grows to hold any id.

    A state whose shape starts with 0 may itself grow along that axis, as a transformer's cache
    does. The shorter states then get zeros in front.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any = np.float32) -> None:
        self._rows = np.zeros((0, *shape), dtype)

    def get(self, ids: Array, starts: Array, initial: Any = 0) -> Array:
        """A copy of each id's state, which is `initial` where a game starts."""
        self._pad(0, after=max(0, int(ids.max()) + 1 - len(self._rows)))
        self._rows[ids[starts]] = initial
        return self._rows[ids]

    def put(self, ids: Array, states: Any) -> None:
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
