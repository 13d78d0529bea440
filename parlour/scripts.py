"""What the `parlour` command and the sample scripts share: flags, errors and new files."""

import argparse
import contextlib
import functools
import io
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn, TextIO

from parlour.players import Player, loading
from parlour.support import checks, files, options, printable, spelling
from parlour.support.files import creating, new_folder

__all__ = ["Parser", "add_settings", "creating", "new_folder", "player", "run", "settings"]

ERROR, INTERRUPTED, PIPE_CLOSED = 2, 130, 141
BAD_INPUT = ValueError, TypeError, OSError, ImportError


class Parser(argparse.ArgumentParser):
    """An `ArgumentParser`, with its `args` and `keywords`, that takes what people type.

    `type=int` and `type=float` take 1,000 and 1e6 and 2M and 60%, `type=Path` expands `~`, and
    `choices` may be in any case. The description keeps its own line breaks.
    """

    def __init__(self, *args: Any, **keywords: Any) -> None:
        keywords.setdefault("formatter_class", argparse.RawDescriptionHelpFormatter)
        super().__init__(*args, **keywords)
        self.allow_abbrev = False  # Or --seed would be taken for --seeds.
        self.register("type", int, functools.partial(_argument, spelling.integer))
        self.register("type", float, functools.partial(_argument, spelling.number))
        self.register("type", Path, functools.partial(_argument, files.path))
        self._negative_number_matcher = re.compile(r"-\.?\d")  # Or -5% is taken for an option.

    def add_argument(self, *args: Any, **keywords: Any) -> argparse.Action:
        if keywords.get("choices") and "type" not in keywords:
            keywords["type"] = functools.partial(checks.canonical, allowed=keywords["choices"])
        return super().add_argument(*args, **keywords)

    def add_options(self, cls: type) -> None:
        """Add a flag for each option of a dataclass. One that is not given is left out."""
        for field in options.options(cls):
            kind = options.first_type(field.type)
            how: dict[str, Any] = {"action": "store_true"} if kind is bool else {}
            how |= {"type": kind, "metavar": "N"} if kind in (int, float) else {}
            text = field.metadata["help"].replace("%", "%%")
            keywords: dict[str, Any] = how | field.metadata["argparse"]
            self.add_argument(
                options.flag(field.name), help=text, default=argparse.SUPPRESS, **keywords
            )

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Add `-s NAME=VALUE` to `parser`. `settings(args.set)` reads what was given."""
    parser.add_argument(
        "-s",
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the game, such as players=3 or advanced=true; may be repeated",
    )


def settings(items: Iterable[str]) -> dict[str, Any]:
    """Keywords for a game, from `items` such as `players=3` and `advanced=TRUE`."""
    return {name: spelling.value(text) for name, text in spelling.pairs("setting", items).items()}


def player(text: str) -> Player:
    """The player that `text` spells, as on a command line: the current folder's modules count.

    Its file or module is loaded when it is first given a game to play.
    """
    found = loading.parse(text)
    if ":" in text or os.path.exists(os.path.expanduser(found.policy)):
        import_from_here()  # A saved model too may name classes in the user's modules.
    return found


def run(main: Callable[[], int | None]) -> NoReturn:
    """Call `main`, and exit with the code that it returns.

    Bad input (a `ValueError`, `TypeError`, `OSError` or `ImportError`) gives one line and code 2,
    and `python -X dev` adds its traceback. Ctrl-C gives 130, and a closed pipe 141.
    """
    sys.exit(exit_code(main, os.path.basename(sys.argv[0])))


def exit_code(main: Callable[[], int | None], program: str) -> int:
    """`run`, without exiting. No error leaves with Python's own code, 1, a failed gate's."""
    _prepare_streams()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: _say(f"{program}: warning: {text}")
            code = main()
        sys.stdout.flush()
        return code or 0
    except KeyboardInterrupt as stop:
        _say("", f"{program}: interrupted" + (f": {stop}" if str(stop) else ""))
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception as error:
        if sys.flags.dev_mode or not isinstance(error, BAD_INPUT):
            show_traceback()
        _say(f"{program}: error: {_message(error)}")
        return ERROR
    finally:
        _flush_or_drop(sys.stdout)
        _flush_or_drop(sys.stderr)


def import_from_here() -> None:
    """Let the current folder's modules be imported, as they are under `python -m`."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def show_traceback() -> None:
    with contextlib.suppress(OSError):
        traceback.print_exc()


def _argument(read: Callable[[str], Any], text: str) -> Any:
    try:
        return read(text)
    except (ValueError, TypeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None  # The only kind that is quoted.


def _prepare_streams() -> None:
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # Closed. This also keeps a later file from its descriptor.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")


def _flush_or_drop(stream: TextIO) -> None:
    """Python flushes at exit, and would change the exit code to 120 if that failed."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _say(*lines: str) -> None:
    with contextlib.suppress(OSError):
        print(*map(printable, lines), sep="\n", file=sys.stderr)


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, BAD_INPUT) else f"{type(error).__name__}: {error}"
