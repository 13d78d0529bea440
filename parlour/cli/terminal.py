"""Pages, lines and keys. Through a pipe, or on Windows, pages follow each other as plain text."""

import contextlib
import io
import os
import re
import select
import sys
from collections.abc import Callable, Iterator

# The alternate screen has no scrollback, so a page that is cleared there is gone.
ENTER, CLEAR, LEAVE = "\x1b[?1049h", "\x1b[H\x1b[J", "\x1b[?1049l"
KEY = re.compile(r"\x1b[\[O][\d;]*.|.", re.DOTALL)


def has_screen() -> bool:
    return os.name == "posix" and sys.stdout.isatty()


def has_keys() -> bool:
    return os.name == "posix" and sys.stdin is not None and sys.stdin.isatty()


@contextlib.contextmanager
def pages() -> Iterator[None]:
    """Take over the screen, and give it back however the program ends."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        with contextlib.suppress(io.UnsupportedOperation):
            sys.stdin.reconfigure(errors="replace")
    if not has_screen():
        yield
        return
    try:
        write(ENTER)
        yield
    finally:
        write(CLEAR + LEAVE)


def show(*parts: str) -> None:
    """A new page, with a blank line after each part."""
    page = "".join(part.removesuffix("\n") + "\n\n" for part in parts)
    write((CLEAR if has_screen() else "\n") + page)


def write(text: str) -> None:
    print(text, end="", flush=True)


def ask(prompt: str) -> str:
    write(prompt)  # input() can send its prompt to stderr.
    if not (line := sys.stdin and sys.stdin.readline()):  # A closed stdin is None.
        raise EOFError
    return line.strip()


@contextlib.contextmanager
def keys() -> Iterator[Callable[[float | None], list[str]]]:
    """A function that waits up to so many seconds for keys, which need no Enter."""
    import termios
    import tty

    def pressed(seconds: float | None) -> list[str]:
        if not select.select([stdin], [], [], seconds)[0]:
            return []
        typed = os.read(stdin, 1024)
        if not typed or b"\x04" in typed:  # Ctrl-D
            raise EOFError
        return KEY.findall(typed.decode(errors="replace"))

    stdin = sys.stdin.fileno()
    modes = termios.tcgetattr(stdin)
    try:
        tty.setcbreak(stdin)  # This drops what was typed before, such as while the rules compiled.
        yield pressed
    finally:
        termios.tcsetattr(stdin, termios.TCSAFLUSH, modes)
