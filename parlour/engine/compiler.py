"""Compilation with Numba, and a cache on disk that notices an edit to any kernel."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_options: dict[Callable[..., Any], dict[str, Any]] = {}


def kernel(function: F) -> F:
    """Let compiled code call `function`, which allocates nothing. It stays callable from Python."""
    # Without Numba's runtime, a view of an array costs no reference counting.
    return _register(function, _nrt=False, forceinline=True)


def allocating_kernel(function: F) -> F:
    """As `kernel`, for a function that makes arrays."""
    return _register(function, _nrt=True)


def _register(function: F, **options: bool) -> F:
    _options[function] = {"error_model": "numpy", **options}
    register_jitable(**_options[function])(function)
    return function


@functools.cache
def compiled(function: F, record: np.dtype[Any] | None = None) -> F:
    """The entry point through which Python calls a kernel. It compiles at its first call.

    Give `record` where the kernel serves several record types: processes that compile at the same
    time can corrupt a cache file that holds more than one signature.
    """
    assert isinstance(function, FunctionType)
    parts = [record, numba.config.BOUNDSCHECK, *_ingredients(function, (), set())]
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()
    named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    named.__qualname__ = f"{function.__name__}_{digest}"
    entry: Any = numba.njit(nogil=True, **_options[function])(named)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        entry.enable_caching()
    return entry  # type: ignore[no-any-return]


def _ingredients(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[object]:
    """All the code and constants that a kernel reaches. Numba itself watches one file only."""
    if isinstance(value, FunctionType) and value in _options and value not in seen:
        seen.add(value)
        names = value.__code__.co_names
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield _options[value], value.__defaults__
        for used in [value.__code__, *cells, *map(value.__globals__.get, names)]:
            yield from _ingredients(used, names, seen)
    elif isinstance(value, ModuleType):
        for used in map(vars(value).get, names):
            if not isinstance(used, ModuleType):
                yield from _ingredients(used, (), seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, (), seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, (), seen)
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    elif isinstance(value, int | float | str | np.generic | np.dtype):
        yield value
