"""Tune, train and score a memory as the published references were.

    python -m tropico_env.memory mine:MyModel

MyModel is a subclass of tropico_env.memory.Memory in mine.py. With no model, this prints the
published results, or those of the folders after --results.
"""

import sys

from parlour import scripts
from parlour.support import checks, printable
from tropico_env import memory
from tropico_env.memory.options import Options
from tropico_env.memory.protocol import SIGNALS
from tropico_env.memory.results import Results, published

PROGRAM = "python -m tropico_env.memory"


def main() -> None:
    parser = scripts.Parser(PROGRAM, description=__doc__)
    parser.add_argument("models", nargs="*", help="MODULE:CLASS, or a reference such as lstm")
    parser.add_argument("--results", nargs="+", metavar="FOLDER", help="print these as one table")
    parser.add_options(Options)
    scripts.add_settings(parser)
    given = vars(parser.parse_args())
    models, folders, settings = map(given.pop, ("models", "results", "set"))
    if folders and (models or given or settings):
        parser.error("--results takes no model and no other option")
    if models:
        settings = scripts.settings(settings)
        if options := settings.keys() & Options.__annotations__:
            parser.error(f"-s takes the game's settings, not {checks.shown(min(options))}")
        results = memory.benchmark(models, **given, **settings)
        print(f"{results}\nThe table, runs and curves are in {printable(str(results.folder))}")
    elif settings or given.keys() - {"ids", "signals"}:
        parser.error("name a model to run: only --ids and --signals choose published results")
    elif folders:
        print(Results.load(*folders))
    else:
        given.setdefault("signals", SIGNALS)  # The controls with labels too.
        print(_published(Options(**given)))


def _published(chosen: Options) -> Results:
    runs = [run for run in published() if run["id"] in chosen.ids]
    runs = [run for run in runs if run["signal"] in chosen.signals]
    if not runs:
        raise ValueError("no such runs are published: name a model, such as lstm, to make them")
    return Results([], runs)


if __name__ == "__main__":
    sys.exit(scripts.exit_code(main, PROGRAM))
