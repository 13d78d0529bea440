"""Play a game in the terminal, against bots or a saved agent.

At a prompt, type a move, or help, hint or quit.

  parlour play olympics
  parlour play olympics planner --seat 0 --record game.jsonl
  parlour play tropico recent,notebook=5 model.zip
"""

import argparse
import contextlib
import math
import pkgutil
import secrets
import sys
import textwrap
from collections.abc import Iterator

import numpy as np

from parlour import registry, scripts
from parlour.cli import parsing, terminal
from parlour.engine import Array, BotName, Games
from parlour.evaluation import matches
from parlour.evaluation.arena import Arena
from parlour.players import Runner, Source, seating
from parlour.records.files import RecordWriter, recording
from parlour.records.recorder import Recorder
from parlour.support import checks, printable, seeds, words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parsing.add_game_arguments(parser)
    add = parser.add_argument
    add(
        "opponents",
        nargs="*",
        default=[],
        metavar="OPPONENT",
        help="one for all the other seats (default: the id's bot), or one for each: "
        + parsing.PLAYER_HELP,
    )
    add("--seat", type=int, metavar="N", help="yours; seat 0 starts (default: drawn by lot)")
    add("--seed", type=int, metavar="N", help="chooses the deal (default: a new one)")
    parsing.add_record_arguments(parser)


def run(args: argparse.Namespace) -> int:
    seed = seeds.RECORDING + 1 + secrets.randbelow(10**6) if args.seed is None else args.seed
    with recording(args.record, args.overwrite) as writer:
        table = _Table(args, seed, writer)
        print("Dealing. If the rules are not compiled yet, that takes a while.", file=sys.stderr)
        table.runner.reset()
        try:
            with terminal.pages():
                while not table.games.state(0).over:
                    table.play(_your_move(table))
        except BaseException as cause:
            unrecorded = " Only a finished game is recorded." if writer else ""
            print(f"\nThe game with --seed {seed} was not finished.{unrecorded}")
            if isinstance(cause, EOFError):
                return 0
            raise
        if writer:
            writer.write(table.recorder.take(table.runner))
    print("", table.story(), "", table.text(), sep="\n")
    saved = f", and is recorded in {printable(args.record)}" if writer else ""
    print(f"That game had --seed {seed}{saved}.")
    return 0


class _Table:
    """One game, with what the person has been told of the moves since their last."""

    def __init__(self, args: argparse.Namespace, seed: int, writer: RecordWriter | None) -> None:
        given = parsing.settings(args)
        if len(args.opponents) > 1:
            given.setdefault("players", len(args.opponents) + 1)
        game, settings = registry.configure_id(args.id, given)
        named = list(map(scripts.player, args.opponents)) or None
        arena = Arena(game, settings, seed, writer=writer)
        arena.protect(Source(args.id).paths)
        opponents = list(map(arena.enter, matches.opponents_of(args.id, named, settings.players)))
        if args.seat is not None:
            checks.integer("--seat", args.seat, 0, settings.players - 1)
        self.games = Games(game, settings, 1, one_seat=True)
        self.games.seed(seed)
        self.games.seat_agent(args.seat)
        self.reports: list[str] = []
        self.recorder = Recorder(1)
        self.runner = Runner(self.games, seating.against(opponents, game, settings), self._watch)

    def play(self, action: int) -> None:
        self.reports = []
        self.runner.step([action])

    @contextlib.contextmanager
    def _watch(self, games: Games, which: Array) -> Iterator[None]:
        before = games.state(0)
        with self.recorder(games, which):
            yield
        move = before, int(games.episodes["played"][0]), games.state(0)
        self.reports.append(games.game.dialogue.report(games.settings, *move, games.viewer(0)))

    def heading(self) -> str:
        seats = ", ".join(
            f"seat {seat} is {player.name if player else 'you'}"
            for seat, player in enumerate(self.runner.seated_in(0))
        )
        return printable(f"{self.games.game.name.title()}: {seats}. For the rules, type help.")

    def story(self) -> str:
        return textwrap.fill(" ".join(filter(None, self.reports)), 79)

    def text(self) -> str:
        return self.games.game.text(self.games.settings, self.games.state(0), self.games.viewer(0))

    def hint(self, name_of: dict[int, str]) -> str:
        for bot in self.games.game.dialogue.hints:
            with contextlib.suppress(ValueError, OSError):  # Other settings, or no weights.
                action = int(self.runner.bot_actions(BotName(bot))[0])
                return f"{bot} would play {name_of.get(action, action)}."
        return "This game has no hints."


def _your_move(table: _Table) -> int:
    """Show the game, and ask until the answer is a legal action. EOFError means leaving."""
    games = table.games
    dialogue, settings, state = games.game.dialogue, games.settings, games.state(0)
    story = table.story()
    legal = np.flatnonzero(games.masks()[0]).tolist()
    page = table.heading(), story + "\n" * (2 - story.count("\n")), table.text()  # A steady height.
    seconds = dialogue.pause(settings, state)
    if seconds is not None and seconds < math.inf and terminal.has_keys():
        _count_down(page, seconds)
        return legal[0]

    names = dialogue.names(settings)
    name_of = {action: name for name, action in names.items()}
    actions = names | {str(a): a for a in range(settings.actions) if a not in name_of}
    numbers = words.runs(a for a in legal if a not in name_of)
    listed = ", ".join(filter(None, [numbers, *map(name_of.get, legal)]))
    commands = ["hint", "help", "quit"] if dialogue.has_hints(settings) else ["help", "quit"]
    if seconds is not None:
        prompt = "Press Enter to go on: "
    elif len(legal) == 1:
        prompt = f"Only one move is legal. Press Enter for it [{listed}]: "
    else:
        prompt = f"{dialogue.question(settings, state)} [{', '.join([listed, *commands])}]: "

    terminal.show(*page)
    while True:
        typed = terminal.ask(prompt)
        word = _completed(typed, [*names, *commands])
        action = actions.get(word)
        if word == "quit":
            raise EOFError
        if word == "help":
            terminal.show(dialogue.rules or "This game has no help.", page[-1])
        elif word == "hint":
            advice = dialogue.advisor and pkgutil.resolve_name(dialogue.advisor)(settings, state)
            print(advice or table.hint(name_of))
        elif action is not None and action in legal:
            return action
        elif seconds is not None or (not typed and len(legal) == 1):
            return legal[0]
        elif action is not None:
            print(dialogue.refusal(settings, state, action))
        else:
            fault = f"{printable(checks.shown(typed))} is not a move. " if typed else ""
            print(f"{fault}Type {listed}; or {', '.join(commands)}.")


def _completed(typed: str, known: list[str]) -> str:
    """The first known word that starts like this, in any case; else what was typed."""
    start = "help" if typed == "?" else typed.lower()
    return next((word for word in known if start and word.startswith(start)), typed)


def _count_down(page: tuple[str, ...], seconds: float) -> None:
    with terminal.keys() as pressed:
        terminal.show(*page)
        for left in range(math.ceil(seconds), 0, -1):
            terminal.write(f"\r{words.counted(left, 'second')} left. Press any key to start now.  ")
            if pressed(1):
                return
