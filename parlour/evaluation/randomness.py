"""Notices when a player draws random numbers, however seldom they change its action."""

import contextlib
import cProfile
import dis
import os
import pickle
import random
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numba
import numpy as np

from parlour.support.generators import generators_alive

_CLOCKS = {time.time, time.monotonic, time.perf_counter, time.process_time}
_CLOCKS |= {time.time_ns, time.monotonic_ns, time.perf_counter_ns, time.process_time_ns}


class Watch:
    """Watches each generator that is alive now, and the sources from which a new one is seeded.

    Libraries read the clock to log and to cache, so only the code of `module` may not do that.
    """

    def __init__(self, module: str) -> None:
        self.noticed: str | None = None  # What was drawn from, while it last watched.
        self._module = module
        self._generators = generators_alive(np.random.SeedSequence)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self.noticed = None
        before = self._states()
        with _profiling(self._notice_call):
            yield
        if self._states() != before:
            self.noticed = "a random generator"

    def _states(self) -> list[Any]:
        return [*map(_state_of, self._generators), *_numbas_states()]

    def _notice_call(self, frame: FrameType, event: str, called: Any) -> None:
        if event != "c_call":
            return
        unseeded = frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None
        if unseeded or called is os.urandom or called.__qualname__ == "Generator.seed":  # In torch.
            self.noticed = "the system's randomness"
        elif called in _CLOCKS and frame.f_globals.get("__name__") == self._module:
            self.noticed = "the clock"


def reads_its_key(bot: Callable[..., int]) -> bool:
    """Whether the code of a compiled bot, `(state, key)`, makes any use of the key."""
    code = getattr(bot, "py_func", bot).__code__
    key = code.co_varnames[1]
    # From Python 3.13, one instruction may load two names.
    operands = (each.argval for each in dis.get_instructions(code) if "LOAD" in each.opname)
    return any(key in (names if isinstance(names, tuple) else [names]) for names in operands)


def _state_of(generator: Any) -> object:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.BitGenerator | np.random.SeedSequence):
        return pickle.dumps(generator.state)  # It may hold arrays.
    return generator.get_state().numpy().tobytes()


def _numbas_states() -> list[Any]:
    """Compiled code has two generators of its own, which Numba shows in no public way."""
    helpers: Any = numba._helperlib
    pointers = helpers.rnd_get_np_state_ptr(), helpers.rnd_get_py_state_ptr()
    return [helpers.rnd_get_state(pointer) for pointer in pointers]


@contextlib.contextmanager
def _profiling(notice: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    previous = sys.getprofile()
    sys.setprofile(notice)
    try:
        yield
    finally:
        if isinstance(previous, cProfile.Profile):  # Python 3.11 cannot set it as a function.
            previous.enable()
        else:
            sys.setprofile(previous)
