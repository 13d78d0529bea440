"""The render modes."""

from typing import Any

from parlour import checks
from parlour.engine.core import Engine

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


class Screen:
    def __init__(self, mode: str | None, spectator: bool) -> None:
        modes = METADATA["render_modes"]
        self.mode = None if mode is None else checks.choice("render_mode", mode, modes)
        self.spectator = checks.flag("spectator", spectator)

    def render(self, engine: Engine, index: int, seat: int) -> Any:
        """One game as `seat` sees it: text, an RGB array, or None after showing it in a window."""
        draw = engine.game.text if self.mode == "ansi" else engine.game.picture
        return draw(engine.settings, engine.record(index), None if self.spectator else seat)

    def close(self) -> None:
        pass
