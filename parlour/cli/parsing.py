"""Games, settings and players, as every subcommand takes them."""

import argparse
import dataclasses
from typing import Any

from parlour import registry, scripts
from parlour.support import checks

PLAYER_HELP = (
    "a bot's name, a saved agent (loading an SB3 file runs code from it) or module:function, then "
    "any options after commas: recent,notebook=4  search,budget=100  model.zip,sample,name=mine  "
    "model.zip,vecnormalize=stats.pkl  weights.pt,loader=my_module:load"
)


def add_game_arguments(parser: argparse.ArgumentParser, **how: Any) -> None:
    about = "olympics, tropico, an id such as TropicoDuel-v0, or module:id for your own game"
    parser.add_argument("id", metavar="ID", help=about, **how)
    scripts.add_settings(parser)


def add_record_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--record", metavar="FILE", help="write the games to a new file, as JSON Lines (.gz: gzip)")
    add("--overwrite", action="store_true", help="let --record replace a file")


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """What `--set` says, with each name spelt as the id's game spells it."""
    if ":" in args.id:
        scripts.import_from_here()
    names = [field.name for field in dataclasses.fields(registry.game_of(args.id).settings)]
    return {checks.canonical(k, names): value for k, value in scripts.settings(args.set).items()}
