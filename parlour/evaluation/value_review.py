"""What a review found of an agent's values, and how that reads as text and as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from parlour.display import pages
from parlour.evaluation.intervals import Estimate
from parlour.support import counted, extras

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

STAGES = "early", "middle", "late"
PICTURE_HEIGHT = 3.6  # In inches.


@dataclass(frozen=True)
class Fit:
    """How an agent's values fit what followed, over some of its decisions."""

    decisions: int  # How many there were.
    value: float  # The mean of its values.
    followed: float  # The mean of the returns that followed.
    error: Estimate  # The first less the second.
    explained: float | None  # Of the returns' variance, if any. Below 0, a constant does better.
    judged: float | None = None  # The mean of the judge's values.
    distance: float | None = None  # From its value to the judge's, on average.
    action_distance: float | None = None  # The same, for the values of all the legal actions.


@dataclass(frozen=True)
class ValueReview:
    """How good an agent's values are, in the game's own units. A `Fit` needs 30 games."""

    games: int  # That were played for this.
    sampled: bool  # It drew its moves from its probabilities.
    discount: float | None  # In its values, and in the returns. None if its file does not say.
    judge: str | None  # Its name, if there is one.
    overall: Fit | None  # Of all its decisions.
    by_stage: dict[str, Fit | None]  # Of those in the "early", "middle" and "late" game.
    by_value: tuple[Fit, ...]  # In bins of as many decisions each, from the lowest values up.
    alarms: dict[str, str]  # A line for each fault: "impossible", "too high" or "too low".
    notes: tuple[str, ...]  # What else a reader needs to know.

    def __str__(self) -> str:
        heading = f"Its values, in {counted(self.games, 'more game')}"
        if self.sampled:
            heading += " in which it drew its moves from its probabilities, as its critic assumes"
        if self.discount not in (None, 1):
            heading += f". The returns have its discount of {self.discount:g}"
        verdict = tuple(self.alarms.values()) or ("The values raise no alarm.",)
        blocks = [(f"{heading}:",), self._against_returns(), *self._against_judge()]
        return pages.text(*blocks, verdict + self.notes)

    def _against_returns(self) -> pages.Rows:
        heading = "decisions", "its value", "return", "error (95% interval)", "variance explained"
        rows = [["", *heading]]
        for label, fit in self._rows.items():
            if fit is None:
                rows.append([label, "", "", "", "too few games", ""])
                continue
            explained = "" if fit.explained is None else f"{max(fit.explained, 0):.0%}"
            figures = f"{fit.value:z.2f}", f"{fit.followed:z.2f}", f"{fit.error:+z.2f}", explained
            rows.append([label, f"{fit.decisions:,}", *figures])
        return rows

    def _against_judge(self) -> list[pages.Block]:
        if self.overall is None or self.judge is None:
            return []
        heading = ["", "judge's value", "mean distance"]
        if self.overall.action_distance is not None:
            heading.append("of action values")
        rows = [heading]
        for label, fit in self._rows.items():
            if fit is not None:
                figures = fit.judged, fit.distance, fit.action_distance
                rows.append([label, *(f"{each:z.2f}" for each in figures if each is not None)])
        caveat = (
            f"The judge {self.judge} assumes strong play by every seat from then on, and has no "
            "discount, so even true values differ from its own:"
        )
        return [(caveat,), rows]

    @property
    def _rows(self) -> dict[str, Fit | None]:
        stages = {f"  {stage} game": fit for stage, fit in self.by_stage.items()}
        return {"all": self.overall} | stages

    def draw_on(self, figure: "FigureBase") -> None:
        """Draw the values beside the returns in a Matplotlib `figure`, by stage and by value."""
        by_stage, by_value = figure.subplots(1, 2, sharey=True)
        fits = {x: fit for x, fit in enumerate(self.by_stage.values()) if fit}
        by_stage.plot(list(fits), [fit.value for fit in fits.values()], "C0o-", label="its value")
        _plot_returns(by_stage, list(fits), list(fits.values()))
        if self.judge is not None:
            judged = [fit.judged for fit in fits.values()]
            by_stage.plot(list(fits), judged, "C2s--", label="the judge's value")
        by_stage.set_xticks(range(len(self.by_stage)), list(self.by_stage))
        by_stage.set(xlabel="stage of the game", ylabel="mean return", xlim=(-0.3, 2.3))
        by_stage.legend(frameon=False)

        values = [fit.value for fit in self.by_value]
        by_value.plot(values, values, "C0-")
        _plot_returns(by_value, values, list(self.by_value))
        by_value.set(xlabel="its value, in bins")
        by_value.locator_params("x", nbins=5)
        for axes in by_stage, by_value:
            axes.spines[["top", "right"]].set_visible(False)
        verdict = f"are {' and '.join(self.alarms)}" if self.alarms else "raise no alarm"
        figure.suptitle("\n".join([f"Its values {verdict}.", *self.notes]))


def _plot_returns(axes: "Axes", places: Sequence[float], fits: list[Fit]) -> None:
    returns = [fit.followed for fit in fits]
    arms = [fit.error.high - fit.error.mean for fit in fits]
    axes.errorbar(places, returns, arms, fmt="k.-", label="the return that followed")


def figure_with(
    values: ValueReview | None, width: float, height: float
) -> tuple["Figure", "FigureBase"]:
    """Return a figure with any `values` drawn at its foot, and the part that is left to draw in."""
    if values is None:
        figure = extras.figure(width, height)
        return figure, figure
    figure = extras.figure(width, height + PICTURE_HEIGHT)
    heights = [height, PICTURE_HEIGHT]
    top, foot = figure.subfigures(2, 1, squeeze=False, height_ratios=heights).flat
    values.draw_on(foot)
    return figure, top


def text_with(values: ValueReview | None, text: str) -> str:
    """Return a review's `text`, with any `values` after it."""
    return text if values is None else f"{text}\n\n{values}"
