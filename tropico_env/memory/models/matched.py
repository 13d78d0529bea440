"""Gives the general references the same number of parameters."""

import bisect
from collections.abc import Callable

from tropico_env.memory.models.base import Memory, parameters
from tropico_env.memory.models.delta import Delta


def match_size(memory: Memory, build: Callable[[int], None]) -> None:
    """Call `build` last with the size that takes `memory` nearest to the delta rule's count."""
    budget = parameters(Delta(memory.layout))

    def excess(size: int) -> int:
        build(size)
        return parameters(memory) - budget

    sizes = range(1, 256)
    above = sizes[bisect.bisect(sizes, 0, key=excess)]
    build(min(above - 1, above, key=lambda size: abs(excess(size))))
