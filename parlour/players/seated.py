"""Turns players into something that a wave can call."""

import dataclasses
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from parlour import checks
from parlour.engine.game import Game, Settings
from parlour.engine.loop import bot_code
from parlour.engine.state import Array
from parlour.errors import PlayerError
from parlour.players import loading
from parlour.players.player import Player, has_state, is_sb3
from parlour.players.request import MoveRequest


@dataclass(eq=False)
class Seated:
    name: str
    settings: Settings  # With what this player perceives.
    choose: Callable[[MoveRequest], Any]
    code: int | None = None  # A cheap bot's number in the compiled loop.
    budget: int | None = None


def seat_player(player: Player, game: Game, settings: Settings) -> Seated:
    """Check that `player` can play this game, before anything changes."""
    player = loading.load(player, game)
    policy = player._player
    checks.known_names(f"option of player {player.name}:", player._perception, game.perception)
    if player.sample and not is_sb3(policy):
        raise PlayerError(f"player {player.name} cannot sample: only an SB3 model can")
    if isinstance(policy, str):
        return _seated_bot(player, game, settings)
    if player.budget:
        raise PlayerError(f"player {player.name} takes no budget: only a searching bot does")
    settings = dataclasses.replace(settings, **player._perception)
    if check := getattr(policy, "check_settings", None):  # Our own policies know their game.
        check(settings)
    if is_sb3(policy):
        from parlour.players.sb3 import ModelPlayer

        model = ModelPlayer(player, game.layout(settings).size, settings.actions)
        return Seated(player.name, settings, model)
    return Seated(player.name, settings, (_Stateful if has_state(policy) else _Plain)(policy))


def check_bot(name: str, game: Game, settings: Settings, seat: int) -> None:
    bot = game.bots.get(name)
    if bot and bot.check:
        bot.check(settings, seat)


def _seated_bot(player: Player, game: Game, settings: Settings) -> Seated:
    name = player._player
    perception = game.bot_perception(settings) if game.bot_perception else {}
    settings = dataclasses.replace(settings, **perception | player._perception)
    for seat in range(settings.players):
        check_bot(name, game, settings, seat)
    bot = game.bots.get(name)
    budget = bot.budget if bot else None
    if player.budget:
        if bot is None or budget is None:
            raise PlayerError(f"the bot {name!r} takes no budget")
        budget = checks.integer("budget", player.budget, 1, bot.max_budget)
    if bot and bot.play:
        return Seated(player.name, settings, bot.play, budget=budget)
    return Seated(player.name, settings, ask_cheap_bot, bot_code(game, name))


def ask_cheap_bot(request: MoveRequest) -> Array:
    actions = np.empty(len(request.which), np.int64)
    engine = request.engine
    engine.loops.ask(engine.games, engine.sittings, request.which, request.player.code, actions)
    return actions


@dataclass
class _Plain:
    policy: Callable[[Array, Array], Any]

    def __call__(self, request: MoveRequest) -> Any:
        return self.policy(request.observations, request.masks)


@dataclass
class _Stateful:
    policy: Any

    def __call__(self, request: MoveRequest) -> Any:
        ids = request.ids + _first_id(self.policy, request)
        return self.policy.act(request.observations, request.masks, ids, request.moves == 0)


_engines_with_ids: "weakref.WeakSet[Any]" = weakref.WeakSet()


def _first_id(policy: object, request: MoveRequest) -> int:
    """Give each engine that shares a policy its own range of ids, as low as is free.

    Gymnasium's and SB3's in-process vector wrappers hand one opponent to many environments.
    """
    engine = request.engine
    _engines_with_ids.add(engine)
    for claimant, ids in engine.id_ranges:
        if claimant is policy:
            return ids.start
    size, start = len(engine.games) * engine.settings.players, 0
    taken = [ids for other in _engines_with_ids for who, ids in other.id_ranges if who is policy]
    for ids in sorted(taken, key=lambda ids: ids.start):
        if ids.start < start + size:
            start = max(start, ids.stop)
    engine.id_ranges.append((policy, range(start, start + size)))
    return start


def policy_of(player: Seated) -> object:
    return getattr(player.choose, "policy", None)
