"""Tunes, trains and scores models as the protocol says, and writes their results."""

import functools
import itertools
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from parlour.agents.repeatable import one_thread
from parlour.support import counted, files, jobs
from parlour.support.extras import need
from parlour.support.options import take
from tropico_env.memory import learner, protocol, runs, vetting
from tropico_env.memory.learner import Experiment
from tropico_env.memory.models import MEMORIES, Memory, name_of
from tropico_env.memory.options import Options, each
from tropico_env.memory.protocol import DUEL
from tropico_env.memory.results import Results, published

Model = str | type[Memory]


def benchmark(
    models: Model | Sequence[Model], ids: str | Sequence[str] = (*protocol.TASKS,), **keywords: Any
) -> Results:
    """Tune, train and score each model as the references were, and write the results to a folder.

    Args:
        models: Subclasses of `Memory`, as classes, names or "module:Class".
        ids: The four tasks that make the score, or any of Tropico's solitaire ids.
        **keywords: The options of `python -m tropico_env.memory` (`signals`, `seed`, `seeds`,
            `rate`, `games`, `jobs`, `device`, `out`, `resume`, `quiet`), and the game's settings.
    """
    options = Options(ids, **take(Options, keywords))
    experiments = _experiments(models, options, keywords)
    out = _checked_folder(options)
    need("matplotlib.figure", "train")
    with one_thread():
        for experiment in experiments:
            vetting.vet(_stand_in(experiment))
            runs.chance_and_best(experiment.id, experiment.settings)  # It may refuse the settings.
        if not options.quiet:
            print(_estimate(experiments, options), file=sys.stderr)
    out = out or files.new_folder("memory")
    (out / "runs").mkdir(parents=True, exist_ok=True)
    with files.locked(out):
        if options.resume:
            print(f"Kept {counted(len(_finished(out)), 'finished run')}.", file=sys.stderr)
        _sweep(experiments, options, out)
        results = Results(_finished(out), published(), folder=out)
        results.save(out)
    return results


def _experiments(models: Any, options: Options, settings: dict[str, Any]) -> list[Experiment]:
    classes = each("models", models, functools.partial(vetting.find, known=dict(MEMORIES)))
    if len(set(map(name_of, classes))) < len(classes):
        raise ValueError(f"the models need different names: {', '.join(map(name_of, classes))}")
    if fixed := settings.keys() & {"players", "max_rounds", "opponent", "diagnostics"}:
        raise ValueError(f"the protocol sets {' and '.join(sorted(fixed))}")
    found = [
        Experiment(model, id, signal, options.games, settings, options.device)
        for model, signal, id in itertools.product(classes, options.signals, options.ids)
        if signal == "reward" or id != DUEL
    ]
    if not found:
        raise ValueError(f"{DUEL} is learned from reward only")
    return found


def _checked_folder(options: Options) -> Path | None:
    out = None if options.out is None else files.path(options.out, "out")
    if not options.resume:
        if out and out.exists() and any(out.iterdir()):
            raise FileExistsError(f"{out} is in use: choose a new folder, or go on with --resume")
    elif out is None or not (out / "runs").is_dir():
        raise ValueError("to resume, give --out the folder of an earlier benchmark")
    elif (out / "results.json").exists() and Results.load(out).protocol != protocol.VERSION:
        raise ValueError(f"{out} has the results of another protocol: choose a new folder")
    return out


def _stand_in(experiment: Experiment) -> Experiment:
    """To check and time a model, the same deck in solitaire stands in for the game of two."""
    if experiment.id != DUEL:
        return experiment
    own = {name: experiment.settings[name] for name in experiment.settings.keys() & {"covers"}}
    return experiment._replace(id="TropicoRecall-v0", settings=own)


def _tuned_on(experiment: Experiment) -> Experiment:
    return experiment._replace(id=protocol.TUNED_ON.get(experiment.id, experiment.id))


def _searches(experiments: list[Experiment], options: Options) -> list[Experiment]:
    needed = [_tuned_on(one) for one in experiments if one.id != DUEL and not options.rate]
    return [search for index, search in enumerate(needed) if search not in needed[:index]]


def _estimate(experiments: list[Experiment], options: Options) -> str:
    one_seed = sum(learner.seconds(_stand_in(experiment)) for experiment in experiments)
    one_rate = sum(map(learner.seconds, _searches(experiments, options)))
    seconds = options.seeds * one_seed + len(protocol.FIRST_RATES) * one_rate
    minutes = counted(round(seconds / options.jobs / 60) or 1, "minute")
    return f"From its start, this sweep takes roughly {minutes}."


def _sweep(experiments: list[Experiment], options: Options, out: Path) -> None:
    searches = _searches(experiments, options)
    found = _map(runs.search, [(search, out) for search in searches], options)
    calls = []
    for seed, experiment in itertools.product(range(options.seeds), experiments):
        if options.rate:
            rate, trials = options.rate, None
        elif experiment.id == DUEL:
            rate, trials = protocol.DUEL_RATE, {}
        else:
            rate, trials = found[searches.index(_tuned_on(experiment))]
        calls.append((experiment, out, rate, trials, options.seed + seed))
    _map(runs.run, calls, options)


def _map(work: Callable[..., Any], calls: list[Any], options: Options) -> list[Any]:
    hidden = options.quiet or not calls
    bar = functools.partial(tqdm, total=len(calls), unit=work.__name__, disable=hidden)
    return jobs.run_all([functools.partial(work, *call) for call in calls], options.jobs, bar)


def _finished(out: Path) -> list[dict[str, Any]]:
    found = [json.loads(file.read_bytes()) for file in out.glob("runs/*.run.json")]
    return sorted(found, key=lambda run: (run["model"], run["id"], run["signal"], run["seed"]))
