"""Find where a player goes wrong.

In Olympics a judge values every legal move, and the review adds up the win rate
that the player throws away. In Tropico it is the memory report; where the
notebook guesses, it compares the player's drops with card_counter's.

For an agent that has values, it also says how well they fit the returns that
followed, and raises an alarm if they are impossible or plainly biased.

  parlour review olympics proportional
  parlour review olympics agent.npz --games 5000 --picture review.png
  parlour review olympics you --records game.jsonl
  parlour review TropicoTrack-v0 recent
"""

import argparse
import contextlib
import dataclasses
import json
import pkgutil
import sys
from pathlib import Path

from parlour import registry, scripts
from parlour.cli import parsing
from parlour.players import loading, source_of
from parlour.support import extras, files, seeds

PICTURES = ".png", ".svg", ".pdf"
# Those of these that are given go to the game's own review.
OPTIONS = "player", "id", "seed", "games", "opponent", "judge", "records", "jobs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parsing.add_game_arguments(parser)
    add = parser.add_argument
    add("player", metavar="PLAYER", help=parsing.PLAYER_HELP)
    add("--games", type=int, metavar="N", help="how many (default: 1000, or all the records)")
    add("--seed", type=int, default=seeds.EVALUATION, metavar="N", help="chooses the deals")
    add("--opponent", metavar="PLAYER", help="for the other seats (default: the id's bot)")
    add("--judge", help="Olympics: solver, champion, or the file of a self-play agent")
    add("--records", type=Path, help="Olympics: review this file's games; PLAYER is a name in it")
    add("--jobs", type=int, metavar="N", help="share the games and their judging among N processes")
    add("--json", action="store_true", help="print JSON, and no table")
    add("--picture", type=Path, metavar="FILE", help="draw it, in a new .png, .svg or .pdf file")
    add("--overwrite", action="store_true", help="let --picture replace a file")


def run(args: argparse.Namespace) -> int:
    # What a policy prints must not spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as stack:
        settings = parsing.settings(args)
        game, _ = registry.configure_id(args.id, settings)
        if game.review is None:
            raise ValueError(f"the game {game.name} has no review")
        if args.picture and args.picture.suffix.lower() not in PICTURES:
            raise ValueError(f"--picture must end in {', '.join(PICTURES)}, unlike {args.picture}")
        options = {name: getattr(args, name) for name in OPTIONS if getattr(args, name) is not None}
        inputs = [path for path in (args.judge, args.records) if path]
        for role in options.keys() & ({"opponent"} if args.records else {"player", "opponent"}):
            options[role] = loading.load(scripts.player(options[role]), game)
            inputs += source_of(options[role]).paths
        if args.picture:
            extras.need("matplotlib.figure", "draw")
            picture = stack.enter_context(files.creating(args.picture, args.overwrite, inputs))
        result = pkgutil.resolve_name(game.review)(options.pop("player"), **options, **settings)
        if args.picture:
            result.draw().savefig(picture)
    print(json.dumps(dataclasses.asdict(result), indent=2) if args.json else result)
    return 0
