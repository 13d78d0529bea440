"""Games, settings and players, as they are written on a command line."""

import argparse
import ast
import contextlib
import inspect
import json
import os
import pkgutil
import re
import sys
import zipfile
from collections.abc import Iterable
from typing import Any

from parlour import checks, extras, registry
from parlour.engine.game import Game, Settings
from parlour.players.player import Player

PLAYER_HELP = (
    "a bot's name, a saved SB3 model (loading one runs code from it) or module:function, then any "
    "options after commas: recent,notebook=4  search,budget=100  model.zip,sample,name=mine"
)
NOT_A_MODEL = "it is not a file that an SB3 model's save() wrote"


def add_game_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="olympics, tropico, or an id: TropicoRecall-v0")
    parser.add_argument(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the game, such as players=3 or advanced=true; may be repeated",
    )


def game_and_settings(args: argparse.Namespace) -> tuple[Game, Settings]:
    keywords = registry.every_seat(args.id, {})
    address = keywords.pop("game")
    given = {name: _value(text) for name, text in _pairs("setting", args.set).items()}
    if "on_illegal" in given:
        raise TypeError("on_illegal is not for --set: parlour match has --on-illegal")
    return registry.configure(address, keywords | given)


def player(text: str) -> Player:
    """A player named by its text. Whether it can play the game is checked when it is seated."""
    source, items = text, list[str]()
    while not os.path.isfile(source) and (
        found := re.fullmatch(r"(.+),\s*(\w+(?:=[^,]*)?)", source, re.DOTALL)
    ):
        source = found[1]
        items.append(found[2] if "=" in found[2] else f"{found[2]}=true")
    options = _pairs("option", items)
    name = options.pop("name", text)
    if clash := options.keys() & {"self", "player"}:  # The rest are checked against the game.
        raise TypeError(f"unknown option of player {name}: {clash.pop()!r}")
    return Player(_load(source), name=name, **{k: _value(v) for k, v in options.items()})


def _pairs(what: str, items: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        name, equals, text = map(str.strip, item.partition("="))
        if not equals:
            raise ValueError(f"a {what} is written NAME=VALUE, not {checks.shown(item)}")
        if name in pairs:
            raise ValueError(f"the {what} {checks.shown(name)} is given twice")
        pairs[name] = text
    return pairs


def _value(text: str) -> Any:
    """JSON, a Python literal, or else a bare word."""
    for read in json.loads, ast.literal_eval:
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return read(text)
    return None if text == "none" else text


def _load(source: str) -> Any:
    if source.isidentifier() or not source:
        return source
    # As under `python -m`. A saved model too may name classes in the user's modules.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    if os.path.isfile(source):
        return _loaded(source, _saved_model)
    if re.fullmatch(r"[\w.]+(?<!\.py):[\w.]+", source):
        return _loaded(source, _imported)
    raise ValueError(
        f"the player {source!r} is not a bot's name, an existing file, or module:function "
        "(with the module as `import` names it)"
    )


def _loaded(source: str, load: Any) -> Any:
    try:
        return load(source)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the player {source!r}: {cause}") from error


def _imported(source: str) -> Any:
    policy = pkgutil.resolve_name(source)
    if inspect.isclass(policy) or isinstance(policy, str):
        raise TypeError(f"name a function or an instance, not {checks.shown(policy)}")
    return policy


def _saved_model(path: str) -> Any:
    """The policy in an SB3 file. It is all that plays, and is saved alike by every algorithm."""
    if not zipfile.is_zipfile(path):
        raise ValueError(NOT_A_MODEL)
    extras.need("stable_baselines3", "train")
    from stable_baselines3.common.save_util import load_from_zip_file

    # Pickled functions often fail in another Python, and only training needs these.
    unused = dict.fromkeys(["learning_rate", "lr_schedule", "clip_range", "clip_range_vf"])
    data, weights, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
    if not data or "policy" not in weights:
        raise ValueError(NOT_A_MODEL)
    kind, keywords = data["policy_class"], dict(data["policy_kwargs"])
    if "lr_schedule" in inspect.signature(kind).parameters or hasattr(kind, "get_distribution"):
        keywords["lr_schedule"] = lambda _: 0.0
    policy = kind(data["observation_space"], data["action_space"], **keywords)
    policy.load_state_dict(weights["policy"])
    return policy
