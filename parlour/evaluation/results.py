"""What a match found."""

from dataclasses import dataclass

from parlour.display.tables import table
from parlour.evaluation.intervals import Estimate


@dataclass(frozen=True)
class MatchResult:
    """Means with their 95% intervals, by player. Printing it gives a table.

    Solitaire has no winner, so there the rates are empty.
    """

    players: tuple[str, ...]
    games: int  # As asked for, rounded up to a whole number of deals.
    win_rate: tuple[Estimate, ...]
    draw_rate: tuple[Estimate, ...]
    loss_rate: tuple[Estimate, ...]
    mean_return: tuple[Estimate, ...]
    seat_win_rate: tuple[Estimate, ...]  # By seat, whoever sat there.
    baseline: "MatchResult | None" = (
        None  # With the baseline as the first player, or as it was saved.
    )
    difference: Estimate | None = None  # The first player's `score` less the baseline's.

    @property
    def score(self) -> Estimate:
        """The first player's win rate; in solitaire, its mean return."""
        return (self.win_rate or self.mean_return)[0]

    def __str__(self) -> str:
        return table(rows_of(self))


def rows_of(result: MatchResult) -> list[list[str]]:
    rates = ["wins", "95% interval", "draws", "losses"] if result.win_rate else []
    rows = [["player", *rates, "return", "95% interval"]]
    rows += [[name, *_cells(result, k)] for k, name in enumerate(result.players)]
    if result.baseline:
        rows.append([f"baseline: {result.baseline.players[0]}", *_cells(result.baseline, 0)])
    return rows


def with_interval(value: Estimate, spec: str) -> list[str]:
    return [f"{value.mean:{spec}}", f"{value.low:{spec}} to {value.high:{spec}}"]


def _cells(result: MatchResult, k: int) -> list[str]:
    cells = with_interval(result.mean_return[k], "+.3f")
    if not result.win_rate:
        return cells
    others = [f"{rate[k].mean:.2%}" for rate in (result.draw_rate, result.loss_rate)]
    return [*with_interval(result.win_rate[k], ".2%"), *others, *cells]
