"""Learning curves: a score or a metric at points along a run, each point with its band."""

import contextlib
import csv
import dataclasses
import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from parlour.engine import Array
from parlour.engine.scoring import MEAN_RETURN, WIN_RATE
from parlour.evaluation.intervals import Bounds, Estimate, across_seeds
from parlour.evaluation.results import in_words
from parlour.support import checks, extras, files, printable
from parlour.training.folder import CURVE, PICTURE

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Curve = list[list[float]]  # Rows of the steps, and the mean, low and high there.

COLOURS = 10  # Matplotlib has so many, and lines that share one differ in their dashes.
DASHES = "-", "--", "-.", ":"
FEW_POINTS = 30  # Up to so many are marked, since a lone one would not show otherwise.
NAME_WIDTH = 70  # In characters. A longer name is wrapped.


@dataclass(frozen=True)
class Line:
    """One run in a picture. If it has several seeds, `curve` pools their curves."""

    name: str
    curve: Curve
    seeds: Sequence[Curve] = ()


def write(folder: Path, measure: str, curve: Curve) -> None:
    lines = [f"steps,{measure},low,high", *(",".join(map(str, point)) for point in curve)]
    files.write_text(folder / CURVE, "\n".join(lines) + "\n")


def read(folder: Path) -> tuple[str, Curve]:
    """Return the measure and the points of a folder's curve.csv."""
    file = folder / CURVE
    headings = {f"steps,{measure},low,high": measure for measure in (WIN_RATE, MEAN_RETURN)}
    try:
        reader = csv.reader(io.StringIO(file.read_text(encoding="utf-8-sig")))
        heading = ",".join(next(reader, []))
        measure = headings[checks.choice("its first line", heading, headings)]
        curve = [_point(cells, reader.line_num) for cells in reader if any(cells)]
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {file}: {error}") from None
    return measure, sorted(curve)


def _point(cells: list[str], line: int) -> list[float]:
    with contextlib.suppress(ValueError):
        point = list(map(float, cells))
        if len(point) == 4 and all(map(math.isfinite, point)):
            return point
    raise ValueError(f"line {line} must be four plain numbers, not {checks.shown(cells)}")


def pooled(curves: Sequence[Curve], bounds: Bounds) -> Curve:
    """Return the mean score of several seeds, with their spread in its 95% intervals."""
    steps, values = _side_by_side(curves)
    points = []
    for step, of_seeds in zip(steps.tolist(), values.tolist(), strict=True):
        score = across_seeds([Estimate(*of_seed) for of_seed in of_seeds], bounds=bounds)
        points.append([step, *dataclasses.astuple(score)])
    return points


def spanned(curves: Sequence[Curve]) -> Curve:
    """Return the mean metric of several seeds, with the lowest and the highest as its band."""
    steps, values = _side_by_side(curves)
    means = values[:, :, 0]
    points: Curve = np.column_stack([steps, means.mean(1), means.min(1), means.max(1)]).tolist()
    return points


def _side_by_side(curves: Sequence[Curve]) -> tuple[Array, Array]:
    """Return steps that every seed has reached, and the values there, by step and then by seed.

    Seeds that play whole games have their points at different steps, so values are interpolated.
    """
    start = max(curve[0][0] for curve in curves)
    end = min(curve[-1][0] for curve in curves)
    steps = np.unique(np.clip([point[0] for point in curves[0]], start, end))
    values = np.zeros((len(steps), len(curves), 3))
    for seed, curve in enumerate(curves):
        own_steps, *columns = np.transpose(curve)
        values[:, seed] = np.transpose([np.interp(steps, own_steps, each) for each in columns])
    return steps, values


def draw(folder: Path, measure: str, curve: Curve, bots: Mapping[str, Estimate]) -> None:
    """Draw a run's own picture."""
    with files.replacing(folder / PICTURE) as temporary:
        scores_figure([Line("agent", curve)], measure, bots).savefig(temporary)


def scores_figure(lines: Sequence[Line], measure: str, bots: Mapping[str, Estimate]) -> "Figure":
    return figure(lines, in_words(measure), "A band is a 95% interval", bots)


def figure(lines: Sequence[Line], label: str, note: str, bots: Mapping[str, Estimate]) -> "Figure":
    """Return a Matplotlib figure of these lines, with a level for each bot."""
    names = [*(line.name for line in lines), *bots]
    names = [textwrap.fill(printable(name), NAME_WIDTH) for name in names]
    legend_rows = sum(name.count("\n") + 1 for name in names)
    drawn = extras.figure(7.2, 3.8 + 0.22 * legend_rows)
    axes = drawn.subplots()

    handles = [_draw_line(axes, line, number) for number, line in enumerate(lines)]
    for number, score in enumerate(bots.values(), len(lines)):
        handles.append(axes.axhline(score.mean, color=f"C{number}", ls="--", lw=1))
    axes.set_xlabel("steps")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(extras.need("matplotlib.ticker", "draw").EngFormatter(sep=""))
    axes.set_ylabel(printable(label), parse_math=False)
    axes.set_title(note, loc="right", fontsize="small")
    axes.grid(alpha=0.25)

    # The names go in afterwards, or Matplotlib would drop any that starts with an underscore.
    legend = drawn.legend(handles, [""] * len(names), loc="outside lower center", frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return drawn


def _draw_line(axes: "Axes", line: Line, number: int) -> "Artist":
    """Each seed is drawn faintly too, which shows those that have got further than the rest."""
    colour, dashes = f"C{number}", DASHES[number // COLOURS % len(DASHES)]
    for seed in line.seeds:
        steps, values, _, _ = np.transpose(seed)
        axes.plot(steps, values, color=colour, lw=0.6, alpha=0.5)
    steps, mean, low, high = np.reshape(line.curve, (-1, 4)).T
    axes.fill_between(steps, low, high, color=colour, alpha=0.18, lw=0)
    marker = "." if len(steps) <= FEW_POINTS else ""
    (handle,) = axes.plot(steps, mean, color=colour, ls=dashes, marker=marker)
    return handle
