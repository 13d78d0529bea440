"""Processes that start once, and then apply functions to many items."""

import collections
import contextlib
import itertools
import os
import pickle
import queue
import random
import subprocess
import sys
import threading
import warnings
import zlib
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, NamedTuple, Self, TypeVar

import cloudpickle  # type: ignore[import-untyped]
import numpy as np

from parlour.support import checks, jobs, options
from parlour.support.generators import generators_alive

MAX_JOBS = 256
AHEAD = 2  # Items that are handed out for each worker, so that none waits for the next.
# Unlike multiprocessing, this does not run the user's script again, which then needs no guard.
PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as w; w.serve()"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

Item = TypeVar("Item")
Result = TypeVar("Result")


class Request(NamedTuple):
    function: bytes | None  # None stands for the function of the request before.
    item: bytes


class Reply(NamedTuple):
    result: Any
    error: BaseException | None
    warnings: list[tuple[type[Warning], str]]


class Workers:
    """Does the work of `map` in `count` other processes, or in this one if `count` is 1.

    The processes start at the first `map`. Leaving the `with` block ends them at once, so their
    work must need no saving.
    """

    def __init__(self, count: int = 1) -> None:
        self.count = checks.integer(options.spelt("jobs"), count, 1, MAX_JOBS)
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(self.count)  # Each waits for one process at a time.
        self._all: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for worker in self._all:
            worker.process.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.close()

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Generator[Result, None, None]:
        """Give the function's result for each item, in order.

        Each worker has a copy of the function, and works a few items ahead. An error is raised when
        its item's turn comes, so a caller that stops early sees what one process would have shown.
        """
        if self.count == 1:
            yield from map(function, items)
            return
        pickled = _pickled(function)
        while len(self._all) < self.count:
            self._all.append(_Worker())
            self._idle.put(self._all[-1])
        futures = (self._threads.submit(self._call, pickled, _pickled(item)) for item in items)
        pending: collections.deque[Future[Reply]] = collections.deque()
        warned: set[type[Warning]] = set()  # Each copy of the function would say the same.
        try:
            pending.extend(itertools.islice(futures, AHEAD * self.count))
            while pending:
                reply = pending.popleft().result()
                pending.extend(itertools.islice(futures, 1))
                for category, text in reply.warnings:
                    if category not in warned:
                        warned.add(category)
                        warnings.warn(text, category, stacklevel=2)
                if reply.error:
                    raise reply.error
                yield reply.result
        finally:
            for future in pending:
                future.cancel()

    def _call(self, function: bytes, item: bytes) -> Reply:
        worker = self._idle.get()
        try:
            return worker.call(function, item)
        finally:
            self._idle.put(worker)


class _Worker:
    """One process, as its parent sees it."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers.
        )
        self._function: bytes | None = None

    def call(self, function: bytes, item: bytes) -> Reply:
        assert self.process.stdin and self.process.stdout
        request = Request(None if function is self._function else function, item)
        self._function = function
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            reply: Reply = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            cause = "it may have run out of memory, so try fewer jobs"
            raise ChildProcessError(f"the process of a job died: {cause}") from None
        return reply

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.process:
            pass  # Leaving this block closes the pipes, and waits for the process.


def _pickled(value: object) -> bytes:
    """Unlike pickle, cloudpickle can send a lambda, or what the running script defines."""
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, RuntimeError, pickle.PicklingError) as error:
        raise ValueError(
            f"with several jobs each player is copied to other processes, and that failed: {error}"
            ". Use one job, or a function in a module that makes what it needs when it is imported"
        ) from error


def serve() -> None:
    """Answer the parent's requests. This is the whole life of a worker."""
    incoming, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a player prints must not get among the replies.
    sys.stdout = sys.stderr
    requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    function = _Function(b"")
    while True:
        request = requests.get()
        if request.function:
            function = _Function(request.function)
        replies.write(cloudpickle.dumps(function.reply(request.item)))
        replies.flush()


def _listen(incoming: IO[bytes], requests: queue.SimpleQueue[Request]) -> None:
    """Pass each request on. If the parent dies, end this process even in the middle of its work."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)


class _Function:
    """A worker's copy of the function."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._function: Callable[[Any], Any] | None = None
        self._generators: list[Any] = []

    def reply(self, item: bytes) -> Reply:
        result, error = None, None
        with warnings.catch_warnings(record=True) as caught:
            try:
                result = self._call(item)
            except BaseException as raised:
                error = jobs.portable(raised)
        return Reply(result, error, [(each.category, str(each.message)) for each in caught])

    def _call(self, item: bytes) -> Any:
        if self._function is None:
            self._function = pickle.loads(self._pickled)
            self._generators = generators_alive()
        # Every worker starts with the same copy of a user's generator. Left alone, they would all
        # repeat one stream, and their games would not be independent.
        for number, generator in enumerate(self._generators):
            _reseed(generator, zlib.crc32(item, number))
        return self._function(pickle.loads(item))


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(seed).state
    else:
        generator.manual_seed(seed)
