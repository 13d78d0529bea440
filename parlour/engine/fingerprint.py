"""Names a kernel by the code and constants within its reach, alike in any process or install."""

import hashlib
from collections.abc import Callable, Iterator
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

PLAIN = int | float | complex | str | bytes | slice | Enum | np.generic | np.dtype

# How each kernel is compiled: with these options of Numba's, or by this builder of LLVM code.
RECIPES: dict[Callable[..., Any], Any] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def name_of(kernel: Any, arguments: tuple[Any, ...]) -> str:
    """`arguments` are the types that the kernel is compiled for."""
    return f"{kernel.__name__}_{digest(*map(str, arguments), *_ingredients([kernel]))}"


def named(kernel: Any, arguments: tuple[Any, ...]) -> Any:
    """A copy of the kernel under that name.

    Numba numbers its symbols afresh in each process, so different code that two processes cached
    could otherwise meet in a third under one symbol.
    """
    twin = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
    twin.__defaults__ = kernel.__defaults__
    twin.__qualname__ = name_of(kernel, arguments)
    return twin


def kernels_reached(kernel: Any) -> list[Any]:
    """Return this kernel, and every one that it calls, however indirectly."""
    reached = [kernel]
    list(_ingredients(reached))
    return reached


def words_in(code: CodeType) -> list[str]:
    """Return the names and the strings in the code, by either of which it may reach a field."""
    return [*_names_in(code), *(word for word in code.co_consts if isinstance(word, str))]


def _ingredients(reached: list[Any]) -> Iterator[object]:
    """Yield values whose `repr` changes whenever a kernel would compile to other code.

    `reached` starts with that kernel alone, and gains each one that it calls.
    """

    def describe(value: Any, names: list[str], within: tuple[Any, ...] = ()) -> Iterator[object]:
        if is_jitted(value) or (isinstance(value, FunctionType) and value in RECIPES):
            function = getattr(value, "py_func", value)
            if function not in reached:
                reached.append(function)
            yield "call", reached.index(function), getattr(value, "targetoptions", None)
        elif isinstance(value, ModuleType):
            if value not in within:
                yield from look_up(vars(value), names, (*within, value))
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames
            yield from describe(value.co_consts, names)
        elif isinstance(value, tuple):
            yield len(value), getattr(value, "_fields", None)
            for item in value:
                yield from describe(item, names, within)
        else:
            yield _constant(value)

    def look_up(space: Any, names: list[str], within: tuple[Any, ...] = ()) -> Iterator[object]:
        for name in names:
            if name in space:
                yield name
                yield from describe(space[name], names, within)

    for function in reached:  # The list grows on the way.
        recipe = RECIPES.get(function)
        if callable(recipe):
            yield from describe(recipe.__code__, [])
            continue
        names = _names_in(function.__code__)
        cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
        yield recipe, function.__globals__.get("__name__")  # Loading its code imports that module.
        yield from describe((function.__code__, function.__defaults__, cells), names)
        yield from look_up(function.__globals__, names)


def _names_in(code: CodeType) -> list[str]:
    """The globals and attributes that the code names, in its inner functions too."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _constant(value: Any) -> object:
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, type) and issubclass(value, Enum):
        return list(value)
    # A type, or a function of a library. Its `repr` may hold an address.
    return [getattr(value, label, None) for label in ("__name__", "name", "_fields")]
