"""Finds a learner's class by its name, and makes its options."""

import dataclasses
import inspect
import pkgutil
import typing
from collections.abc import Mapping
from dataclasses import MISSING
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from parlour import registry
from parlour.engine import Game
from parlour.support import checks, options, spelling
from parlour.training.config import Config
from parlour.training.learner import Learner
from parlour.training.ppo import PPO

SHARED = "steps", "width"  # A learner's options may have these too, to give their defaults.
# The names that the run, its command and its run.json have taken.
TAKEN = {*Config.__annotations__, "callback", "set", "help", "traceback", "pool", "sources"}


def built_in(game: Game) -> dict[str, type[Learner]]:
    own = {name: pkgutil.resolve_name(place) for name, place in game.training.algorithms.items()}
    return {"ppo": PPO, **own}


def installed() -> dict[str, type[Learner]]:
    """Return the algorithms of every game that has been installed or imported."""
    found: dict[str, type[Learner]] = {"ppo": PPO}
    for game in registry.installed_games():
        found |= built_in(game)
    return found


def find(algorithm: object, known: Mapping[str, type[Learner]]) -> type[Learner]:
    """Return the class that the user has given, or named as module:Class or as one of `known`."""
    if isinstance(algorithm, str) and ":" in algorithm:
        algorithm = spelling.imported(algorithm, "module:Class")
    elif isinstance(algorithm, str):
        algorithm = known[checks.choice("algorithm (or module:Class)", algorithm, known)]
    if not (isinstance(algorithm, type) and issubclass(algorithm, Learner)):
        wanted = "a subclass of parlour.Learner"
        raise TypeError(f"algorithm must be {wanted}, not {checks.shown(algorithm)}")
    name = algorithm.__name__
    if inspect.isabstract(algorithm):
        raise TypeError(f"{name} must write {', '.join(sorted(algorithm.__abstractmethods__))}")
    if "__dataclass_fields__" not in vars(algorithm.Options):
        raise TypeError(f"{name}.Options must be a dataclass: put @dataclass above it")
    if clash := TAKEN.intersection(option_names(algorithm)).difference(SHARED):
        raise TypeError(f"{name}.Options cannot have {min(clash)!r}, which every run has already")
    return algorithm


def name_of(learner: type[Learner], game: Game) -> str:
    names = {cls: name for name, cls in built_in(game).items()}
    return names.get(learner, f"{learner.__module__}:{learner.__qualname__}")


def option_fields(learner: type[Learner]) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(learner.Options) if field.init]


def option_names(learner: type[Learner]) -> list[str]:
    return [field.name for field in option_fields(learner)]


def takes_none(learner: type[Learner], name: str) -> bool:
    """Say whether None is a value of this option. For any other, it stands for the default."""
    for field in option_fields(learner):
        if field.name == name and field.default is not None:
            return type(None) in typing.get_args(typing.get_type_hints(learner.Options)[name])
    return False


def make_options(learner: type[Learner], values: Mapping[str, Any]) -> Any:
    """Return the learner's options, with these values checked against their types and limits."""
    types = typing.get_type_hints(learner.Options)
    checked = {}
    for field in option_fields(learner):
        if field.name in values:
            checked[field.name] = _checked(field, types[field.name], values[field.name])
        elif field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{learner.__name__} needs {options.spelt(field.name)}")
    return learner.Options(**checked)


def as_data(learner_options: Any) -> dict[str, Any]:
    """Return a learner's options as JSON holds them, and as `make_options` takes them again."""
    fields = [field for field in dataclasses.fields(learner_options) if field.init]
    values = {field.name: getattr(learner_options, field.name) for field in fields}
    return dict(msgspec.to_builtins(values, enc_hook=_path_as_text))


def _checked(field: dataclasses.Field[Any], kind: Any, value: Any) -> Any:
    name = options.spelt(field.name)
    value = value.item() if isinstance(value, np.generic) else value
    if value is not None and (limits := field.metadata.get("limits")):
        return options.within_limits(name, kind, value, limits)
    try:
        return msgspec.convert(value, kind, dec_hook=lambda cls, given: cls(given))
    except msgspec.ValidationError as error:
        raise TypeError(f"{name} cannot be {checks.shown(value)}: {error}") from None


def _path_as_text(value: object) -> str:
    if not isinstance(value, Path):
        raise TypeError(f"run.json cannot keep the option {checks.shown(value)}: use plain data")
    return str(value)
