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
from parlour.training.api import train
from parlour.training.config import Config, Place


def add_arguments(parser: scripts.Parser) -> None:
    about = "olympics, tropico, an id such as TropicoDuel-v0, or module:id for your own game"
    parser.add_argument("id", metavar="ID", nargs="?", help=about)
    scripts.add_settings(parser)
    parser.add_options(Place)
    parser.add_options(Config)


def run(args: argparse.Namespace) -> int:
    scripts.import_from_here()
    names = [field.name for field in options.options(Place) + options.options(Config)]
    given = {name: value for name, value in vars(args).items() if name in names}
    if named := given.get("opponent"):
        given["opponent"] = Pool(named) if len(named) > 1 else named[0]
    settings = parsing.settings(args) if args.id else scripts.settings(args.set)
    if finished := train(args.id, settings=settings, **given):
        print(finished)
    return 0
