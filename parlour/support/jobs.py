"""Runs jobs, in this process or in several, and lets them save before a signal ends them."""

import _thread
import contextlib
import multiprocessing
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.context import SpawnProcess
from typing import Any, TypeVar, cast

import cloudpickle  # type: ignore[import-untyped]

PATIENCE = 5  # Seconds, after which a second Ctrl-C does not wait. A launcher may repeat one.
DIED = "a job's process died: it ran out of memory, or your script lacks if __name__ == '__main__'"

Result = TypeVar("Result")


def run_all(jobs: Sequence[Callable[[], Result]], at_once: int, bar: Any = iter) -> list[Result]:
    """An error in one job interrupts the others, as Ctrl-C would. `bar` may be a `tqdm`."""
    if min(at_once, len(jobs)) <= 1:
        return [job() for job in bar(jobs)]
    with sigterm_as_ctrl_c(), contextlib.closing(_in_processes(jobs, at_once)) as finished:
        results = dict(iter(bar(finished)))
    return [results[number] for number in range(len(jobs))]


def _in_processes(
    jobs: Sequence[Callable[[], Result]], at_once: int
) -> Generator[tuple[int, Result], None, None]:
    """Each job has a process of its own, since a pool hangs if a signal ends an idle worker."""
    context = multiprocessing.get_context("spawn")
    waiting = list(enumerate(jobs))
    running: dict[Connection, tuple[int, SpawnProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                number, job = waiting.pop(0)
                ours, theirs = context.Pipe()
                # Unlike pickle, cloudpickle can send a class that a notebook defines.
                process = context.Process(target=_work, args=(cloudpickle.dumps(job), theirs))
                process.start()
                theirs.close()
                running[ours] = number, process
            pipe = cast(Connection, wait(list(running))[0])
            try:
                result, error = pickle.loads(pipe.recv_bytes())
            except (EOFError, ConnectionError):
                raise ChildProcessError(DIED) from None
            if error:
                raise error
            number, process = running.pop(pipe)
            process.join()
            yield number, result
    finally:
        for pipe in running:
            pipe.close()  # This interrupts its job.
        for _, process in running.values():
            process.join()


def _work(job: bytes, parent: Connection) -> None:
    def watch() -> None:
        parent.poll(None)  # It returns once the parent has closed its end, or has died.
        while True:  # Again and again, since a finaliser can swallow an interruption.
            _thread.interrupt_main(signal.SIGTERM)
            time.sleep(PATIENCE)

    for number in signal.SIGINT, signal.SIGTERM:  # The parent passes Ctrl-C on.
        signal.signal(number, signal.SIG_IGN)
    try:
        with sigterm_as_ctrl_c():
            threading.Thread(target=watch, daemon=True).start()
            outcome: Any = pickle.loads(job)(), None
    except BaseException as error:
        outcome = None, portable(error)
    with contextlib.suppress(OSError):
        parent.send_bytes(cloudpickle.dumps(outcome))


def portable(error: BaseException) -> BaseException:
    """An error that the parent can rebuild, which one with arguments of its own may not be."""
    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(trace)
    return error


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    return _handling(signal.default_int_handler, signal.SIGTERM)


@contextlib.contextmanager
def signals_put_off() -> Iterator[list[float]]:
    """Give the times of each Ctrl-C and SIGTERM so far, for the block to act on when it can."""
    heard: list[float] = []

    def note(number: int, frame: object) -> None:
        heard.append(time.monotonic())
        if number == signal.SIGINT and heard[-1] - heard[0] > PATIENCE:
            raise KeyboardInterrupt

    with _handling(note, signal.SIGINT, signal.SIGTERM):
        yield heard
    if heard:
        raise KeyboardInterrupt


@contextlib.contextmanager
def _handling(handler: Any, *numbers: int) -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()  # No other may set one.
    before = {number: signal.signal(number, handler) for number in numbers if in_main}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
