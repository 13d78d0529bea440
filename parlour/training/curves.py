"""A run's learning curve: its score at points along the way, each with its 95% interval."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from parlour.evaluation.intervals import Estimate, across_seeds
from parlour.support import extras, files
from parlour.training.folder import CURVE, PICTURE

Curve = list[list[float]]  # Rows of the steps, and the score's mean, low and high.


def write(folder: Path, measure: str, curve: Curve) -> None:
    lines = [f"steps,{measure},low,high", *(",".join(map(str, point)) for point in curve)]
    files.write_text(folder / CURVE, "\n".join(lines) + "\n")


def draw(folder: Path, measure: str, curve: Curve, bots: Mapping[str, Estimate]) -> None:
    """Draw the curve with its band, and a line for each bot."""
    steps, mean, low, high = np.transpose(curve)
    figure = extras.figure(6.4, 3.6)
    axes = figure.subplots()
    axes.plot(steps, mean, label="agent")
    axes.fill_between(steps, low, high, alpha=0.25)
    for number, (name, score) in enumerate(bots.items(), 1):
        axes.axhline(score.mean, color=f"C{number}", ls="--", lw=1, label=name)
    axes.set(xlabel="steps", ylabel=measure.replace("_", " "))
    axes.legend()
    with files.replacing(folder / PICTURE) as temporary:
        figure.savefig(temporary)


def pooled(curves: Sequence[Curve], bounds: tuple[float, float]) -> Curve:
    """Return the mean curve of several seeds, with their spread in its intervals."""
    points = []
    for steps, *_ in curves[0]:
        score = across_seeds([_at(curve, steps) for curve in curves], bounds=bounds)
        points.append([steps, *dataclasses.astuple(score)])
    return points


def _at(curve: Curve, steps: float) -> Estimate:
    """Seeds that play whole games have their points at slightly different steps."""
    at, *columns = np.transpose(curve)
    return Estimate(*(float(np.interp(steps, at, column)) for column in columns))
