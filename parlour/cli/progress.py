"""A progress bar, for a terminal only."""

import sys
import time
from typing import Self

PATIENCE, PAUSE = 1.0, 0.1  # Seconds before the first drawing, and between two.
WIDTH = 20


class ProgressBar:
    """Call it with the number of games just finished. It leaves nothing on the screen."""

    def __init__(self, total: int) -> None:
        self._total, self._done, self._drawn = total, 0, 0
        self._start = time.monotonic()
        self._due = self._start + PATIENCE

    def __call__(self, games: int) -> None:
        self._done += games
        now = time.monotonic()
        if now >= self._due and sys.stderr.isatty():
            self._due, share = now + PAUSE, self._done / self._total
            left = (now - self._start) * (self._total - self._done) / self._done
            bar = "#" * int(share * WIDTH)
            self._draw(
                f"[{bar:{WIDTH}}] {self._done:,} of {self._total:,} games, {left:.0f} s left"
            )

    def _draw(self, line: str) -> None:
        print(f"\r{line.ljust(self._drawn)}\r", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._drawn:
            self._draw("")
