"""What lets a seed repeat a run, and leaves the caller's program as it was."""

import contextlib
from collections.abc import Iterator

import torch

from parlour.support.generators import fork_rng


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
