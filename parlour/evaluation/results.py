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
    baseline: "MatchResult | None" = None  # The same deals, with the baseline as the first player.
    difference: Estimate | None = None  # The first player's `score` less the baseline's.

    @property
    def score(self) -> Estimate:
        """The first player's win rate; in solitaire, its mean return."""
        return (self.win_rate or self.mean_return)[0]

    def __str__(self) -> str:
        rates = ["wins", "95% interval", "draws", "losses"] if self.win_rate else []
        rows = [["player", *rates, "return", "95% interval"]]
        rows += [[name, *self._cells(k)] for k, name in enumerate(self.players)]
        if self.baseline:
            rows.append([f"baseline: {self.baseline.players[0]}", *self.baseline._cells(0)])
        return table(rows)

    def _cells(self, k: int) -> list[str]:
        cells = _with_interval(self.mean_return[k], "+.3f")
        if not self.win_rate:
            return cells
        others = [f"{rate[k].mean:.2%}" for rate in (self.draw_rate, self.loss_rate)]
        return [*_with_interval(self.win_rate[k], ".2%"), *others, *cells]


def _with_interval(value: Estimate, spec: str) -> list[str]:
    return [f"{value.mean:{spec}}", f"{value.low:{spec}} to {value.high:{spec}}"]
