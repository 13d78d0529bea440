"""Keeps a model from being scored in a situation that it did not learn."""

from typing import Any

from parlour.engine import Game, Settings, as_keywords
from parlour.players.player import Player
from parlour.support import PlayerError, checks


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
