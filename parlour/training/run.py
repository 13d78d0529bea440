"""A whole run: it checks the experiment, opens the folder, and trains each seed."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import torch

from parlour.agents.repeatable import one_thread
from parlour.support import extras, files, jobs
from parlour.support.generators import seed_everything
from parlour.training import algorithms, config, finishing, recording, resuming, soundness
from parlour.training.experiment import Experiment, prepare
from parlour.training.folder import Folder, claim, latest
from parlour.training.loop import Callback, Loop
from parlour.training.ranks import Ranks, joined
from parlour.training.result import Run
from parlour.training.task import Ledger, Task


def run(given: dict[str, Any], callback: Callback | None) -> Run | None:
    """Under `torchrun`, only the first rank gets the result."""
    with one_thread(), joined() as ranks, _within_memory(), ExitStack() as held:
        experiment, folder = _open(given, callback, ranks, held)
        try:
            runs = _train_seeds(experiment, folder, ranks, callback)
        except KeyboardInterrupt:
            command = resuming.command(folder.path, folder.run.options)
            raise KeyboardInterrupt(f"to go on from the checkpoint: {command}") from None
        if not ranks.is_first:
            return None
        if experiment.config.seeds == 1 or not runs[-1].finished:
            return runs[-1]
        return finishing.finish_seeds(experiment, folder, runs)


@contextlib.contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        has_own_type = isinstance(error, MemoryError | torch.cuda.OutOfMemoryError)
        if not (has_own_type or "DefaultCPUAllocator" in str(error)):  # Torch gives that one none.
            raise
        cure = "lower the number of games, the size of a minibatch or the network's width"
        raise ValueError(f"this run does not fit in memory: {cure}") from error


def _open(
    given: dict[str, Any], callback: Callback | None, ranks: Ranks, held: ExitStack
) -> tuple[Experiment, Folder]:
    """Return the experiment and its folder, which is locked until `held` is closed."""
    asked, _ = config.split(given)
    stored = ranks.from_first(lambda: _run_to_resume(asked, held))
    if stored:
        experiment = prepare(resuming.keywords_for(stored, given))
        resuming.check_settings(stored, experiment)
        experiment = _tried(experiment, callback, ranks)
        folder = ranks.from_first(lambda: resuming.reopened(stored, experiment, given))
    elif asked.id:
        experiment = _tried(prepare(given), callback, ranks)
        folder = ranks.from_first(lambda: _new_folder(experiment, held))
    else:
        raise ValueError("name the game to train for, such as olympics or tropico")
    if ranks.is_first:
        held.callback(folder.close)
    return experiment, folder


def _run_to_resume(asked: config.Config, held: ExitStack) -> resuming.Stored | None:
    if not asked.resume:
        return None
    path = latest() if asked.out is None else files.path(asked.out, "out")
    if asked.id and resuming.is_new(path):
        return None
    held.enter_context(files.locked(path))
    return resuming.read(path)


def _new_folder(experiment: Experiment, held: ExitStack) -> Folder:
    asked, options = experiment.config, recording.stored_options(experiment)
    if asked.out is None:
        path = files.new_folder(experiment.game.name)
    else:
        path = files.path(asked.out, "out")
    path.parent.mkdir(parents=True, exist_ok=True)
    held.enter_context(files.locked(path))
    sources = [source for role in recording.PLAYERS for source in recording.sources(options, role)]
    inputs = [file for source in sources for file in source.sha256]
    return claim(path, options, asked.overwrite, inputs)


def _tried(experiment: Experiment, callback: Callback | None, ranks: Ranks) -> Experiment:
    """Make a learner once, so that what is wrong is refused before any folder is touched."""
    asked = experiment.config
    if asked.jobs > 1 and ranks.size > 1:
        raise ValueError("--jobs cannot go with torchrun, whose ranks all train one seed")
    if asked.jobs > 1 and asked.seeds > 1 and callback:
        raise ValueError("a callback cannot go with jobs, which train in other processes")
    if asked.tensorboard:
        extras.need("tensorboard", "train")

    ledger = Ledger()
    seed_everything(asked.seed)
    soundness.check_new(experiment.learner(Task(experiment, ranks, 1, ledger), experiment.options))
    has_own_width = "width" in algorithms.option_names(experiment.learner)
    unused = {
        "--network": asked.network and not ledger.networks,
        "--width": asked.width and not (ledger.networks or has_own_width),
        "--initial": experiment.initial and not ledger.took_initial,
    }
    for flag, is_unused in unused.items():
        if is_unused:
            raise ValueError(f"{flag} does not apply to this run of {asked.algorithm}")
    return experiment if ledger.networks else dataclasses.replace(experiment, network=None)


def _train_seeds(
    experiment: Experiment, folder: Folder, ranks: Ranks, callback: Callback | None
) -> list[Run]:
    """Return each seed's run, up to one that the callback stopped. Other ranks get none."""
    first = experiment.config.seed
    seeds = range(first, first + experiment.config.seeds)
    work = [
        functools.partial(
            _train_seed, experiment.of_seed(seed), folder.of_seed(seed), ranks, callback
        )
        for seed in seeds
    ]
    if callback is None:
        return [run for run, _ in jobs.run_all(work, experiment.config.jobs) if run]
    runs = []
    for job in work:
        run, is_finished = job()
        runs += [run] if run else []
        if not is_finished:
            break
    return runs


def _train_seed(
    experiment: Experiment, folder: Folder, ranks: Ranks, callback: Callback | None
) -> tuple[Run | None, bool]:
    """Each of several seeds is a whole run, in a folder of its own. Say too if it finished."""
    is_locked = folder.whole and ranks.is_first
    lock = files.locked(folder.path) if is_locked else contextlib.nullcontext()
    with one_thread(), lock:  # A job's process must set torch up again.
        loop = Loop(experiment, folder, ranks, callback)
        loop.learn()
        is_finished = loop.progress.steps >= experiment.steps
        if not ranks.is_first:
            return None, is_finished
        run = finishing.finish_seed(experiment, folder, loop.learner.agent(), loop.progress)
        return run, is_finished
