"""A run's folder: what describes the run, its checkpoint and its curve."""

import importlib.metadata
import json
import platform
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parlour.support import __version__, checks, extras, files
from parlour.training.result import Run

FORMAT = 1
AGENT, CHECKPOINT, RUN = "agent.npz", "checkpoint.npz", "run.json"
OWN = AGENT, CHECKPOINT, "curve.csv", "curve.png", "tensorboard", RUN


def latest() -> Path:
    if not (runs := list(Path("runs").glob(f"*/{RUN}"))):
        raise ValueError("there is no run in runs/ to resume: name its folder with --out")
    return max(runs, key=lambda run: run.stat().st_mtime).parent


def claim(folder: Path, overwrite: bool, inputs: Sequence[str]) -> None:
    """Make the folder free for a new run. Files that no run wrote are left as they are."""
    found = [file for file in folder.glob("seed-*") if file.name[5:].isdigit()]
    found += [folder / name for name in OWN if (folder / name).exists()]
    if found and options_in(folder) is None:
        raise FileExistsError(f"{found[0]} is not of a run of parlour train: write elsewhere")
    if len(found) > 1 and not overwrite:  # With run.json alone, nothing has been learned.
        raise FileExistsError(f"{folder} holds a run: pass --resume, --overwrite or another --out")
    for source in inputs:
        path = files.path(source).resolve()
        if any(file.resolve() in (path, *path.parents) for file in found):
            raise FileExistsError(f"{source} is one of this run's own inputs: write elsewhere")
    for file in found:
        shutil.rmtree(file) if file.is_dir() else file.unlink()
    folder.mkdir(exist_ok=True)


def options_in(folder: Path) -> dict[str, Any] | None:
    """The options of the run there, or None if `parlour train` wrote no run.json."""
    if not (folder / RUN).exists():
        return None
    try:
        run = json.loads((folder / RUN).read_bytes())
        checks.readable(run, FORMAT)
    except ValueError as error:
        raise ValueError(f"cannot read {folder / RUN}: {error}") from None
    return run.get("options") if isinstance(run, dict) else None


def write_run(folder: Path, options: Mapping[str, Any], **facts: Any) -> None:
    versions = {"python": platform.python_version(), "parlour": __version__}
    versions |= {name: importlib.metadata.version(name) for name in ("torch", "numpy", "numba")}
    run = {"format": FORMAT, "options": options, "versions": versions, "finished": False} | facts
    files.write_text(folder / RUN, json.dumps(run, indent=2) + "\n")


def finish(run: Run, options: Mapping[str, Any]) -> None:
    write_curve(run.folder, options, run.curve)
    if run.curve:
        draw_curve(run, _metric(options))
    facts = {"steps_done": run.steps, "cpu_seconds": round(run.cpu_seconds, 1)}
    scores = {_metric(options): {name: vars(score) for name, score in run.scores.items()}}
    write_run(run.folder, options, finished=True, **facts, **scores)


def write_curve(folder: Path, options: Mapping[str, Any], curve: list[list[float]]) -> None:
    rows: list[Any] = [["steps", _metric(options), "low", "high"], *curve]
    files.write_text(folder / "curve.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
    if options["tensorboard"]:  # Afresh, so that the log can hold no point that curve.csv lacks.
        shutil.rmtree(folder / "tensorboard", ignore_errors=True)
        writer = extras.need("torch.utils.tensorboard", "train").SummaryWriter
        with writer(folder / "tensorboard") as log:
            for steps, mean, *_ in curve:
                log.add_scalar(_metric(options), mean, steps)


def draw_curve(run: Run, metric: str) -> None:
    """The curve with its 95% band, and a line for each bot."""
    steps, mean, low, high = np.transpose(run.curve)
    figure = extras.figure(6.4, 3.6)
    axes = figure.subplots()
    axes.plot(steps, mean, label="agent")
    axes.fill_between(steps, low, high, alpha=0.25)
    bots = [name for name in run.scores if not name.startswith(("agent", "seed "))]
    for number, name in enumerate(bots, 1):
        axes.axhline(run.scores[name].mean, color=f"C{number}", ls="--", lw=1, label=name)
    axes.set(xlabel="steps", ylabel=metric.replace("_", " "))
    axes.legend()
    with files.replacing(run.folder / "curve.png") as temporary:
        figure.savefig(temporary)


def _metric(options: Mapping[str, Any]) -> str:
    return "win_rate" if options["settings"]["players"] > 1 else "mean_return"
