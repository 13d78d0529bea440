"""What a review found, and how it reads as text and as a picture."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from parlour import Estimate
from parlour.display import pages
from parlour.evaluation.value_review import ValueReview, figure_with, text_with
from parlour.support import counted, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_DEALS = 30  # For an interval.


@dataclass(frozen=True)
class Mistake:
    """The move that was `played`, its `kind` and `points_lost`, and the judge's `better` one."""

    points_lost: float
    kind: str
    position: str  # As text, with all that the player's seat had seen.
    played: str
    better: str
    values: dict[str, float]  # Of each legal move in points, from the best.
    game: int  # Its number among the games played or in the file, from 1.
    move: int  # How many moves of that game came before it.
    replay: str | None = None  # A shell command. None if the game could not be saved.


@dataclass(frozen=True)
class Review:
    """The win rate that a player throws away in a game, in points, with 95% intervals."""

    player: str  # Its name.
    opponents: tuple[str, ...]  # Their names.
    settings: dict[str, Any]  # The game's.
    judge: str  # Its name.
    exact: bool  # The judge is the solver.
    games: int  # How many were reviewed.
    deals: int  # How many different deals they had. With under 30, the intervals say nothing.
    decisions: int  # The player's moves at which it had a choice.
    points_lost: Estimate  # In a game.
    by_kind: dict[str, Estimate]  # The means of these add up to that of `points_lost`...
    by_stage: dict[str, Estimate]  # ...and so do these, by the third of its row that it filled.
    worst: tuple[Mistake, ...]  # The five moves that lost most.
    seed: int | None = None  # Of the deals. None for recorded games.
    values: ValueReview | None = None  # How good its own values are, if it has any.

    def __str__(self) -> str:
        parts = {"all": self.points_lost} | self.by_kind
        parts |= {f"{stage} game": lost for stage, lost in self.by_stage.items()}
        rows = [["", "points lost a game", "95% interval"]]
        for label, lost in parts.items():
            interval = f"{lost.low:.2f} to {lost.high:.2f}" if self._sure else "too few games"
            rows.append([label if label == "all" else f"  {label}", f"{lost.mean:.2f}", interval])
        seed = "" if self.seed is None else f", seed {self.seed}"
        trust = "It is exact." if self.exact else "A learned judge errs: trust totals over moves."
        played = f"{counted(self.games, 'game')}, {self.decisions:,} decisions{seed}"
        heading = f"{self._title}: {played}", f"The judge is {self.judge}. {trust}"
        tables = text_with(self.values, pages.text(heading, rows))
        return "\n\n".join([tables, *map(_described, self.worst)])

    def draw(self) -> "Figure":
        """The points lost by kind and by stage, and any values, as a Matplotlib figure."""
        figure, top = figure_with(self.values, 9, 3)
        panels = top.subplots(1, 2, sharex=True)
        splits = {"by kind of mistake": self.by_kind, "by stage of the game": self.by_stage}
        for axes, (title, split) in zip(panels, splits.items(), strict=True):
            axes.barh(list(split), [lost.mean for lost in split.values()], color="#3a8f7b")
            for y, lost in enumerate(split.values()):
                end = lost.high if self._sure else lost.mean
                axes.hlines(y, lost.low if self._sure else end, end, color="k")
                axes.text(end, y, f"  {lost.mean:.2f}", va="center")
            axes.set(title=title, xlabel="points of win rate lost a game")
            axes.margins(x=0.15)
            axes.invert_yaxis()
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_xlim(left=0)
        total = f"{self.points_lost:.2f}" if self._sure else f"{self.points_lost.mean:.2f}"
        title = f"{self._title} loses {total} points a game, by the judge {self.judge}"
        top.suptitle(textwrap.fill(printable(title), 100, max_lines=2), parse_math=False)
        return figure

    @property
    def _sure(self) -> bool:
        return self.deals >= FEWEST_DEALS

    @property
    def _title(self) -> str:
        return f"{self.player} against {', '.join(self.opponents)}"


def _described(mistake: Mistake) -> str:
    played = f"{mistake.played} ({mistake.values.get(mistake.played, 0):.1f}%)"
    better = f"{mistake.better} ({mistake.values[mistake.better]:.1f}%)"
    lines = [
        f"{mistake.points_lost:.1f} points lost, {mistake.kind}: "
        f"it played {played}, and {better} was better.",
        textwrap.indent(mistake.position.replace("\n\n", "\n").rstrip(), "  "),
    ]
    return "\n".join([*lines, f"  {printable(mistake.replay)}"] if mistake.replay else lines)
