"""Ids, and the game and settings that each stands for. Gymnasium's registry holds them."""

import dataclasses
import functools
import importlib
import importlib.metadata
import pkgutil
from collections.abc import Collection, Mapping
from typing import Any

import gymnasium
import pettingzoo

from parlour.engine import RANDOM_BOT, BotName, Game, Settings
from parlour.support import checks

_SINGLE = "parlour.interfaces.gym_single:SingleEnv"
_VECTOR = "parlour.interfaces.gym_vector:VectorEnv"

# The interfaces' options, with a hint for one that is given where it does not apply.
_OPTIONS = {
    **dict.fromkeys(["on_illegal", "render_mode", "spectator", "diagnostics"], ""),
    "dict_observations": "it is for Gymnasium and Stable-Baselines3",
    "autoreset": "only parlour.batch takes it",
    "autoreset_mode": (
        "only our own vector environment takes it; with vectorization_mode='sync' or 'async', "
        "pass vector_kwargs={'autoreset_mode': ...}"
    ),
    "max_episode_steps": "gymnasium.make, make_vec and parlour.sb3_vec_env take it",
    "opponent": "it is for the interfaces in which you play one seat",
    "seat": "it is for the interfaces in which you play one seat",
    "seed": "pass it to reset()",
    "threads": "only parlour.batch, parlour.sb3_vec_env and our own vector environment take it",
}

_games: dict[str, Game] = {}


def register(game: Game, id: str, /, **keywords: Any) -> None:
    """Make `id` stand for this `game` with these `keywords`, in every interface."""
    _games[game.name] = game
    if isinstance(opponent := keywords.get("opponent"), str) and opponent in ["random", *game.bots]:
        keywords["opponent"] = BotName(opponent)
    gymnasium.register(
        id,
        entry_point=_SINGLE,
        vector_entry_point=_VECTOR,
        kwargs={"game": game.address, **keywords},
        # The environment does both jobs itself, and each wrapper would slow every step.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):
        pettingzoo.register("aec", id, "parlour:aec_env", kwargs={"id": id})
        pettingzoo.register("parallel", id, "parlour:parallel_env", kwargs={"id": id})


def lookup(id: str) -> dict[str, Any]:
    """The keywords that an id stands for."""
    return dict(gymnasium.registry[full_id(id)].kwargs)


def full_id(id: str) -> str:
    """The id as it is registered, without its module. A game's name is short for its first id."""
    if not isinstance(id, str):
        raise TypeError(f"an id must be a string such as 'Olympics-v0', not {checks.shown(id)}")
    module, _, name = id.rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ModuleNotFoundError, TypeError) as error:  # The latter for a leading dot.
            raise ValueError(f"cannot import the module of the id {id!r}: {error}") from error
    if name not in _ids():
        _import_installed_games()
    ids = _ids()
    name = checks.choice("id", name, [*ids, *_games])
    if name in _games:
        name = next(key for key in ids if ids[key]["game"] == _games[name].address)
    return name


def lookup_for(id: str, options: Collection[str] = ()) -> dict[str, Any]:
    """As `lookup`, without the options of other interfaces than one that takes these."""
    return {k: v for k, v in lookup(id).items() if k in options or k not in _OPTIONS}


def game_of(id: str) -> Game:
    game: Game = pkgutil.resolve_name(lookup(id)["game"])
    return game


def opponent_of(id: str) -> Any:
    return lookup(id).get("opponent", RANDOM_BOT)


def installed_games() -> list[Game]:
    _import_installed_games()
    return list(_games.values())


def game_named(name: object) -> Game:
    """Look among installed games only: a name read from a file must not choose what to import."""
    _import_installed_games()
    return _games[checks.choice("game", name, _games)]


def configure(
    address: object, keywords: Mapping[str, Any], options: Collection[str] = ()
) -> tuple[Game, Settings]:
    """Check the settings. `options` are the interface's own keywords, for the error's sake."""
    if not isinstance(address, str) or ":" not in address:
        raise TypeError(f"the id chooses the game, so leave out game={checks.shown(address)}")
    game: Game = pkgutil.resolve_name(address)
    names = [field.name for field in dataclasses.fields(game.settings)]
    for name in keywords:
        if name not in names and _OPTIONS.get(name):
            raise TypeError(f"{name} is not a setting, and does not apply here: {_OPTIONS[name]}")
    checks.known_names("setting", keywords, [*names, *options])
    return game, game.settings(**keywords)


def configure_id(
    id: str, settings: Mapping[str, Any], options: Collection[str] = ()
) -> tuple[Game, Settings]:
    """As `configure`, over the id's own settings. What it says of its interface is left out."""
    keywords = lookup_for(id)
    return configure(keywords.pop("game"), keywords | dict(settings), options)


def settings_for(
    game: Game, id: str, settings: Mapping[str, Any], options: Collection[str] = ()
) -> Any:
    """As `configure_id`, for a caller that serves only this game."""
    if game_of(id) is not game:
        raise ValueError(f"this needs one of the ids of {game.name}, not {id!r}")
    return configure_id(id, settings, options)[1]


def _ids() -> dict[str, dict[str, Any]]:
    return {id: s.kwargs for id, s in gymnasium.registry.items() if s.entry_point == _SINGLE}


@functools.cache
def _import_installed_games() -> None:
    for entry in importlib.metadata.entry_points(group="parlour.games"):
        entry.load()
