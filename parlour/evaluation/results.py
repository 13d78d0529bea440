"""What a match found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from parlour.display import pages
from parlour.engine import Scoring
from parlour.engine.scoring import WIN_RATE
from parlour.evaluation.intervals import RATE, Bounds, Estimate, across_seeds
from parlour.players.seating import ROTATED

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
    measure: str = WIN_RATE  # What the game is scored by: "win_rate" or "mean_return".
    seating: str = ROTATED  # Either "all" or "rotated". Results saved before 0.4 were rotated.

    @property
    def scores(self) -> tuple[Estimate, ...]:
        """Each player's win rate or mean return, as `measure` says."""
        return self.win_rate if self.measure == WIN_RATE else self.mean_return

    @property
    def score(self) -> Estimate:
        """The first player's win rate or mean return, as `measure` says."""
        return self.scores[0]

    def __str__(self) -> str:
        played = f"{self.games:,} games" + ("" if self.seed is None else f", seed {self.seed}")
        return pages.text(rows_of(self), (*notes_on(self), f"{played}, {how_scored(self)}"))


def pooled(runs: Sequence[MatchResult], scoring: Scoring) -> MatchResult:
    """One result for the matches of several seeds, with intervals across the seeds."""
    if len(runs) == 1:
        return runs[0]

    def across(by_run: list[tuple[Estimate, ...]], bounds: Bounds) -> tuple[Estimate, ...]:
        return tuple(across_seeds(each, bounds=bounds) for each in zip(*by_run, strict=True))

    def total(by_run: list[tuple[int, ...]]) -> tuple[int, ...]:
        return tuple(map(sum, zip(*by_run, strict=True)))

    return replace(
        runs[0],
        win_rate=across([run.win_rate for run in runs], RATE),
        draw_rate=across([run.draw_rate for run in runs], RATE),
        loss_rate=across([run.loss_rate for run in runs], RATE),
        seat_win_rate=across([run.seat_win_rate for run in runs], RATE),
        mean_return=across([run.mean_return for run in runs], (scoring.least, scoring.most)),
        forfeits=total([run.forfeits for run in runs]),
        replaced=total([run.replaced for run in runs]),
        seeds=tuple(run.score for run in runs),
    )


def in_words(measure: str) -> str:
    return measure.replace("_", " ")


def score_format(measure: str) -> str:
    return ".2%" if measure == WIN_RATE else "+.3f"


def how_scored(result: MatchResult) -> str:
    """A phrase that names the measure, and the seating if it leaves some seatings out."""
    phrase = f"scored by {in_words(result.measure)}"
    if result.seating == ROTATED and len(result.players) > 2:
        phrase += ", with the players always in this order round the table"
    return phrase


def rows_of(result: MatchResult) -> pages.Rows:
    rates = ["wins", "95% interval", "draws", "losses"] if result.measure == WIN_RATE else []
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
        spec = score_format(result.measure)
        scores = ", ".join(f"{seed.mean:{spec}}" for seed in result.seeds)
        lines.append(f"intervals are across the seeds of {result.players[0]}: {scores}")
    of_baseline = notes_on(result.baseline) if result.baseline else []
    return lines + [f"in the baseline's match, {line}" for line in of_baseline]


def with_interval(value: Estimate, spec: str) -> list[str]:
    return [f"{value.mean:{spec}}", f"{value.low:{spec}} to {value.high:{spec}}"]


def _cells(result: MatchResult, k: int) -> list[str]:
    cells = with_interval(result.mean_return[k], "+.3f")
    if result.measure != WIN_RATE:
        return cells
    others = [f"{rate[k].mean:.2%}" for rate in (result.draw_rate, result.loss_rate)]
    return [*with_interval(result.win_rate[k], ".2%"), *others, *cells]
