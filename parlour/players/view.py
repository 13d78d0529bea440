"""What every way of playing a batch of games has: its settings, its bots and its pictures."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlour.display.window import Window
from parlour.engine import Array
from parlour.players.player import PlayerLike
from parlour.support import checks

if TYPE_CHECKING:  # A runner makes a view for each search, so it is passed in.
    from parlour.players.runner import Runner

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


class View:
    """Every environment and every batch has these attributes and methods.

    Attributes:
        settings: The game's settings, each as an attribute.
        layout: The `Layout` of an observation, whose `split` gives its fields by name.
    """

    metadata = METADATA

    def _watch(
        self, runner: "Runner", render_mode: str | None, spectator: bool, diagnostics: bool
    ) -> None:
        self._runner = runner
        self._games = runner.games
        self.settings = self._games.settings
        self.layout = self._games.layout
        game = self._games.game
        self._set_render_mode(render_mode)
        self._spectator = checks.flag("spectator", spectator)
        self._window = Window(f"Parlour: {game.name}")
        self._diagnose = game.diagnose if checks.flag("diagnostics", diagnostics) else None
        if diagnostics and not game.diagnose:
            raise ValueError(f"{game.name} has no diagnostics; hidden_state() shows what is true")

    def bot_actions(self, bot: PlayerLike) -> Any:
        """Return what `bot` would do for the seat to move in each game. No game changes.

        It may be any player that has no memory. Load a saved agent first, with `load_agent`, or
        its file is read at each call.
        """
        return self._runner.bot_actions(bot)

    def hidden_state(self) -> Array:
        """Return all that is true of each game, within [0, 1], for probes and central critics."""
        self._runner.check_ready()
        return self._games.game.hidden_state(self.settings, self._games.states)

    def render(self) -> Any:
        """Return a frame of each game, as `render_mode` says. A window shows the first game."""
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
