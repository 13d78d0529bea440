"""Numbers, values and NAME=VALUE pairs, as people type them."""

import ast
import contextlib
import json
import math
import pkgutil
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from parlour.support import checks

NUMBER = re.compile(
    r"""(?P<digits> [+-]? (?: [1-9]\d{0,2} (?:,\d{3})+ | \d+ (?:_\d+)* | (?=\.\d) ) (?:\.\d*)?
                    (?: e[+-]?\d{1,3} )? )
        \s* (?P<unit> [km%]? )""",
    re.VERBOSE | re.IGNORECASE,
)
POWERS = {"": 0, "k": 3, "m": 6, "%": -2}
WORDS = {"true": True, "false": False, "none": None, "null": None}


def integer(text: str) -> int:
    """A whole number: 2000000, 2,000,000, 2_000_000, 2e6 or 2M."""
    if re.fullmatch(r"\s*[1-9]\d{0,2}\.\d{3}\s*", text):
        raise ValueError(f"{checks.shown(text)} is ambiguous: write a thousand as 1000 or 1,000")
    exact = _decimal(text)
    if "%" in text or exact != exact.to_integral_value():
        raise ValueError(f"{checks.shown(text)} is not a whole number")
    return int(exact)


def number(text: str) -> float:
    """A finite number, written as for `integer`, or as 0.005 or 0.5%."""
    found = float(_decimal(text))
    if not math.isfinite(found):
        raise ValueError(f"{checks.shown(text)} is too large")
    return found


def value(text: str) -> Any:
    """A number; true, false or none, in any case; JSON; a Python literal; or else a bare word."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    if not re.fullmatch(r"[+-]?\d*\.\d*", text):  # 2.0 stays a float.
        with contextlib.suppress(ValueError):
            return integer(text)
    for read in number, json.loads, ast.literal_eval:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return read(text)
    return text


def pairs(what: str, items: Iterable[str]) -> dict[str, str]:
    """Each NAME=VALUE, with the name in lower case and the value still as text."""
    found: dict[str, str] = {}
    for item in items:
        name, equals, text = map(str.strip, item.partition("="))
        name = name.lower().replace("-", "_")
        if not equals:
            raise ValueError(f"a {what} is written NAME=VALUE, not {checks.shown(item)}")
        if name in found:
            raise ValueError(f"the {what} {checks.shown(name)} is given twice")
        found[name] = text
    return found


def imported(name: str, form: str) -> Any:
    """Import what the user has named as module:name. `form` says how that is written."""
    try:
        return pkgutil.resolve_name(name.replace(".py:", ":"))
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise ImportError(f"cannot import {name} as {form}: {fault}") from error


def _decimal(text: str) -> Decimal:
    if found := NUMBER.fullmatch(text.strip()):
        sign, digits, exponent = Decimal(found["digits"].replace(",", "")).as_tuple()
        return Decimal((sign, digits, int(exponent) + POWERS[found["unit"].lower()]))
    if re.fullmatch(r"[+-]?[\d.]*\d,\d[\d.,]*\s*%?", text.strip()):
        raise ValueError(
            f"{checks.shown(text)} is ambiguous: write decimals with a point, as in 1.5, "
            "and thousands in threes, as in 1,500"
        )
    raise ValueError(f"{checks.shown(text)} is not a finite number")
