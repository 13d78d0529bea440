"""What lets a seed repeat a run, and leaves the caller's program as it was."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch


def seed_everything(seed: int) -> None:
    """A user's network may draw from any of the three generators."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.manual_seed(seed)


@contextlib.contextmanager
def fork_rng() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state(legacy=False)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from more threads, and results would depend on how many.

    It also rounds denormal numbers, which are slow, to 0. The caller's state is put back after.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with fork_rng():
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
