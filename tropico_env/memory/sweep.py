"""Tunes, trains and scores models as the protocol says, and writes their results."""

import functools
import itertools
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from parlour.agents.devices import find_device
from parlour.agents.repeatable import one_thread
from parlour.support import counted, files, jobs
from parlour.support.extras import need
from parlour.support.options import take
from tropico_env.memory import folder, learner, protocol, runs, vetting
from tropico_env.memory.learner import Experiment
from tropico_env.memory.models import MEMORIES, Memory, name_of
from tropico_env.memory.options import Options, each
from tropico_env.memory.results import Results, published

Model = str | type[Memory]

USUAL_TRIALS = 3  # Of a search: the best rate, and its neighbours.


class Failure(NamedTuple):
    """An error in one search or run, which does not stop the others."""

    message: str
    trace: str


def benchmark(
    models: Model | Sequence[Model], ids: str | Sequence[str] = protocol.TASKS, **keywords: Any
) -> Results:
    """Tune, train and score each model as the references were, and write the results to a folder.

    If a run fails, the others still finish and are written, and then its error is raised.

    Args:
        models: Subclasses of `Memory`, as classes, names or "module:Class".
        ids: The four tasks that make the score, or any of Tropico's solitaire ids.
        **keywords: The options of `python -m tropico_env.memory` (`signals`, `seed`, `seeds`,
            `rate`, `games`, `jobs`, `device`, `out`, `resume`, `quiet`), and the game's settings.
    """
    options = Options(ids, **take(Options, keywords))
    experiments = _experiments(models, options, keywords)
    out = None if options.out is None else files.path(options.out, "out")
    folder.check(out, options.resume)
    _prepare(experiments, options)

    out = out or files.new_folder("memory")
    out.mkdir(parents=True, exist_ok=True)
    with files.locked(out):
        folder.admit(experiments, out)
        if options.resume:
            print(f"Kept {counted(len(folder.finished(out)), 'finished run')}.", file=sys.stderr)
        try:
            failures = _sweep(experiments, options, out)
        finally:  # After Ctrl-C too.
            results = Results(folder.finished(out), published(), folder=out)
            if results.runs:
                results.save(out)
    if failures:
        kept = f". The finished runs are in {out / 'results.json'}" if results.runs else ""
        error = ValueError(failures[0].message + kept)
        error.add_note(failures[0].trace)
        raise error
    return results


def _experiments(models: Any, options: Options, settings: dict[str, Any]) -> list[Experiment]:
    classes = each("models", models, functools.partial(vetting.find, known=dict(MEMORIES)))
    if len(set(map(name_of, classes))) < len(classes):
        raise ValueError(f"the models need different names: {', '.join(map(name_of, classes))}")
    if fixed := settings.keys() & {"players", "max_rounds", "opponent", "diagnostics"}:
        raise ValueError(f"the protocol sets {' and '.join(sorted(fixed))}")
    return [
        Experiment(model, id, signal, options.games, settings, options.device)
        for model, signal, id in itertools.product(classes, options.signals, options.ids)
    ]


def _prepare(experiments: list[Experiment], options: Options) -> None:
    """Raise for whatever would stop the sweep, and say how long it will take."""
    need("matplotlib.figure", "train")
    find_device(options.device)
    with one_thread():
        for experiment in experiments:
            runs.chance_and_best(experiment.id, experiment.table)  # It may refuse the settings.
            vetting.vet(experiment)
        if not options.quiet:
            runs_of_each = options.seeds + (0 if options.rate else USUAL_TRIALS)
            seconds = runs_of_each * sum(map(learner.seconds, experiments)) / options.jobs
            minutes = counted(round(seconds / 60) or 1, "minute")
            print(f"From its start, this sweep takes roughly {minutes}.", file=sys.stderr)


def _sweep(experiments: list[Experiment], options: Options, out: Path) -> list[Failure]:
    searches: list[Any] = [(options.rate, None)] * len(experiments)  # Each a rate and its trials.
    if not options.rate:
        searches = _map(runs.search, [(experiment, out) for experiment in experiments], options)
    calls = [
        (experiment, out, *search, seed)
        for seed in range(options.seed, options.seed + options.seeds)
        for experiment, search in zip(experiments, searches, strict=True)
        if not isinstance(search, Failure)
    ]
    outcomes = searches + _map(runs.run, calls, options)
    return [outcome for outcome in outcomes if isinstance(outcome, Failure)]


def _map(work: Callable[..., Any], calls: list[Any], options: Options) -> list[Any]:
    hidden = options.quiet or not calls
    bar = functools.partial(tqdm, total=len(calls), unit=work.__name__, disable=hidden)
    attempts = [functools.partial(_attempt, work, *call) for call in calls]
    return jobs.run_all(attempts, options.jobs, bar)


def _attempt(work: Callable[..., Any], experiment: Experiment, *arguments: Any) -> Any:
    try:
        return work(experiment, *arguments)
    except Exception as error:  # A user's model may raise anything.
        cause = f"{type(error).__name__}: {error}"
        message = f"{name_of(experiment.model)} failed on {experiment.id}: {cause}"
        return Failure(message, traceback.format_exc())
