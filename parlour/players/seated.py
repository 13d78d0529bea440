"""A player, checked against a game and made ready to be asked for moves."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from parlour.engine import Bot, Game, Settings, as_keywords
from parlour.engine.loop import RANDOM, bot_code
from parlour.players import loading
from parlour.players.kinds import eval_mode, has_state, is_sb3
from parlour.players.player import Player
from parlour.players.request import Request
from parlour.support import PlayerError, checks


@dataclass(eq=False)
class Seated:
    name: str
    settings: Settings  # With what this player perceives.
    choose: Any = None  # `(request) -> actions`, for a player that Python calls.
    code: int | None = None  # A compiled bot's number in the loop.
    budget: int | None = None
    stateful: object = None  # The policy, if it keeps its memory under ids.


def chance(settings: Settings) -> Seated:
    return Seated("chance", settings, code=RANDOM)


def seat_player(given: Any, game: Game, settings: Settings) -> Seated:
    """Load a player, and check that it can play this game, before anything changes."""
    player = loading.load(given, game)
    policy = player.policy
    checks.known_names(f"option of player {player.name}:", player.perception, game.perception)
    if player.sample and not (is_sb3(policy) or hasattr(policy, "parlour_logits")):
        raise PlayerError(f"player {player.name} cannot sample: only a model with a policy can")
    if isinstance(policy, str):
        return _seated_bot(player, game, settings)
    if player.budget:
        raise PlayerError(f"player {player.name} takes no budget: only a searching bot does")
    settings = dataclasses.replace(settings, **player.perception)
    # Our own policies know their game. Nothing of a user's policy is likely to have these names.
    if check := getattr(policy, "check_parlour_settings", None):
        check(settings)
    if is_sb3(policy):
        from parlour.players.sb3 import ModelPlayer
        from parlour.players.sb3_models import training_of

        model = ModelPlayer(player)
        check_training(player, training_of(model.model), game, settings)
        if fault := model.fault(game.layout(settings).size, settings.actions):
            raise PlayerError(f"player {player.name} {fault}")
        return Seated(player.name, settings, model)
    check_training(player, getattr(policy, "parlour_training", None), game, settings)
    choose = partial(_ask_policy, policy, player.sample)
    return Seated(player.name, settings, choose, stateful=policy if has_state(policy) else None)


def check_training(
    player: Player, stamp: dict[str, Any] | None, game: Game, settings: Settings
) -> None:
    """Raise unless a model with this `Game.stamp` may play a seat with these settings."""
    if stamp is None:
        return
    if stamp["game"] != game.name:
        raise PlayerError(f"player {player.name} was trained for {stamp['game']}, not {game.name}")
    learned = game.settings(**stamp["settings"])
    then, now = as_keywords(learned), as_keywords(settings)
    changed = [name for name in now if then[name] != now[name] and name not in game.transferable]
    shapes = {(game.layout(each).size, each.actions) for each in (learned, settings)}
    if not changed or (player.transfer and len(shapes) == 1):
        return
    theirs, ours = (", ".join(f"{n}={checks.shown(v[n])}" for n in changed) for v in (then, now))
    cure = "Choose the id or the settings that it learned on"
    if set(changed) <= set(game.perception):
        option = ",".join(f"{name}={then[name]}" for name in changed)
        cure += f", or give it its own perception with the option {option}"
    if len(shapes) == 1:
        cure += ". To play it here all the same, add the option transfer: FILE,transfer or "
        cure += "Player(..., transfer=True)"
    else:
        cure += ". Even transfer cannot help, since its observations or actions have another shape"
    raise PlayerError(f"player {player.name} was trained for {theirs}, not {ours}. {cure}")


def check_bot(bot: Bot, settings: Settings, seats: Iterable[int]) -> None:
    """Raise a ValueError if the bot says that it cannot play one of these seats."""
    if bot.check:
        for seat in seats:
            bot.check(settings, seat)


def _seated_bot(player: Player, game: Game, settings: Settings) -> Seated:
    name = player.policy
    bot = game.bots.get(name, Bot())
    perception = game.bot_perception(settings) if game.bot_perception else {}
    settings = dataclasses.replace(settings, **perception | player.perception)
    check_bot(bot, settings, range(settings.players))
    budget = bot.budget
    if player.budget:
        if budget is None:
            raise PlayerError(f"the bot {name!r} takes no budget")
        budget = checks.integer("budget", player.budget, 1, bot.max_budget)
    if bot.play:
        return Seated(player.name, settings, bot.play, budget=budget)
    return Seated(player.name, settings, code=bot_code(game, name))


def _ask_policy(policy: Any, sample: bool, request: Request) -> Any:
    """A function, or an object with `act`."""
    with eval_mode(policy):
        if not has_state(policy):
            return policy(request.observations, request.masks)
        seen = request.observations, request.masks, request.ids, request.moves == 0
        return request.draw(policy.parlour_logits(*seen)) if sample else policy.act(*seen)
