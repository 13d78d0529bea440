"""A whole run: it opens the folder, trains each seed, and pools their results."""

import dataclasses
import functools
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from parlour import registry
from parlour.engine import scoring_of
from parlour.evaluation.intervals import Estimate, across_seeds
from parlour.support import files, jobs
from parlour.training import archive, distributed, folder, loop, resuming
from parlour.training.config import FREE, Config
from parlour.training.repeatable import one_thread
from parlour.training.result import Run
from parlour.training.task import Task, prepare

Opened = tuple[Task, dict[str, Any], Path]  # With its options as they are stored, and its folder.


def run(given: Mapping[str, Any]) -> Run | None:
    """Under `torchrun`, only the first rank gets the result."""
    asked = Config(**given)
    out = None if asked.out is None else files.path(asked.out, "out")
    with distributed.process_group(), one_thread(), _within_memory(), ExitStack() as locks:
        task, options, out = (_reopen if asked.resume else _open)(given, out, locks)
        seeds = range(task.config.seed, task.config.seed + task.config.seeds)
        work = [functools.partial(_train_seed, task, options, out, seed) for seed in seeds]
        try:
            runs: list[Run] = jobs.run_all(work, task.config.jobs)
        except KeyboardInterrupt:
            command = f"parlour train --resume --out {shlex.quote(str(out))}"
            raise KeyboardInterrupt(f"to go on from the checkpoint: {command}") from None
        if distributed.rank() > 0 or len(runs) == 1:
            return runs[0]
        pooled = _pooled(task, out, runs)
        folder.finish(pooled, options)
        return pooled


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        cure = "lower --n-envs, --n-steps, --batch-size or --width"
        raise ValueError(f"this run does not fit in memory: {cure}") from error


def _open(given: Mapping[str, Any], named: Path | None, locks: ExitStack) -> Opened:
    if "id" not in given:
        raise ValueError("name the game to train for, such as olympics or tropico")
    task = prepare(given)
    loop.new_learner(task)  # So that bad options are refused before any folder is touched.
    options = resuming.stored_options(task)
    sources = [*options["sources"]["opponent"], *options["sources"]["initial"]]
    inputs = [file for source in sources for file in source["sha256"]]

    def claim() -> Path:
        out = named or files.new_folder(task.game.name)
        out.parent.mkdir(parents=True, exist_ok=True)
        locks.enter_context(files.locked(out))
        folder.claim(out, task.config.overwrite, inputs)
        folder.write_run(out, options)
        return out

    return task, options, distributed.from_first_rank(claim)


def _reopen(given: Mapping[str, Any], named: Path | None, locks: ExitStack) -> Opened:
    def read() -> tuple[Path, dict[str, Any], int]:
        out = named or folder.latest()
        locks.enter_context(files.locked(out))
        stored = folder.options_in(out)
        if stored is None and "id" in given and (out / folder.CHECKPOINT).exists():
            header, _ = archive.read(out / folder.CHECKPOINT)
            options = registry.game_of(given["id"]).training.upgrade(header).get("options")
            stored = resuming.stored_options(prepare(options)) if options else header.get("run")
        if stored is None:
            raise ValueError(
                f"{out} holds no run of parlour train. For a checkpoint of self-play from 0.2.0, "
                "name the game too. To start from any other model, pass it as --initial"
            )
        return out, stored, len(list(out.glob(f"**/{folder.CHECKPOINT}")))

    out, stored, checkpoints = distributed.from_first_rank(read)
    task = resuming.resumed(stored, given, needs_initial=checkpoints < stored["seeds"])
    options = stored | {name: getattr(task.config, name) for name in FREE}
    if options != stored:
        distributed.from_first_rank(lambda: folder.write_run(out, options))
    return task, options, out


def _train_seed(task: Task, options: dict[str, Any], out: Path, seed: int) -> Run | None:
    """Each of several seeds is a whole run, in a folder of its own."""
    with one_thread(), ExitStack() as lock:  # Again, for a job's process.
        if task.config.seeds > 1:
            one: dict[str, Any] = {"seed": seed, "seeds": 1}
            task = dataclasses.replace(task, config=dataclasses.replace(task.config, **one))
            options, out = options | one, out / f"seed-{seed}"
            if distributed.rank() == 0:
                lock.enter_context(files.locked(out))
                out.mkdir(exist_ok=True)
        return loop.train(task, options, out)


def _pooled(task: Task, out: Path, runs: list[Run]) -> Run:
    """The seeds' means, with their spread in the intervals."""
    first, bounds = runs[0], scoring_of(task.game, task.settings).score_bounds
    curve = []
    for steps, *_ in first.curve:
        points = [_curve_at(run, steps) for run in runs]
        curve.append([steps, *dataclasses.astuple(across_seeds(points, bounds=bounds))])
    seeds = {f"seed {task.config.seed + k}": run.scores["agent"] for k, run in enumerate(runs)}
    mean = {"agent": across_seeds(list(seeds.values()), bounds=bounds)}
    bots = {name: score for name, score in first.scores.items() if name != "agent"}
    return dataclasses.replace(
        first,
        agent=task.player_in(out),
        folder=out,
        scores=mean | seeds | bots,
        curve=curve,
        cpu_seconds=sum(run.cpu_seconds for run in runs),
    )


def _curve_at(run: Run, steps: float) -> Estimate:
    """Seeds that play whole games have their points at slightly different steps."""
    at, *columns = np.transpose(run.curve)
    return Estimate(*(float(np.interp(steps, at, column)) for column in columns))
