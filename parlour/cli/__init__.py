"""The `parlour` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from parlour import scripts
from parlour.cli import match, play, plot, replay, review, train
from parlour.support import __version__, checks, jobs

COMMANDS = {
    "train": train,
    "plot": plot,
    "play": play,
    "match": match,
    "review": review,
    "replay": replay,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit code."""
    words = sys.argv[1:] if argv is None else list(argv)
    with jobs.sigterm_as_ctrl_c():  # So that a cancelled job keeps its records.
        return scripts.exit_code(lambda: _run(_parse(words)), "parlour")


def _run(args: argparse.Namespace) -> int:
    try:
        return int(args.run(args))
    except (Exception, SystemExit) as error:  # A policy's sys.exit(0) must not pass a gate.
        if args.traceback:
            scripts.show_traceback()
        is_bad_input = isinstance(error, scripts.BAD_INPUT)
        place = _place_in_users_code(error)
        if is_bad_input and (place is None or isinstance(error, BrokenPipeError)):
            raise
        fault = str(error) if is_bad_input else f"{type(error).__name__}: {error}"
        hint = f"at {place}; --traceback shows more" if place else "--traceback shows where"
        raise ValueError(f"{fault} ({hint})") from error


def _place_in_users_code(error: BaseException) -> str | None:
    """Return the last line that the error, or its cause, passed in a module of this folder."""
    place = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = Path(frame.f_code.co_filename)
        if file.parent == Path.cwd():
            place = f"{file.name}, line {line}"
    return (error.__cause__ and _place_in_users_code(error.__cause__)) or place


def _parse(argv: list[str]) -> argparse.Namespace:
    about = "Card games as reinforcement-learning environments."
    parser = scripts.Parser("parlour", description=about)
    parser.add_argument("--version", action="version", version=f"parlour {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        about = module.__doc__ or ""
        summary = about.partition("\n")[0].replace("%", "%%")  # argparse formats a help text.
        command = commands.add_parser(name, help=summary, description=about)
        module.add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
        command.set_defaults(run=module.run)
    name = checks.canonical(argv[0], COMMANDS) if argv else ""
    if name in COMMANDS:  # So that options may come between the players.
        if name == "train":
            train.add_algorithms(commands.choices[name], argv[1:])
        return commands.choices[name].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)
