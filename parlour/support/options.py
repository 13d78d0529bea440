"""Dataclasses of options, whose fields are both Python's keywords and a command's flags."""

import dataclasses
import types
import typing
from typing import Any

from parlour.support import checks


def option(help: str, default: Any = None, limits: Any = None, **for_argparse: Any) -> Any:
    """Return a field for a learner's `Options`, whose flag has this `help` and this `default`.

    `limits` are the least and the most that a number may be, and any keywords `for_argparse` go
    to its `add_argument`.
    """
    metadata = {"help": help, "limits": limits, "argparse": for_argparse}
    return dataclasses.field(default=default, metadata=metadata)


def options(cls: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(cls) if "help" in field.metadata]


def take(cls: type, keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove those of the keywords that are fields of this dataclass, and return them."""
    return {f.name: keywords.pop(f.name) for f in dataclasses.fields(cls) if f.name in keywords}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelt(name: str) -> str:
    """Name an option for an error, which cannot know if it came as a keyword or as a flag."""
    return f"{name} ({flag(name)})"


def first_type(annotation: Any) -> Any:
    """Return the first type of a union, such as `int` for `int | None`. Any other is itself."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation)[0] if is_union else annotation


def within_limits(name: str, annotation: object, value: object, limits: Any) -> float:
    """Check a number against an option's `limits`, as an integer if its annotation says so."""
    within = checks.integer if first_type(annotation) is int else checks.number
    return within(name, value, *limits)


def check(instance: Any) -> None:
    """Raise for a number or a switch that is not of its type, or not within its limits."""
    for field in options(instance):
        value, limits = getattr(instance, field.name), field.metadata["limits"]
        if value is None and field.default is None:
            continue
        name = spelt(field.name)
        if field.type is bool:
            value = checks.flag(name, value)
        elif limits:
            value = within_limits(name, field.type, value, limits)
        object.__setattr__(instance, field.name, value)
