"""What a match found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from parlour.display import pages
from parlour.evaluation.intervals import Estimate, across_seeds

RATES = "win_rate", "draw_rate", "loss_rate", "seat_win_rate"


@dataclass(frozen=True)
class MatchResult:
    """The `win_rate`, `draw_rate`, `loss_rate` and `mean_return` of each of the `players`.

    Solitaire has no winner, so there the rates are empty. Printing a result gives a table.
    """

    players: tuple[str, ...]
    games: int  # As asked for, rounded up to a whole number of deals. Each of `seeds` plays them.
    win_rate: tuple[Estimate, ...]
    draw_rate: tuple[Estimate, ...]
    loss_rate: tuple[Estimate, ...]
    mean_return: tuple[Estimate, ...]
    seat_win_rate: tuple[Estimate, ...]  # By seat, whoever sat there.
    baseline: "MatchResult | None" = None  # With the baseline as the first player, or as saved.
    difference: Estimate | None = None  # The first player's `score` less the baseline's.
    forfeits: tuple[int, ...] = ()  # Games lost by an illegal move. Empty if saved before 0.3.
    replaced: tuple[int, ...] = ()  # Illegal moves that a random one replaced.
    seeds: tuple[Estimate, ...] = ()  # The score of each, if the first player has several.
    seed: int | None = None  # The one that chose the deals.

    @property
    def score(self) -> Estimate:
        """The first player's win rate; in solitaire, its mean return."""
        return (self.win_rate or self.mean_return)[0]

    def __str__(self) -> str:
        played = [] if self.seed is None else [f"{self.games:,} games, seed {self.seed}"]
        return pages.text(rows_of(self), (*notes_on(self), *played))


def pooled(runs: Sequence[MatchResult]) -> MatchResult:
    """One result for the matches of several seeds, with intervals across the seeds."""
    found: dict[str, Any] = {"seeds": tuple(run.score for run in runs) if len(runs) > 1 else ()}
    for name in (*RATES, "mean_return", "forfeits", "replaced"):
        by_player = zip(*(getattr(run, name) for run in runs), strict=True)
        if name in ("forfeits", "replaced"):
            found[name] = tuple(map(sum, by_player))
        else:
            found[name] = tuple(across_seeds(each, of_rates=name in RATES) for each in by_player)
    return replace(runs[0], **found)


def rows_of(result: MatchResult) -> pages.Rows:
    rates = ["wins", "95% interval", "draws", "losses"] if result.win_rate else []
    rows = [["player", *rates, "return", "95% interval"]]
    rows += [[name, *_cells(result, k)] for k, name in enumerate(result.players)]
    if result.baseline:
        rows.append([f"baseline: {result.baseline.players[0]}", *_cells(result.baseline, 0)])
    return rows


def notes_on(result: MatchResult) -> list[str]:
    """The illegal moves and the several seeds of a match and of its baseline's, if any."""
    lines = []
    for what, counts in ("forfeits", result.forfeits), ("replaced moves", result.replaced):
        if any(counts):
            each = (f"{name} has {n:,}" for name, n in zip(result.players, counts, strict=True))
            lines.append(f"{what}: {', '.join(each)}")
    if result.seeds:
        spec = ".2%" if result.win_rate else "+.3f"
        scores = ", ".join(f"{seed.mean:{spec}}" for seed in result.seeds)
        lines.append(f"intervals are across the seeds of {result.players[0]}: {scores}")
    of_baseline = notes_on(result.baseline) if result.baseline else []
    return lines + [f"in the baseline's match, {line}" for line in of_baseline]


def with_interval(value: Estimate, spec: str) -> list[str]:
    return [f"{value.mean:{spec}}", f"{value.low:{spec}} to {value.high:{spec}}"]


def _cells(result: MatchResult, k: int) -> list[str]:
    cells = with_interval(result.mean_return[k], "+.3f")
    if not result.win_rate:
        return cells
    others = [f"{rate[k].mean:.2%}" for rate in (result.draw_rate, result.loss_rate)]
    return [*with_interval(result.win_rate[k], ".2%"), *others, *cells]
