"""Runs slices of a batch on plain threads: Numba's `parallel=True` crashes in forked workers."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 256
SMALLEST_SLICE = 1024  # Fewer games take less time than waking a thread.


def sum_over_slices(work: Callable[[slice], int], size: int, threads: int) -> int:
    """The sum of `work` over slices that cover `size` games."""
    parts = max(1, min(threads, size // SMALLEST_SLICE))
    first, *rest = (slice(size * k // parts, size * (k + 1) // parts) for k in range(parts))
    futures = [_pool(os.getpid()).submit(work, part) for part in rest]
    try:
        return work(first) + sum(future.result() for future in futures)
    finally:
        wait(futures)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits no threads. It starts them as needed."""
    return ThreadPoolExecutor(MAX_THREADS, "parlour")
