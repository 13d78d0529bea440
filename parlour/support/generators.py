"""The random generators from which a user's network or player may draw.

The global ones are Python's, NumPy's and, if it has been imported, torch's.
"""

import contextlib
import gc
import random
import sys
import threading
from collections.abc import Iterator
from typing import Any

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


def generators_alive(*other_kinds: type) -> list[Any]:
    """Return every generator in this process that has a state, a user's own included."""
    kinds = [random.Random, np.random.BitGenerator, *other_kinds]
    if torch := sys.modules.get("torch"):
        kinds.append(torch.Generator)
    listed = gc.get_objects()
    # The collector lists neither torch's generators nor a dict of them, but only what holds those.
    held = gc.get_referents(*listed)
    unlisted = [each for each in held if type(each) is dict and not gc.is_tracked(each)]
    objects = held + gc.get_referents(*unlisted) + listed
    wanted = {kind for kind in set(map(type, objects)) if issubclass(kind, tuple(kinds))}
    wanted.discard(random.SystemRandom)  # It has no state, and calls `os.urandom`.
    return list({id(each): each for each in objects if type(each) in wanted}.values())


def _seed_on_the_cpu(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
