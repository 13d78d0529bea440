"""What lets a seed repeat a run, and leaves the caller's program as it was."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

# The three generators belong to the whole process, so threads must take turns with them.
_generators = threading.RLock()


def seed_everything(seed: int) -> None:
    """A user's network may draw from any of the three generators."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)


@contextlib.contextmanager
def fork_rng() -> Iterator[None]:
    """Have the generators to this thread alone, and put them back as they were."""
    with _generators:
        python, numpy = random.getstate(), np.random.get_state(legacy=False)
        try:
            with torch.random.fork_rng(devices=[]):
                yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Set torch up for a run, whatever the caller had set, and put the caller's state back after.

    These networks are too small to gain from more threads, and results would depend on how many.
    Denormal numbers are slow, so they are rounded to 0.
    """
    with fork_rng(), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)
