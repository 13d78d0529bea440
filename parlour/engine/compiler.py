"""Compilation with Numba: kernels, and the entry points through which Python calls them.

Left alone, Numba optimises each function and makes machine code of it, and then does so again
inside each of its callers. Here that is done once, for the entry point, which halves the time.
"""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

from parlour.engine import cache, fingerprint

F = TypeVar("F", bound=Callable[..., Any])

# How each function is compiled: with these options of Numba's, or by this builder of LLVM code.
_recipes: dict[Callable[..., Any], Any] = {}


def kernel(function: F) -> F:
    """Let compiled code call `function`, which allocates nothing. It stays callable from Python."""
    # Without Numba's runtime, a view of an array costs no reference counting.
    return _register(function, _nrt=False, forceinline=True)


def allocating_kernel(function: F) -> F:
    """As `kernel`, for a function that makes arrays."""
    return _register(function, _nrt=True, forceinline=False)


def built_by(build: Callable[..., Any]) -> Callable[[F], F]:
    """For a function that returns an integer: in compiled code, `build` writes it as LLVM."""

    def register(function: F) -> F:
        _recipes[function] = build
        _declare(function, lambda arguments, keywords: types.int64(*arguments), build)
        return function

    return register


@functools.cache
def compiled(function: F, record: np.dtype[Any] | None = None) -> F:
    """The entry point through which Python calls a kernel. It compiles at its first call.

    Where a kernel serves several record types, each `record` gets an entry point of its own.
    """
    if numba.config.DISABLE_JIT:
        raise ValueError("Parlour's games run only when compiled: unset NUMBA_DISABLE_JIT")
    options = _recipes[function] | {"forceinline": False}  # Or its wrapper would hold a copy.
    entry: Any = numba.njit(nogil=True, pipeline_class=_EntryCompiler, **options)(function)
    entry._cache = cache.Cache(functools.partial(_name, function))
    return entry  # type: ignore[no-any-return]


def _register(function: F, **options: bool) -> F:
    _recipes[function] = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def signature_of(arguments: Any, keywords: Any) -> Any:
        entry: Any = compiled(function)
        parameters, arguments = entry.fold_argument_types(arguments, keywords)
        return _callee(function, tuple(arguments)).signature.replace(pysig=parameters)

    def call(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        callee = _callee(function, signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(code, callee.fndesc, signature, arguments)

    _declare(function, signature_of, call)
    return function


def _declare(function: Any, signature_of: Callable[..., Any], build: Callable[..., Any]) -> None:
    """Tell Numba the types of a call to `function`, and how to write the call's code."""
    members = {"key": staticmethod(function), "generic": staticmethod(signature_of)}
    template = type(function.__name__, (templates.AbstractTemplate,), members)
    templates.infer_global(function, types.Function(template))
    lower_builtin(function, types.VarArg(types.Any))(build)


@functools.cache
def _callee(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A kernel as LLVM code, for its callers to take in."""
    flags = compiler.Flags()
    options = {"nopython": True, "no_cpython_wrapper": True, "fastmath": False}
    cpu_target.options.parse_as_flags(flags, options | _recipes[function])
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _CalleeLibrary(cpu_target.target_context.codegen(), function.__name__)
    named = _named(function, arguments)
    return compiler.compile_extra(*contexts, named, arguments, None, flags, {}, library)


class _CalleeLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Its function is tidied, but it is neither optimised with its callees nor made executable."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        with _no_garbage_collection():
            result = super().compile_extra(_named(function, self.state.args))
        for environment in result._find_referenced_environments():  # For a callee's `print`.
            result.codegen.set_env(environment.env_name, environment)
        return result


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of objects, and each collection would walk through them all."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _named(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A copy that is named by its content.

    Numba numbers its symbols afresh in each process, so different code that two processes cached
    could otherwise meet in a third under one symbol.
    """
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__defaults__ = function.__defaults__
    twin.__qualname__ = _name(function, arguments)
    return twin


def _name(function: Any, arguments: tuple[Any, ...]) -> str:
    parts = [*map(str, arguments), *fingerprint.ingredients(function, _recipes)]
    return f"{function.__name__}_{fingerprint.digest(*parts)}"
