"""Play a game in the terminal, against bots or a saved agent.

At a prompt, type a move, or help, quit or (in Olympics) hint.

  parlour play olympics
  parlour play olympics planner --seat 0 --record game.jsonl
  parlour play tropico recent,notebook=5 model.zip
"""

import argparse
import contextlib
import math
import secrets
import sys
import textwrap

import numpy as np

from parlour import checks, registry, words
from parlour.cli import parsing, terminal
from parlour.engine.games import Engine, Turn
from parlour.engine.state import Array
from parlour.evaluation import matches
from parlour.players import seating
from parlour.records.record import logged
from parlour.words import printable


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
    add("--record", metavar="FILE", help="write the finished game to a new file")
    add("--overwrite", action="store_true", help="let --record replace a file")


def run(args: argparse.Namespace) -> int:
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    with matches.recording(args.record, args.overwrite) as writer:
        table = _set_table(args, seed)
        print("Dealing. If the rules are not compiled yet, that takes a while.", file=sys.stderr)
        table.reset()
        try:
            with terminal.pages():
                while not table.record(0).over:
                    table.step([_your_move(table)])
        except BaseException as cause:
            unrecorded = " Only a finished game is recorded." if writer else ""
            print(f"\nThe game with --seed {seed} was not finished.{unrecorded}")
            if isinstance(cause, EOFError):
                return 0
            raise
        if writer:
            writer.write(*logged(table))
    print("", table.story(), "", table.text(), sep="\n")
    saved = f", and is recorded in {printable(args.record)}" if writer else ""
    print(f"That game had --seed {seed}{saved}.")
    return 0


class _Table(Engine):
    """One game, with what the person has been told of the moves since their last."""

    reports: list[str]

    def step(self, actions: list[int]) -> Turn:
        self.reports = []
        return super().step(actions)

    def _advance(self, which: Array, actions: Array, turn: Turn) -> int:
        before = self.record(0)
        waiting = super()._advance(which, actions, turn)
        if actions[0] >= 0 and not before.over:  # With a log, every move comes through here.
            move = before, int(actions[0]), self.record(0)
            self.reports.append(self.game.dialogue.report(self.settings, *move, self.viewer(0)))
        return waiting

    def heading(self) -> str:
        numbers = self.sittings["player"][0, : self.settings.players].tolist()
        seats = [
            f"seat {seat} is {self.roster[number].name if number in self.roster else 'you'}"
            for seat, number in enumerate(numbers)
        ]
        return printable(f"{self.game.name.title()}: {', '.join(seats)}. For the rules, type help.")

    def story(self) -> str:
        return textwrap.fill(" ".join(filter(None, self.reports)), 79)

    def text(self) -> str:
        return self.game.text(self.settings, self.record(0), self.viewer(0))

    def hint(self, spelt: dict[int, str]) -> str:
        for bot in self.game.dialogue.hints:
            with contextlib.suppress(ValueError, OSError):  # Other settings, or no weights.
                action = int(self.bot_actions(bot)[0])
                return f"{bot} would play {spelt.get(action, action)}."
        return "This game has no hints."


def _set_table(args: argparse.Namespace, seed: int) -> _Table:
    if len(args.opponents) > 1 and "players" not in (s.split("=")[0].strip() for s in args.set):
        args.set = [*args.set, f"players={len(args.opponents) + 1}"]
    game, settings = parsing.game_and_settings(args)
    if args.opponents and settings.players == 1:
        raise ValueError("solitaire has no opponent: name none, or --set players=2")
    table = _Table(game, settings, 1, on_illegal="raise", one_seat=True)
    table.log, table.reports = [], []
    table.seed(seed)
    if args.seat is not None:
        checks.integer("--seat", args.seat, 0, settings.players - 1)
    table.seat_agent(args.seat)
    named = [parsing.player(text) for text in args.opponents]
    named = named or [registry.lookup(args.id).get("opponent", "random")]
    table.sit(*seating.against(named if len(named) > 1 else named[0], game, settings))
    return table


def _your_move(table: _Table) -> int:
    """Show the game, and ask until the answer is a legal action. EOFError means leaving."""
    dialogue, settings, game = table.game.dialogue, table.settings, table.record(0)
    story, legal = table.story(), np.flatnonzero(table.masks()[0]).tolist()
    page = table.heading(), story + "\n" * (2 - story.count("\n")), table.text()  # A steady height.
    seconds = dialogue.pause(settings, game)
    if seconds is not None and seconds < math.inf and terminal.has_keys():
        _count_down(page, seconds)
        return legal[0]

    names = dialogue.names(settings)
    spelt = {action: name for name, action in names.items()}
    actions = names | {str(a): a for a in range(settings.actions) if a not in spelt}
    answers = [words.runs(a for a in legal if a not in spelt), *(spelt.get(a, "") for a in legal)]
    listed = ", ".join(filter(None, answers))
    commands = ["hint", "help", "quit"] if dialogue.hints else ["help", "quit"]
    if seconds is not None:
        prompt = "Press Enter to go on: "
    elif len(legal) == 1:
        prompt = f"Only one move is legal. Press Enter for it [{listed}]: "
    else:
        prompt = f"{dialogue.question(settings, game)} [{', '.join([listed, *commands])}]: "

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
            print(dialogue.advice(settings, game) or table.hint(spelt))
        elif action is not None and action in legal:
            return action
        elif seconds is not None or (not typed and len(legal) == 1):
            return legal[0]
        elif action is not None:
            print(dialogue.refusal(settings, game, action))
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
