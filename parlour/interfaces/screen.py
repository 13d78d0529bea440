"""The render modes."""

import os
import time
import warnings
from typing import Any

from parlour import checks, extras
from parlour.engine.core import Engine
from parlour.engine.record import Array

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


class Screen:
    def __init__(self, mode: str | None, spectator: bool) -> None:
        modes = METADATA["render_modes"]
        self.mode = None if mode is None else checks.choice("render_mode", mode, modes)
        self.spectator = checks.flag("spectator", spectator)
        self._window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}  # A copy opens a window of its own.

    def render(
        self, engine: Engine, index: int, seat: int, fps: float = METADATA["render_fps"]
    ) -> Any:
        """One game as `seat` sees it: text, an RGB array, or None after showing it in a window."""
        draw = engine.game.text if self.mode == "ansi" else engine.game.picture
        frame: Any = draw(engine.settings, engine.record(index), None if self.spectator else seat)
        if self.mode != "human":
            return frame
        if not self._window or self._window.lost():
            self._window = Window(f"Parlour: {engine.game.name}", frame)
        self._window.show(frame, fps)
        return None

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None


class Window:
    """Once its user has closed it, it shows nothing, and no longer holds the game up."""

    def __init__(self, title: str, frame: Array) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # SDL would swallow SIGTERM.
        self._pygame = pygame = extras.need("pygame", "draw")
        if not hasattr(pygame, "Window"):  # The two libraries install under one name.
            raise ImportError(
                "render_mode='human' needs pygame-ce, of Parlour's 'draw' extra, and found pygame: "
                "run pip uninstall pygame, then pip install --force-reinstall pygame-ce"
            )
        pygame.display.init()
        self._window = pygame.Window(title, frame.shape[1::-1])
        self._seen = pygame.display.get_driver() not in ("dummy", "offscreen")
        self._due = 0.0
        if not self._seen and not os.environ.get("SDL_VIDEODRIVER"):
            advice = "'rgb_array' and 'ansi' need none"
            warnings.warn(f"render_mode='human' found no display; {advice}", stacklevel=2)

    def lost(self) -> bool:
        """Other code has quit pygame, as Gymnasium's own environments do when they close."""
        try:
            return bool(self._window and not self._window.get_surface())
        except self._pygame.error:
            return True

    def show(self, frame: Array, fps: float) -> None:
        if self._window and self._seen:
            time.sleep(max(0, self._due - time.monotonic()))
            self._due = time.monotonic() + 1 / fps
        pygame = self._pygame
        # Asking for WINDOWCLOSE alone misses the real ones. Keys are left for the user's code.
        for event in pygame.event.get(exclude=[pygame.KEYDOWN, pygame.KEYUP]):
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                self.close()
            elif event.type == pygame.WINDOWCLOSE and event.window:
                pygame.event.post(event)  # It is another environment's.
        if self._window:
            pygame.surfarray.blit_array(self._window.get_surface(), frame.swapaxes(0, 1))
            self._window.flip()

    def close(self) -> None:
        if self._window:
            self._window.destroy()
        self._window = None
