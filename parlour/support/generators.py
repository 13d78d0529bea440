"""The global random generators, from which a user's network or player may draw.

They are Python's, NumPy's and, if it has been imported, torch's.
"""

import contextlib
import random
import sys
import threading
from collections.abc import Iterator

import numpy as np

_turn = threading.RLock()  # They belong to the whole process, so threads must take turns.


def seed_everything(seed: int) -> None:
    _seed_on_the_cpu(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)  # This seeds the accelerators too.


@contextlib.contextmanager
def fork_rng(seed: int | None = None) -> Iterator[None]:
    """Have the generators to this thread alone, from `seed` if one is given, and put them back."""
    torch = sys.modules.get("torch")
    with _turn, torch.random.fork_rng(devices=[]) if torch else contextlib.nullcontext():
        python, numpy = random.getstate(), np.random.get_state(legacy=False)
        try:
            if seed is not None:
                _seed_on_the_cpu(seed)
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


def _seed_on_the_cpu(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
