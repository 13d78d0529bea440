"""Step through a recorded game, or export it as a GIF.

Keys: right or Enter, on; left, back; Home and End; v, another view; q, quit.
Through a pipe, every position is printed.

  parlour replay games.jsonl --game 3 --spectator
  parlour replay games.jsonl --gif game.gif
"""

import argparse
import contextlib
import functools
import importlib
from collections.abc import Iterator

import numpy as np

from parlour import registry, scripts
from parlour.cli import terminal
from parlour.display import drawing
from parlour.engine import State
from parlour.engine.dialogue import who
from parlour.records.files import read_records
from parlour.records.record import GameRecord, states_at
from parlour.support import checks, files, printable, words

MAX_FRAMES = 1000  # Pillow holds them all in memory.
AT_ONCE = 1000  # Positions. Those of the longest games would not all fit in memory.
FAR = 1 << 40
MOVES = {
    **dict.fromkeys(["\x1b[C", "\x1bOC", "\n", "\r", " ", "n"], 1),
    **dict.fromkeys(["\x1b[D", "\x1bOD", "\x7f", "b", "p"], -1),
    **dict.fromkeys(["\x1b[F", "\x1bOF", "\x1b[4~", "G"], FAR),
    **dict.fromkeys(["\x1b[H", "\x1bOH", "\x1b[1~", "g"], -FAR),
}
KEYS = "Right or Enter: on. Left: back. Home, End. v: another view. q: quit. "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="records, from --record of play or match")
    add("--game", type=int, default=1, metavar="N", help="which of the file's (default: 1)")
    view = parser.add_mutually_exclusive_group().add_argument
    view("--seat", type=int, metavar="N", help="show what this seat saw (default: yours, or 0)")
    view("--spectator", action="store_true", help="show everything")
    add("--start", type=int, default=0, metavar="N", help="begin after this many moves")
    add("--stop", type=int, metavar="N", help="end after this many moves")
    add("--gif", metavar="FILE", help="write an animation to a new file")
    add("--fps", type=float, default=1.0, metavar="X", help="its frames a second (default: 1)")
    add("--overwrite", action="store_true", help="let --gif replace a file")
    own_game = "a module that registers the game, if it is your own; may be repeated"
    add("--import", dest="modules", action="append", default=[], metavar="MODULE", help=own_game)


def run(args: argparse.Namespace) -> int:
    for module in args.modules:
        scripts.import_from_here()
        importlib.import_module(module.removesuffix(".py"))
    record = _chosen(args.file, checks.integer("--game", args.game, 1))
    moves, players = len(record.actions), record.players
    stop = moves if args.stop is None else checks.integer("--stop", args.stop, 0, moves)
    points = range(checks.integer("--start", args.start, 0, stop), stop + 1)
    viewer = None if args.spectator else players.index("you") if "you" in players else 0
    if args.seat is not None:
        viewer = checks.integer("--seat", args.seat, 0, len(players) - 1)
    if args.gif is not None:
        _export(record, points, viewer, args)
    elif terminal.has_keys() and terminal.has_screen():
        with contextlib.suppress(EOFError), terminal.pages():
            _browse(record, points, viewer)
    else:
        for position in _positions(record, points):
            print(*_page(record, *position, viewer), sep="\n")
    return 0


def _chosen(path: str, number: int) -> GameRecord:
    count = 0
    for count, record in enumerate(read_records(path), 1):
        if count == number:
            return record
    raise ValueError(f"{path} holds {words.counted(count, 'game')}, so it has no game {number}")


def _positions(record: GameRecord, points: range) -> Iterator[tuple[int, State, State]]:
    """Each number of moves, with the game before the last of them and after it."""
    for first in range(0, len(points), AT_ONCE):
        part = points[first : first + AT_ONCE]
        states = states_at(record, [max(part[0] - 1, 0), *part]).view(np.recarray)
        yield from zip(part, states[:-1], states[1:], strict=True)


def _page(
    record: GameRecord, point: int, before: State, after: State, viewer: int | None
) -> tuple[str, str, str]:
    game, moves = registry.game_named(record.game), len(record.actions)
    if point == 0:
        story = "The cards were dealt."
    elif record.forfeit and point == moves:
        story = f"{who(before.seat, viewer)} forfeited by illegal action {record.actions[-1]}."
    else:
        action = record.actions[point - 1]
        story = game.dialogue.report(record.settings, before, action, after, viewer)
    view = "a spectator" if viewer is None else f"seat {viewer}"
    heading = f"Move {point} of {moves}, as {view} sees it. Players: {', '.join(record.players)}"
    return printable(heading), story, game.text(record.settings, after, viewer)


def _browse(record: GameRecord, points: range, viewer: int | None) -> None:
    point, viewers = points[0], [*range(len(record.players)), None]
    with terminal.keys() as pressed:
        while True:
            (position,) = _positions(record, range(point, point + 1))
            terminal.show(*_page(record, *position, viewer))
            terminal.write(KEYS)
            for key in pressed(None):
                if key == "q":
                    return
                if key == "v":
                    viewer = viewers[(viewers.index(viewer) + 1) % len(viewers)]
                point = min(max(point + MOVES.get(key, 0), points[0]), points[-1])


def _export(
    record: GameRecord, points: range, viewer: int | None, args: argparse.Namespace
) -> None:
    fps = checks.number("--fps", args.fps, 0.1, 50)
    if len(points) > MAX_FRAMES:
        cure = "choose a part of the game with --start and --stop"
        raise ValueError(f"a GIF may have {MAX_FRAMES} positions, not {len(points)}: {cure}")
    path = files.path(args.gif, "--gif")
    if path.suffix.lower() != ".gif":
        raise ValueError(f"--gif writes a GIF, so its file must end in .gif, unlike {path}")
    draw = functools.partial(registry.game_named(record.game).draw, record.settings, viewer=viewer)
    with files.creating(path, args.overwrite, inputs=[args.file]) as temporary:
        frames = drawing.save_gif(draw, states_at(record, points).view(np.recarray), fps, temporary)
    print(f"Wrote {words.counted(frames, 'frame')} to {printable(args.gif)}.")
