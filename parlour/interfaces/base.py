"""What every interface shares."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from parlour import registry
from parlour.engine import Array, Games
from parlour.engine.game import STAMP
from parlour.players import PlayerLike, Runner, SingleRunner
from parlour.players.view import View
from parlour.support import checks


class Interface(View):
    """Every environment takes these keywords.

    Args:
        on_illegal: What an action outside the mask does: "forfeit", "random" or "raise".
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" for a window.
        spectator: Let `render` show what is hidden too.
        diagnostics: Put the game's ground truth in `info`.
        **settings: The game's.
    """

    _runner_type: type[Runner] = Runner

    def __init__(
        self,
        size: int,
        games_options: Mapping[str, Any],
        /,
        *,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        spectator: bool = False,
        diagnostics: bool = False,
        **settings: Any,
    ) -> None:
        address = settings.pop("game", None)
        game, checked = registry.configure(address, settings, options_of(type(self)))
        games = Games(game, checked, size, on_illegal=on_illegal, **games_options)
        self._watch(self._runner_type(games), render_mode, spectator, diagnostics)

    def _observation_space(self, with_mask: bool) -> spaces.Space[Any]:
        box = spaces.Box(0.0, 1.0, (self.layout.size,), np.float32)
        # SB3 saves the space with a model, which can then say what it learned on.
        vars(box)[STAMP] = self._games.game.stamp(self.settings)
        mask = spaces.Box(0, 1, (self.settings.actions,), np.int8)
        return spaces.Dict({"observation": box, "action_mask": mask}) if with_mask else box


class OneGame(Interface):
    """An interface whose arrays have no axis for the games."""

    _runner_type = SingleRunner
    _runner: SingleRunner

    def bot_actions(self, bot: PlayerLike) -> int:
        return int(super().bot_actions(bot)[0])

    def hidden_state(self) -> Array:
        return super().hidden_state().reshape(-1)

    def render(self) -> Any:
        return self._frame(0)


def options_of(interface: type[Interface]) -> list[str]:
    """The keywords that an interface takes besides the game's settings."""
    ours = [base for base in interface.__mro__ if issubclass(base, Interface)]
    return [name for base in ours for name in inspect.getfullargspec(base).kwonlyargs]


def keywords_for(options: Collection[str], id: str, given: dict[str, Any]) -> dict[str, Any]:
    """Return what `id` says to an interface with these options, under the user's own keywords."""
    if "game" in given:
        raise TypeError(f"the id chooses the game, so leave out game={checks.shown(given['game'])}")
    return registry.lookup_for(id, options) | given


def row(info: Mapping[str, Any], index: Any) -> dict[str, Any]:
    """One game's part of a batch of infos: plain numbers, and arrays of its own."""
    return {k: v[index].copy() if v.ndim > 1 else v.item(index) for k, v in info.items()}
