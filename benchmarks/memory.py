"""The reference memories and the scripts on the four tasks. It makes the runs not yet published."""

import functools
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from parlour.support import files, jobs
from parlour.support.options import option
from tropico_env.memory import MEMORIES, data, folder, protocol, runs, trackers
from tropico_env.memory.learner import Experiment
from tropico_env.memory.results import PUBLISHED, Results, Run, published

MODELS = ["none", "matched-gru", "transformer", "deltanet", "gated-deltanet", "deltaproduct"]
MODELS += ["challenger", "mirror", "per-place"]
WITH_LABELS_TOO = ["deltanet", "gated-deltanet", "deltaproduct"]
SCRIPTS: dict[str, type[trackers.Yardstick]] = {
    "touched (a script)": trackers.TouchTracker,
    "believer (a script)": trackers.Believer,
}


@dataclass
class Options:
    models: Sequence[str] = option("the models to run (default: all)", (*MODELS,), nargs="+")
    seeds: int = option("how many seeds each should have (default: 3)", 3)
    jobs: int = option("how many to train at once (default: 1)", 1)
    again: bool = option("make the published runs again, too", False)
    out: str = option("keeps the finished runs, for a later start", "runs/memory-references")
    publish: bool = option("put the runs in the package's published.json", False)


def experiments(models: Sequence[str]) -> list[Experiment]:
    if unknown := set(models) - set(MODELS):
        raise ValueError(f"{min(unknown)} is not one of the table's models: {', '.join(MODELS)}")
    return [
        Experiment(MEMORIES[model], id, signal, None, {})
        for signal, model, id in itertools.product(protocol.SIGNALS, models, protocol.TASKS)
        if signal == "reward" or model in WITH_LABELS_TOO
    ]


def complete(experiment: Experiment, known: list[Run], seeds: int, out: Path) -> list[Run]:
    """Make the experiment's runs that are not `known`. If some are, their search is used."""
    own = [run for run in known if runs.described(experiment).items() <= run.items()]
    if own:
        rate, trials = own[0]["rate"], own[0]["tuning"]
    else:
        rate, trials = runs.search(experiment, out)
    missing = sorted(set(range(seeds)) - {run["seed"] for run in own})
    return [runs.run(experiment, out, rate, trials, seed) for seed in missing]


def script(name: str, id: str) -> Run:
    found: Run = {"model": name, "id": id, "signal": "reward", "seed": 0}
    found |= data.yardstick_shares(id, SCRIPTS[name], **protocol.SETTINGS)
    return found | runs.chance_and_best(id, protocol.SETTINGS)


def merged(found: list[Run]) -> list[Run]:
    """In the table's order. A later run takes the place of an earlier one of the same kind."""
    order, kept = [*MODELS, *SCRIPTS], {}
    for each in found:
        key = order.index(each["model"]), each["id"], each["signal"], each["seed"]
        kept[key] = {name: each[name] for name in each if name != "agent"}
    return [kept[key] for key in sorted(kept)]


def publish(table: list[Run]) -> None:
    lines = ",\n".join(map(json.dumps, table))
    files.write_text(PUBLISHED, f'{{"protocol": {protocol.VERSION}, "runs": [\n{lines}\n]}}\n')


def run(options: Options) -> None:
    wanted, out = experiments(options.models), files.path(options.out, "out")
    known = [] if options.again else published()
    folder.check(out, resume=(out / folder.RECORD).exists())
    out.mkdir(parents=True, exist_ok=True)
    with files.locked(out):
        folder.admit(wanted, out)
        calls = [functools.partial(complete, each, known, options.seeds, out) for each in wanted]
        made = jobs.run_all(calls, options.jobs, functools.partial(tqdm, total=len(calls)))
    scripts = [script(name, id) for name in SCRIPTS for id in protocol.TASKS]
    table = merged([*published(), *itertools.chain(*made), *scripts])
    print(Results([], table))
    if options.publish:
        publish(table)
