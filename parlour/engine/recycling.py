"""Large arrays, on the memory of ones that the caller has dropped.

The system maps and clears a large array afresh each time, which adds a quarter to a step.
"""

import weakref
from collections import deque

import numpy as np

from parlour.engine.state import Array

LARGE = 8 << 20  # Numbers, or 32 MiB. The allocator itself reuses smaller blocks.

# By size. Only the arrays in use keep a spare alive, so no memory outlasts them.
_spares: weakref.WeakValueDictionary[int, deque[Array]] = weakref.WeakValueDictionary()


def empty(rows: int, columns: int) -> Array:
    """As `np.empty`, of float32."""
    if rows * columns < LARGE:
        return np.empty((rows, columns), np.float32)
    spare = _spares.setdefault(rows * columns, deque(maxlen=1))
    try:
        memory = spare.pop()
    except IndexError:
        memory = np.empty(rows * columns, np.float32)
    # Behind a memoryview, `lent` is the base of all its views, and so the last of them to die.
    lent = np.frombuffer(memory.data, np.float32)
    weakref.finalize(lent, spare.append, memory)
    return lent.reshape(rows, columns)
