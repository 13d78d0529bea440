"""Train an agent, and keep it in a folder with its curve and its metrics.

  parlour train olympics
  parlour train tropico --seeds 3 --jobs 2
  parlour train TropicoDuel-v0 --opponent self --out runs/duel
  parlour train --resume --out runs/duel
  parlour train olympics --algorithm dqn:DQN --help

The folder's path then works wherever a player does. An algorithm's defaults may depend on the game
and the network, and run.json has the values that a run used.
"""

import argparse
import dataclasses
import importlib.util
import typing
from typing import Any

from parlour import registry, scripts
from parlour.cli import parsing
from parlour.players import Pool
from parlour.support import options, spelling
from parlour.training import train
from parlour.training.config import Config
from parlour.training.learner import Learner

OWN = "option_"  # Starts the name under which argparse keeps an algorithm's option.


def add_arguments(parser: scripts.Parser) -> None:
    parsing.add_game_arguments(parser, nargs="?")
    parser.add_options(Config)


def add_algorithms(parser: argparse.ArgumentParser, words: list[str]) -> None:
    """Add the options of each algorithm, and first those of the one that these words name."""
    if importlib.util.find_spec("torch") is None:
        parser.epilog = "Training, and the list of each algorithm's options, need the train extra."
        return
    from parlour.training import algorithms

    first_look = scripts.Parser(add_help=False, exit_on_error=False)
    first_look.add_argument("--algorithm", nargs="?")
    named = first_look.parse_known_args(words)[0].algorithm
    scripts.import_from_here()
    if words and ":" in words[0] and not words[0].startswith("-"):
        registry.game_of(words[0])  # A game of the user's may bring algorithms of its own.
    learners = algorithms.installed()
    if named:
        learner = algorithms.find(named, learners)
        name = next((name for name in learners if learners[name] is learner), named)
        learners = {name: learner} | learners

    added = set(algorithms.SHARED)
    for number, (name, learner) in enumerate(learners.items()):
        # The others' flags are still read, so that the error can say that they do not apply.
        _add_group(parser, name, learner, added, is_shown=number == 0 or not named)
        added.update(algorithms.option_names(learner))


def _add_group(
    parser: argparse.ArgumentParser,
    name: str,
    learner: type[Learner],
    added: set[str],
    is_shown: bool,
) -> None:
    from parlour.training import algorithms

    fields = algorithms.option_fields(learner)
    above = ", ".join(options.flag(field.name) for field in fields if field.name in added)
    about = f"It also takes {above}." if above and is_shown else None
    group = parser.add_argument_group(f"options of {name}", about)
    types = typing.get_type_hints(learner.Options)
    for field in fields:
        if field.name not in added:
            keywords = _how_to_read(field.name, options.first_type(types[field.name]))
            if "type" in keywords and algorithms.takes_none(learner, field.name):
                keywords["type"] = spelling.value
            keywords |= {"dest": OWN + field.name, "default": argparse.SUPPRESS}
            keywords |= field.metadata.get("argparse", {})
            text = _help(field) if is_shown else argparse.SUPPRESS
            group.add_argument(options.flag(field.name), help=text, **keywords)


def _how_to_read(name: str, kind: Any) -> dict[str, Any]:
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if typing.get_origin(kind) is typing.Literal:
        return {"type": spelling.value, "choices": typing.get_args(kind)}
    if kind in (int, float):
        return {"type": kind, "metavar": "N"}
    return {"type": str if kind is str else spelling.value, "metavar": name.upper()}


def _help(field: dataclasses.Field[Any]) -> str:
    words = [field.metadata.get("help", "")]
    if field.default not in (None, dataclasses.MISSING):
        words.append(f"(default: {field.default})")
    return " ".join(words).strip().replace("%", "%%")


def run(args: argparse.Namespace) -> int:
    settings = parsing.settings(args) if args.id else scripts.settings(args.set)
    given = options.take(Config, dict(vars(args)))
    for name, value in vars(args).items():
        if name.startswith(OWN):
            given[name.removeprefix(OWN)] = value
    if named := given.get("opponent"):
        given["opponent"] = Pool(named) if len(named) > 1 else named[0]
    if finished := train(settings=settings, **given):
        print(finished)
    return 0
