"""Runs slices of a batch on plain threads: Numba's `parallel=True` crashes in forked workers."""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

MAX_THREADS = 256
SMALLEST_SLICE = 1024  # Fewer games take less time than waking a thread.

# While a thread works on a slice, this event says whether its result is no longer wanted.
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def over_slices(work: Callable[[slice], T], size: int, threads: int) -> list[T]:
    """Return the results of `work` on slices that cover `size` games, in their order.

    A call from within `work` stays on its slice's thread. After an error or Ctrl-C, such a call is
    where the other slices stop. None is still at work when this returns or raises.
    """
    outer = _abandoned.get()
    if outer is not None and outer.is_set():
        raise CancelledError
    parts = min(threads, size // SMALLEST_SLICE)
    if parts < 2 or outer is not None:
        return [work(slice(size))]

    first, *rest = (slice(size * k // parts, size * (k + 1) // parts) for k in range(parts))
    abandoned = threading.Event()
    futures: list[Future[T]] = []
    try:
        for part in rest:
            futures.append(_pool(os.getpid()).submit(_on_slice, work, part, abandoned))
        results = [_on_slice(work, first, abandoned)]
        return results + [future.result() for future in futures]
    finally:
        abandoned.set()
        wait(futures)


def _on_slice(work: Callable[[slice], T], part: slice, abandoned: threading.Event) -> T:
    before = _abandoned.set(abandoned)
    try:
        return work(part)
    finally:
        _abandoned.reset(before)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork inherits no threads. It starts them as needed."""
    return ThreadPoolExecutor(MAX_THREADS, "parlour")


def cache_once(function: F) -> F:
    """As `functools.cache`, but threads that ask at the same time wait for one result."""
    remembered = functools.cache(function)
    lock = threading.Lock()

    @functools.cache  # Later calls need no lock.
    @functools.wraps(function)
    def one_at_a_time(*arguments: Any, **keywords: Any) -> Any:
        with lock:
            return remembered(*arguments, **keywords)

    return cast(F, one_at_a_time)
