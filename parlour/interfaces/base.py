"""What every interface shares."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from parlour import registry
from parlour.engine import Array, Games
from parlour.interfaces.window import Window
from parlour.players import Player, Runner, SingleRunner
from parlour.support import checks

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


class Interface:
    """Every environment takes these keywords, and has these attributes and methods.

    Args:
        on_illegal: What an action outside the mask does: "forfeit", "random" or "raise".
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" for a window.
        spectator: Let `render` show what is hidden too.
        diagnostics: Put the game's ground truth in `info`.
        **settings: The game's.

    Attributes:
        settings: The game's settings, each as an attribute.
        layout: The `Layout` of an observation, whose `split` gives its fields by name.
    """

    metadata = METADATA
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
        game, self.settings = registry.configure(address, settings, options_of(type(self)))
        self._set_render_mode(render_mode)
        self._spectator = checks.flag("spectator", spectator)
        self._window = Window(f"Parlour: {game.name}")
        self._diagnose = game.diagnose if checks.flag("diagnostics", diagnostics) else None
        if diagnostics and not game.diagnose:
            raise ValueError(f"{game.name} has no diagnostics; hidden_state() shows what is true")
        self._games = Games(game, self.settings, size, on_illegal=on_illegal, **games_options)
        self._runner = self._runner_type(self._games)
        self.layout = self._games.layout

    def bot_actions(self, bot: str | Player) -> Any:
        """What this `bot` would do for the seat to move in each game. No game changes."""
        return self._runner.bot_actions(bot)

    def hidden_state(self) -> Array:
        """All that is true of each game, within [0, 1]: for probes and centralised critics."""
        self._runner.check_ready()
        return self._games.game.hidden_state(self.settings, self._games.states)

    def render(self) -> Any:
        """A frame of each game, as `render_mode` says. A window shows the first game."""
        if self.render_mode in (None, "human"):
            return self._frame(0)
        return tuple(map(self._frame, range(len(self._games))))

    def close(self) -> None:
        """Close the window, if there is one."""
        self._window.close()
        self._runner.close()

    def _set_render_mode(self, mode: str | None) -> None:
        modes = METADATA["render_modes"]
        self.render_mode = None if mode is None else checks.choice("render_mode", mode, modes)

    def _fixed_deal(self, options: Mapping[str, Any] | None) -> Array | None:
        if not isinstance(options, Mapping | None):
            raise TypeError(f"options must be a dict, not {checks.shown(options)}")
        deal = options.get("deal") if options else None
        return None if deal is None else self.settings.read_deal(deal)

    def _diagnostics(self, seats: Array) -> dict[str, Array]:
        return self._diagnose(self.settings, self._games.states, seats) if self._diagnose else {}

    def _observation_space(self, with_mask: bool) -> spaces.Space[Any]:
        box = spaces.Box(0.0, 1.0, (self.layout.size,), np.float32)
        # SB3 saves the space with a model, which can then say what it learned on.
        vars(box)["parlour_training"] = self._games.game.stamp(self.settings)
        mask = spaces.Box(0, 1, (self.settings.actions,), np.int8)
        return spaces.Dict({"observation": box, "action_mask": mask}) if with_mask else box

    def _frame(self, index: int) -> Any:
        if self.render_mode is None:
            return warnings.warn("render() draws nothing without a render_mode", stacklevel=3)
        self._runner.check_ready()
        games = self._games
        draw = games.game.text if self.render_mode == "ansi" else games.game.draw
        viewer = None if self._spectator else games.viewer(index)
        frame: Any = draw(self.settings, games.state(index), viewer)
        if self.render_mode == "human":
            return self._window.show(frame, self.metadata["render_fps"])
        return frame

    def _show(self) -> None:
        if self.render_mode == "human":
            self._frame(0)


class OneGame(Interface):
    """An interface whose arrays have no axis for the games."""

    _runner_type = SingleRunner
    _runner: SingleRunner

    def bot_actions(self, bot: str | Player) -> int:
        return int(super().bot_actions(bot)[0])

    def hidden_state(self) -> Array:
        return super().hidden_state().reshape(-1)

    def render(self) -> Any:
        return self._frame(0)


def options_of(interface: type[Interface]) -> list[str]:
    """The keywords that an interface takes besides the game's settings."""
    ours = [base for base in interface.__mro__ if issubclass(base, Interface)]
    return [name for base in ours for name in inspect.getfullargspec(base).kwonlyargs]


def keywords_for(interface: type[Interface], id: str, given: dict[str, Any]) -> dict[str, Any]:
    """What `id` says that this interface takes, overridden by the user's keywords."""
    if "game" in given:
        raise TypeError(f"the id chooses the game, so leave out game={checks.shown(given['game'])}")
    return registry.lookup_for(id, options_of(interface)) | given


def row(info: Mapping[str, Any], index: Any) -> dict[str, Any]:
    """One game's part of a batch of infos: plain numbers, and arrays of its own."""
    return {k: v[index].copy() if v.ndim > 1 else v.item(index) for k, v in info.items()}
