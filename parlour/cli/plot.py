"""Draw the learning curves of several runs in one picture.

  parlour plot runs/olympics-1 runs/olympics-2 --out scores.png
  parlour plot runs/* --metric entropy --out entropy.svg

A run need not have finished. A folder of seeds is drawn as their mean, with a band across them, as
far as all have got, and each seed has a faint line of its own.
"""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from parlour.engine.scoring import WIN_RATE
from parlour.evaluation.intervals import RATE, UNBOUNDED
from parlour.players import folders
from parlour.support import checks, extras, files
from parlour.training import curves, metrics
from parlour.training.curves import Curve, Line
from parlour.training.folder import CURVE, FILES
from parlour.training.metrics import METRICS, SCORE, STEPS, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = ".png", ".svg", ".pdf"
MOST_POINTS = 500  # More rows than this are averaged, or their noise would hide the other runs.


@dataclass(frozen=True)
class Source:
    """A folder that the user has named."""

    name: str
    folder: Path
    seeds: list[Path]  # The folder of each, whether it has begun or not.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="a run's folder, or a folder of seeds")
    add("--out", required=True, metavar="FILE", help="a new .png, .svg or .pdf file")
    add("--metric", default=SCORE, metavar="NAME", help="a column of metrics.csv (default: score)")
    add("--overwrite", action="store_true", help="let --out replace a file")


def run(args: argparse.Namespace) -> int:
    out = files.path(args.out, "--out")
    if out.suffix.lower() not in PICTURES:
        raise ValueError(f"--out must end in {', '.join(PICTURES)}, unlike {out}")
    extras.need("matplotlib.figure", "draw")
    sources = list(map(_source, dict.fromkeys(args.runs)))
    read = [folder for source in sources for folder in (source.folder, *source.seeds)]
    inputs = [folder / name for folder in read for name in FILES]
    with files.creating(out, args.overwrite, inputs) as picture:
        figure = _scores(sources) if args.metric == SCORE else _metric(sources, args.metric)
        figure.savefig(picture, dpi=150)
    return 0


def _source(name: str) -> Source:
    folder = files.path(name, "RUN")
    if not folder.is_dir():
        fault = "is a file: name the run's folder" if folder.exists() else "does not exist"
        raise ValueError(f"{folder} {fault}")
    if not (seeds := _seeds_in(folder)):
        raise ValueError(f"{folder} holds no run: it has no {CURVE}, {METRICS} or seed-N folder")
    return Source(name, folder, seeds)


def _seeds_in(folder: Path) -> list[Path]:
    if recorded := folders.read_run(folder):
        return list(folders.seed_folders(folder, recorded.options).values())
    if lone := folders.lone_seeds(folder):
        folders.check_one_method(lone)
        return [seed for inner in lone for seed in _seeds_in(inner) or [inner]]
    return [folder] if (folder / CURVE).exists() or (folder / METRICS).exists() else []


def _scores(sources: Sequence[Source]) -> "Figure":
    lines = []
    measures: dict[str, Path] = {}  # Each with a seed that goes by it.
    for source in sources:
        found = []
        for seed in source.seeds:
            if (seed / CURVE).exists():
                measure, curve = curves.read(seed)
                measures.setdefault(measure, seed)
                found += [curve] if curve else []
        bounds = RATE if WIN_RATE in measures else UNBOUNDED
        lines.append(_line(source, found, curves.pooled(found, bounds) if found else []))
    if len(measures) > 1:
        each = " and ".join(f"{seed} goes by {measure}" for measure, seed in measures.items())
        raise ValueError(f"one picture cannot hold scores of different measures: {each}")
    _check_not_empty(lines, SCORE)
    return curves.scores_figure(lines, next(iter(measures)), bots={})


def _metric(sources: Sequence[Source], metric: str) -> "Figure":
    lines = []
    for source in sources:
        logs = list(map(_rows, source.seeds))
        known = dict.fromkeys(name for rows in logs for row in rows for name in row)
        if known and metric not in (*known, *metrics.OWN):
            raise ValueError(
                f"{source.folder} has no metric {checks.shown(metric)}. It has {', '.join(known)}"
            )
        found = [curve for rows in logs if (curve := _column(rows, metric))]
        span = math.ceil(max(map(len, found), default=0) / MOST_POINTS)
        found = [_averaged(curve, span) for curve in found]
        lines.append(_line(source, found, curves.spanned(found) if found else [], span))
    _check_not_empty(lines, metric)
    has_bands = any(line.seeds for line in lines)
    note = "A band runs from the lowest seed to the highest" if has_bands else ""
    return curves.figure(lines, metric, note, bots={})


def _rows(seed: Path) -> list[Row]:
    if (seed / METRICS).exists():
        return metrics.read(seed)
    if (seed / CURVE).exists():
        raise ValueError(
            f"{seed} has no {METRICS}, which runs have kept since 0.4.0: leave out --metric, to "
            "draw its score"
        )
    return []


def _column(rows: list[Row], metric: str) -> Curve:
    """A value that is not finite leaves a gap in the line."""
    curve = []
    for row in rows:
        if metric in row:
            value = row[metric] if math.isfinite(row[metric]) else math.nan
            curve.append([row[STEPS], value, value, value])
    return sorted(curve)


def _averaged(curve: Curve, span: int) -> Curve:
    """Return the mean of each `span` points."""
    groups = np.array_split(np.array(curve), math.ceil(len(curve) / span))
    return [group.mean(0).tolist() for group in groups]


def _line(source: Source, found: list[Curve], pooled: Curve, span: int = 1) -> Line:
    """Name a run, with what the reader must know of how it is drawn."""
    remarks = []
    if not found:
        remarks.append("no points")
    elif len(found) < len(source.seeds):
        remarks.append(f"{len(found)} of {len(source.seeds)} seeds")
    elif len(found) > 1:
        remarks.append(f"{len(found)} seeds")
    if span > 1:
        remarks.append(f"means of {span:,} rows")
    name = f"{source.name} ({', '.join(remarks)})" if remarks else source.name
    return Line(name, pooled, found if len(found) > 1 else ())


def _check_not_empty(lines: Sequence[Line], metric: str) -> None:
    if not any(line.curve for line in lines):
        raise ValueError(f"there is nothing to draw, since no run has logged its {metric} so far")
