"""A progress bar, for a terminal only."""

import contextlib
import os
import sys
import time
from typing import Self

PATIENCE, PAUSE = 1.0, 0.1  # Seconds before the first drawing, and between two.
LONGEST_BAR, SHORTEST_BAR = 20, 5


class ProgressBar:
    """Call it with the number of games just finished. It leaves nothing on the screen.

    With no `total`, as when a gate plays until it can decide, it only counts.
    """

    def __init__(self, total: int | None = None) -> None:
        self.total = total
        self._done = 0
        self._drawn = 0
        self._start = time.monotonic()
        self._due = self._start + PATIENCE

    def __call__(self, games: int) -> None:
        self._done += games
        now = time.monotonic()
        if now >= self._due and sys.stderr.isatty():
            self._due = now + PAUSE
            self._draw(self._line(now - self._start))

    def _line(self, seconds: float) -> str:
        if not self.total:
            return f"{self._done:,} games so far"
        left = seconds * (self.total - self._done) / self._done
        figures = f"{self._done:,} of {self.total:,} games, {left:.0f} s left"
        width = min(LONGEST_BAR, _room() - len(f"[] {figures}"))
        if width < SHORTEST_BAR:
            return f"{self._done / self.total:.0%}, {left:.0f} s left"
        return f"[{'#' * (width * self._done // self.total):{width}}] {figures}"

    def _draw(self, line: str) -> None:
        fitted = line.ljust(self._drawn)[: _room()]  # A line that wraps cannot be drawn over.
        with contextlib.suppress(OSError):
            print(f"\r{fitted}\r", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._drawn:
            self._draw("")


def _room() -> int:
    """All of standard error's columns but the last, where some terminals wrap."""
    try:
        return (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
    except OSError:
        return 79
