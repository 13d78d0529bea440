"""The running figures of one line-up of players."""

import math
import zlib
from typing import NamedTuple

import numpy as np

from parlour.engine import Array, Scoring
from parlour.evaluation.intervals import Estimate, Tally
from parlour.evaluation.results import RATES, MatchResult
from parlour.evaluation.tables import Outcomes, Table


class Scores(NamedTuple):
    """The first player's means over the games of each deal."""

    score: Array
    earned: Array  # The score, if a game that an opponent forfeited were lost.
    share: Array  # Of the wins. All the seats share a draw.


class Lineup:
    """Adds up the outcomes of the games at one table."""

    def __init__(self, table: Table, scoring: Scoring) -> None:
        self.table = table
        self.names = tuple(player.name for player in table.players)
        self.checksum = 0  # Of how every game ended.
        self.scores_seen: set[float] = set()  # The lowest and highest of each batch.
        self._scoring, self._games = scoring, 0
        rivals = self.names if len(self.names) > 1 else ()  # Solitaire has no rates.
        self._tallies = {name: [Tally() for _ in rivals] for name in RATES}
        self._tallies["mean_return"] = [Tally(scoring.least, scoring.most) for _ in self.names]
        self._illegal = np.zeros(len(self.names), np.int64)

    def add(self, outcomes: Outcomes) -> Scores:
        won = outcomes.won
        drawn = np.broadcast_to(~won.any(2, keepdims=True), won.shape)
        figures = {
            "win_rate": won,
            "draw_rate": drawn,
            "loss_rate": ~won & ~drawn,
            "seat_win_rate": outcomes.seat_won,
            "mean_return": outcomes.returns,
        }
        for name, values in figures.items():
            for k, tally in enumerate(self._tallies[name]):
                tally.add(values[:, :, k].mean(1))

        score = figures[self._scoring.measure][:, :, 0]
        self._games += score.size
        self._illegal += outcomes.illegal.sum((0, 1))
        self.checksum = zlib.crc32(outcomes.checksum.to_bytes(4), self.checksum)
        self.scores_seen |= {float(score.min()), float(score.max())}

        forfeited = outcomes.illegal[:, :, 1:].any(2) & (self.table.on_illegal == "forfeit")
        earned = np.where(forfeited, self._score_of_a_loss(), score)
        sharing = won | drawn
        share = sharing[:, :, 0] / sharing.sum(2)
        return Scores(score.mean(1), earned.mean(1), share.mean(1))

    def _score_of_a_loss(self) -> float:
        """The lowest score that is possible, or else the lowest that a player has had."""
        least, _ = self._scoring.score_bounds
        if math.isfinite(least):
            return least
        return min(tally.extremes[0] for tally in self._tallies["mean_return"])

    def result(self) -> MatchResult:
        def estimates(name: str) -> tuple[Estimate, ...]:
            return tuple(tally.estimate() for tally in self._tallies[name])

        illegal, none = tuple(self._illegal.tolist()), (0,) * len(self.names)
        are_forfeits = self.table.on_illegal == "forfeit"
        return MatchResult(
            players=self.names,
            games=self._games,
            win_rate=estimates("win_rate"),
            draw_rate=estimates("draw_rate"),
            loss_rate=estimates("loss_rate"),
            mean_return=estimates("mean_return"),
            seat_win_rate=estimates("seat_win_rate"),
            forfeits=illegal if are_forfeits else none,
            replaced=none if are_forfeits else illegal,
            seed=self.table.seed,
            measure=self._scoring.measure,
            seating=self.table.seating,
        )
