"""The window of `render_mode="human"`."""

import os
import time
import warnings

from parlour.engine import Array
from parlour.support import extras


class Window:
    """pygame's display, which the environments of a process share, as Gymnasium's own do."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._due = 0.0  # When the next frame may be shown.
        self._opened = self._dismissed = False

    def show(self, frame: Array, fps: float) -> None:
        """Once its user has closed the window, this shows nothing and does not wait."""
        if self._dismissed:
            return
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # SDL would swallow SIGTERM.
        pygame = extras.need("pygame", "draw")
        display, size = pygame.display, frame.shape[1::-1]
        display.init()  # Each time, since another environment may have closed it.
        if display.get_driver() not in ("dummy", "offscreen"):
            time.sleep(max(0, self._due - time.monotonic()))
            self._due = time.monotonic() + 1 / fps
        elif not self._opened and not os.environ.get("SDL_VIDEODRIVER"):
            advice = "'rgb_array' and 'ansi' need none"
            warnings.warn(f"render_mode='human' found no display; {advice}", stacklevel=2)
        self._opened = True
        if display.get_surface() is None or display.get_surface().get_size() != size:
            display.set_caption(self.title)
            display.set_mode(size)
        pygame.surfarray.blit_array(display.get_surface(), frame.swapaxes(0, 1))
        display.flip()
        events = pygame.event.get(exclude=[pygame.KEYDOWN, pygame.KEYUP])  # Keys are the user's.
        if any(event.type == pygame.QUIT for event in events):
            self.close()
            self._dismissed = True

    def close(self) -> None:
        if self._opened:
            extras.need("pygame", "draw").display.quit()
        self._opened = self._dismissed = False
