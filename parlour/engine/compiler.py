"""Compilation with Numba: kernels, and the entry points through which Python calls them."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.extending import lower_builtin, type_callable

from parlour.engine import linking
from parlour.engine.fingerprint import RECIPES
from parlour.engine.threads import cache_once

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Let compiled code call `function`, which allocates nothing. It stays callable from Python."""
    # Without Numba's runtime, a view of an array costs no reference counting.
    return _register(function, _nrt=False, forceinline=True)


def allocating_kernel(function: F) -> F:
    """As `kernel`, for a `function` that makes arrays."""
    return _register(function, _nrt=True, forceinline=False)


def _register(function: F, **options: bool) -> F:
    RECIPES[function] = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}
    linking.declare(function)
    return function


def built_by(build: Callable[..., Any], returns: types.Type = types.int64) -> Callable[[F], F]:
    """In compiled code, `build` writes the function as LLVM, with a result of type `returns`."""

    def register(function: F) -> F:
        RECIPES[function] = build
        result_type = functools.wraps(function)(lambda *arguments: returns)
        type_callable(function)(lambda context: result_type)
        lower_builtin(function, types.VarArg(types.Any))(build)
        return function

    return register


@cache_once
def compiled(function: F, state_type: np.dtype[Any] | None = None) -> F:
    """The entry point through which Python calls the kernel `function`, compiled at need.

    Give `state_type` where the kernel serves several, so that each has its own entry point.
    """
    if numba.config.DISABLE_JIT:
        raise ValueError("Parlour's games run only when compiled: unset NUMBA_DISABLE_JIT")
    return linking.entry_point(function)  # type: ignore[no-any-return]
