"""The ids under which a player with memory knows its games."""

import weakref
from typing import Any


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
