"""Checks of what users pass in. Compiled code checks nothing, so these run first."""

import difflib
import reprlib
import sys
from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray


class _Brief(reprlib.Repr):
    """Keeps a huge value from flooding an error message."""

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print the largest integers at all.
        return repr(x) if abs(x) < 10**40 else "a number of over 40 digits"


shown = _Brief().repr


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_sequence(value: object) -> TypeGuard[Sequence[Any]]:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    if isinstance(value, range):
        return not value[sys.maxsize :]  # Or `len` would raise.
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def integer(name: str, value: object, low: int, high: int | None = None, *, also: str = "") -> int:
    """Check that `value` is from `low` to `high`. The error calls it `name`, and adds `also`."""
    if is_integer(value) and low <= value and (high is None or value <= high):
        return int(value)
    allowed = f"of {low} or more" if high is None else f"from {low} to {high}"
    error = ValueError if is_integer(value) else TypeError
    raise error(f"{name} must be an integer {allowed}{also}, not {shown(value)}")


def integer_or_none(name: str, value: object, low: int, high: int | None = None) -> int | None:
    """Check that `value` is None, or from `low` to `high`. The error calls it `name`."""
    return None if value is None else integer(name, value, low, high, also=", or None")


def number(name: str, value: Any, low: float, high: float) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return float(value)
    error = ValueError if is_number else TypeError
    raise error(f"{name} must be a number from {low} to {high}, not {shown(value)}")


def flag(name: str, value: object) -> bool:
    """Check that `value` is True or False. The error calls it `name`."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {shown(value)}")
    return bool(value)


def canonical(word: str, allowed: Collection[str]) -> str:
    """The allowed name that `word` is, in any case. If none is, or several, it stays as it is."""
    if word in allowed:
        return str(word)
    same = {name for name in allowed if str(name).casefold() == word.casefold()}
    return same.pop() if len(same) == 1 else word


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    """The one of `allowed` that `value` is, in any case. The error calls it `name`."""
    if isinstance(value, str) and (word := canonical(value, allowed)) in allowed:
        return word
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, allowed))}, not {shown(value)}")


def known_names(what: str, names: Iterable[object], allowed: Collection[str]) -> None:
    for name in names:
        if name not in allowed:
            close = difflib.get_close_matches(shown(name).strip("'"), allowed, n=1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            options = ", ".join(allowed) or "none"
            raise TypeError(f"unknown {what} {shown(name)}{hint}; allowed: {options}")


def permutation(name: str, value: object, size: int, first: int = 0) -> NDArray[np.int16]:
    """Check that `value`, called `name`, orders `size` numbers from `first`. Count them from 0."""
    wanted = f"{name} must be a permutation of {first}..{first + size - 1}"
    if not is_sequence(value):
        raise TypeError(f"{wanted}, not {shown(value)}")
    if len(value) != size:
        raise ValueError(f"{wanted}: it has {len(value)} items, not {size}")
    for item in value:
        if not is_integer(item):
            raise TypeError(f"{wanted}: {shown(item)} is not an integer")
    if missing := set(range(first, first + size)).difference(value):
        raise ValueError(f"{wanted}: it lacks {min(missing)}")
    return np.array(value, np.int16) - np.int16(first)


def integers(name: str, value: Any, shape: tuple[int, ...] | None = None) -> NDArray[np.int64]:
    """Turn a list, array or CPU tensor into the one array type that compiled code takes."""
    items: Any = value
    has_flag = False
    if not isinstance(value, np.ndarray) and is_sequence(value):
        if shape is not None and shape[:1] != (len(value),):  # Before a long one is copied.
            raise ValueError(f"{name} must have shape {shape}, not {(len(value),)}")
        if not isinstance(value, range) and set(map(type, value)) != {int}:
            # NumPy would read [True, 2] as integers, and [np.uint64(1), 2] as floats.
            items = [item.item() if getattr(item, "shape", None) == () else item for item in value]
            has_flag = bool in set(map(type, items))
    try:
        array = np.asarray(items)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"{name} must be integers, not {shown(value)}: {error}") from error
    kind = array.dtype.kind if array.size else "i"  # NumPy reads [] as floats.
    if has_flag or not (kind == "i" or (kind == "u" and int(array.max(initial=0)) < 1 << 63)):
        raise ValueError(f"{name} must be integers of up to 64 bits, not {shown(value)}")
    if shape is not None and array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array.astype(np.int64, order="C")


def one_action(value: Any) -> int:
    if is_integer(value):
        return int(value)
    return int(integers("a single game's actions", value, ()))


def readable(stored: object, newest: int) -> None:
    """Raise if what a file stored has a `format` that this version does not know."""
    found = stored.get("format") if isinstance(stored, dict) else None
    if is_integer(found) and found > newest:
        raise ValueError(f"a newer Parlour wrote it, in format {shown(found)}")
