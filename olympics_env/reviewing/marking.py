"""Marks a player's moves against a judge's values, and adds up what they lose."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from olympics_env.display.text import text
from olympics_env.reviewing.judges import Judge, move_name, ranked
from olympics_env.reviewing.result import FEWEST_DEALS, Mistake
from olympics_env.settings import Settings
from olympics_env.state import TRADED
from parlour import Estimate, GameRecord
from parlour.evaluation.intervals import Z
from parlour.evaluation.reviews import moves_of
from parlour.kit import Array

KINDS = "should have refused", "should have taken", "wrong slot", "discard", "illegal move"
STAGES = "early", "middle", "late"
WORST = 5
GAMES_AT_ONCE = 1024


class Seat(NamedTuple):
    """A game, and the seat in it to review."""

    number: int  # Of the game, from 1.
    record: GameRecord
    seat: int


class Marks:
    """The points lost in some games, and the worst moves."""

    def __init__(self, settings: Settings, judge: Judge, seats: Iterable[Seat]) -> None:
        self.settings = settings
        self.judge = judge
        self.decisions = 0
        self.opponents: dict[str, None] = {}  # A set, in order.
        self.worst: list[tuple[Mistake, Seat]] = []
        losses, deals, remaining = [], list[int](), iter(seats)
        while batch := list(itertools.islice(remaining, GAMES_AT_ONCE)):
            losses.append(self._mark(batch))
            deals += [hash(tuple(record.deal)) for _, record, _ in batch]
            for _, record, seat in batch:
                others = record.players[:seat] + record.players[seat + 1 :]
                self.opponents |= dict.fromkeys(others)
        self.losses = np.concatenate(losses)  # Games x kinds x stages.
        _, self.deals = np.unique(deals, return_inverse=True)

    def estimate(
        self, kind: int | slice = slice(None), stage: int | slice = slice(None)
    ) -> Estimate:
        """The mean loss of a game. The games of one deal are alike, so a deal is one sample."""
        losses = self.losses[:, kind, stage].reshape(len(self.losses), -1).sum(1)
        mean = float(losses.mean())
        residuals = np.bincount(self.deals, losses - mean)
        if len(residuals) < FEWEST_DEALS:
            return Estimate(mean, 0.0, max(mean, 100.0))
        reach = Z * math.sqrt(residuals.var(ddof=1) * len(residuals)) / len(losses)
        return Estimate(mean, max(mean - reach, 0.0), mean + reach)

    def _mark(self, batch: list[Seat]) -> Array:
        moves = [moves_of(record, seat) for _, record, seat in batch]
        games = np.repeat(np.arange(len(batch)), [len(points) for points, _, _ in moves])
        points, actions = (np.concatenate([each[k] for each in moves]) for k in (0, 2))
        states = np.concatenate([states for _, states, _ in moves], dtype=moves[0][1].dtype)

        values = 100 * self.judge.values(states)
        self.decisions += int(((~np.isnan(values)).sum(1) > 1).sum())
        best = np.nanargmax(values, 1)
        got = values[np.arange(len(values)), actions]  # NaN for a forfeit, which gets nothing.
        lost = (np.nanmax(values, 1) - np.nan_to_num(got)).round(6)  # Less than that is a tie.
        passing = self.settings.pass_action
        tests = [np.isnan(got), states["phase"] == TRADED, best == passing, actions == passing]
        kinds = np.select(tests, [4, 3, 0, 1], 2)
        laid = self.settings.slots - states["face_down"][np.arange(len(states)), states["seat"]]
        stages = ((laid + 0.5) / self.settings.slots * len(STAGES)).astype(np.int64)

        for i in np.argsort(-lost, kind="stable")[:WORST].tolist():
            if lost[i] > 0:
                seat = batch[games[i]]
                mistake = Mistake(
                    points_lost=float(lost[i]),
                    kind=KINDS[kinds[i]],
                    position=text(self.settings, states.view(np.recarray)[i], seat.seat),
                    played=move_name(self.settings, actions[i]),
                    better=move_name(self.settings, best[i]),
                    values=ranked(self.settings, values[i]),
                    game=seat.number,
                    move=int(points[i]),
                    replay=None,
                )
                self.worst.append((mistake, seat))
        self.worst = sorted(self.worst, key=lambda pair: -pair[0].points_lost)[:WORST]
        losses = np.zeros((len(batch), len(KINDS), len(STAGES)))
        np.add.at(losses, (games, kinds, stages), lost)
        return losses
