"""Runs jobs, in this process or in several, and lets them save before a signal ends them."""

import _thread
import contextlib
import multiprocessing
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

PATIENCE = 5  # Seconds, after which a second Ctrl-C does not wait. A launcher may repeat one.
_called_off = threading.Event()  # In a job's process.


def run_all(jobs: Sequence[Callable[[], Any]], at_once: int, bar: Any = iter) -> list[Any]:
    """An error in one job interrupts the others, as Ctrl-C would. `bar` may be a `tqdm`."""
    if min(at_once, len(jobs)) <= 1:
        return [job() for job in bar(jobs)]
    theirs, ours = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(at_once, multiprocessing.get_context("spawn"), _prepare, (theirs,))
    with sigterm_as_ctrl_c(), pool, ours:
        # Unlike pickle, cloudpickle can send a class that a notebook defines.
        futures = [pool.submit(_run, cloudpickle.dumps(job)) for job in jobs]
        for future in bar(as_completed(futures)):
            future.result()
    return [pickle.loads(future.result()) for future in futures]


def _prepare(parent: Any) -> None:
    def watch() -> None:
        parent.poll(None)  # It returns once the parent has closed its end, or has died.
        _called_off.set()
        _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Between jobs.
    threading.Thread(target=watch, daemon=True).start()


def _run(job: bytes) -> Any:
    with _handled(signal.default_int_handler, signal.SIGINT):
        if _called_off.is_set():
            raise KeyboardInterrupt
        return cloudpickle.dumps(pickle.loads(job)())


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    return _handled(signal.default_int_handler, signal.SIGTERM)


@contextlib.contextmanager
def signals_put_off() -> Iterator[list[float]]:
    """Give the times of each Ctrl-C and SIGTERM so far, for the block to act on when it can."""
    heard: list[float] = []

    def note(number: int, frame: object) -> None:
        heard.append(time.monotonic())
        if number == signal.SIGINT and heard[-1] - heard[0] > PATIENCE:
            raise KeyboardInterrupt

    with _handled(note, signal.SIGINT, signal.SIGTERM):
        yield heard
    if heard:
        raise KeyboardInterrupt


@contextlib.contextmanager
def _handled(handler: Any, *numbers: int) -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()  # No other may set one.
    before = {number: signal.signal(number, handler) for number in numbers if in_main}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
