"""Train an agent, and keep it in a folder with its curve.

  parlour train olympics
  parlour train tropico --seeds 3 --jobs 2
  parlour train TropicoDuel-v0 --opponent self --out runs/duel
  parlour train --resume --out runs/duel

The folder's path then works wherever a player does. A hyperparameter's default depends on the game
and the network, and run.json has the values that a run used.
"""

import argparse

from parlour import scripts
from parlour.cli import parsing
from parlour.players import Pool
from parlour.support import options
from parlour.training import train
from parlour.training.config import Config


def add_arguments(parser: scripts.Parser) -> None:
    parsing.add_game_arguments(parser, nargs="?")
    parser.add_options(Config)


def run(args: argparse.Namespace) -> int:
    scripts.import_from_here()
    settings = parsing.settings(args) if args.id else scripts.settings(args.set)
    given = options.take(Config, vars(args))
    if named := given.get("opponent"):
        given["opponent"] = Pool(named) if len(named) > 1 else named[0]
    if finished := train(settings=settings, **given):
        print(finished)
    return 0
