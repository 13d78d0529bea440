"""A run's folder: what describes the run, its checkpoint and its curve."""

import csv
import importlib.metadata
import json
import platform
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from parlour.support import __version__, extras, files
from parlour.training.result import Run

FORMAT = 1
AGENT, CHECKPOINT, RUN = "agent.npz", "checkpoint.npz", "run.json"
OWN = AGENT, CHECKPOINT, "curve.csv", "curve.png", "tensorboard", RUN

Curve = Sequence[Sequence[float]]  # Steps, and the score's mean, low and high.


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
    except ValueError as error:
        raise ValueError(f"cannot read {folder / RUN}: {error}") from None
    if not isinstance(run, dict) or "options" not in run:
        return None
    if run.get("format") != FORMAT:
        raise ValueError(f"{folder / RUN} has format {run.get('format')}, and not {FORMAT}")
    return dict(run["options"])


def describe(folder: Path, options: Mapping[str, Any], **facts: Any) -> None:
    versions = {"python": platform.python_version(), "parlour": __version__}
    versions |= {name: importlib.metadata.version(name) for name in ("torch", "numpy", "numba")}
    run = {"format": FORMAT, "options": options, "versions": versions, "finished": False} | facts
    files.write_text(folder / RUN, json.dumps(run, indent=2) + "\n")


def metric(has_opponents: bool) -> str:
    return "win_rate" if has_opponents else "mean_return"


def finish(run: Run, options: Mapping[str, Any]) -> None:
    measure = metric(bool(run.opponents))
    write_curve(run.folder, measure, run.curve)
    if run.curve:
        draw_curve(run, measure)
    facts = {"steps_done": run.steps, "cpu_seconds": round(run.cpu_seconds, 1)}
    scores = {measure: {name: vars(score) for name, score in run.scores.items()}}
    describe(run.folder, options, finished=True, **facts, **scores)


def write_curve(folder: Path, metric: str, curve: Curve) -> None:
    with files.replacing(folder / "curve.csv") as temporary, temporary.open("w", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows([["steps", metric, "low", "high"], *curve])


def draw_curve(run: Run, metric: str) -> None:
    """The curve with its 95% band, and a line for each bot."""
    steps, mean, low, high = np.transpose(run.curve)
    figure = extras.figure(6.4, 3.6)
    axes = figure.subplots()
    axes.plot(steps, mean, label="agent")
    axes.fill_between(steps, low, high, alpha=0.25)
    bots = [name for name in run.scores if not name.startswith(("agent", "seed "))]
    for number, name in enumerate(bots, 1):
        axes.axhline(
            run.scores[name].mean, color=f"C{number}", linestyle="--", linewidth=1, label=name
        )
    axes.set(xlabel="steps", ylabel=metric.replace("_", " "))
    axes.legend()
    with files.replacing(run.folder / "curve.png") as temporary:
        figure.savefig(temporary)


def log_curve(folder: Path, metric: str, curve: Curve) -> None:
    """Write the whole curve afresh, so that the log can hold no point that curve.csv lacks."""
    shutil.rmtree(folder / "tensorboard", ignore_errors=True)
    writer = extras.need("torch.utils.tensorboard", "train").SummaryWriter
    with writer(folder / "tensorboard") as log:
        for steps, mean, *_ in curve:
            log.add_scalar(metric, mean, steps)
