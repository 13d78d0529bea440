"""Marks a player's moves against a judge's values, and adds up what they lose."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from olympics_env.bots import dead_rows
from olympics_env.display.text import text
from olympics_env.reviewing.judges import Judge, move_name, ranked
from olympics_env.reviewing.result import FEWEST_DEALS, Mistake
from olympics_env.settings import Settings
from olympics_env.state import TRADED
from parlour import Estimate, GameRecord
from parlour.evaluation.intervals import clustered_mean, within
from parlour.evaluation.reviews import in_batches, moves_of
from parlour.evaluation.value_review import STAGES
from parlour.kit import Array, compiled
from parlour.support.workers import Workers

KINDS = "should have refused", "should have taken", "wrong slot", "discard", "illegal move"
NOT_REFUSED, NOT_TAKEN, WRONG_SLOT, DISCARD, ILLEGAL = range(len(KINDS))
WORST = 5
GAMES_AT_ONCE = 128  # Few enough for several jobs to share a review of the usual length.


class Seat(NamedTuple):
    """A game, and the seat in it to review."""

    number: int  # Of the game, from 1.
    record: GameRecord
    seat: int


class Marked(NamedTuple):
    """What a judge found in one batch of games. `Marks` adds the batches up."""

    losses: Array
    decisions: int
    disagreements: int
    worst: list[tuple[Mistake, Seat]]


class Marks:
    """The points lost in some games, and the worst moves."""

    def __init__(
        self, settings: Settings, judge: Judge, seats: Iterable[Seat], workers: Workers
    ) -> None:
        self.settings = dataclasses.replace(settings, view="history")  # As the judge sees.
        self.judge = judge
        self.decisions = 0
        self.disagreements = 0  # With the judge, in races. Its network judges no other position.
        self.opponents: dict[str, None] = {}  # A set, in order.
        self.worst: list[tuple[Mistake, Seat]] = []
        losses, deals = [], list[int]()
        batches, to_judge = itertools.tee(in_batches(seats, GAMES_AT_ONCE))
        judged = workers.map(functools.partial(_mark, self.settings, judge), to_judge)
        for batch, marked in zip(batches, judged, strict=True):
            losses.append(marked.losses)
            self.decisions += marked.decisions
            self.disagreements += marked.disagreements
            worst = self.worst + marked.worst
            self.worst = sorted(worst, key=lambda pair: -pair[0].points_lost)[:WORST]
            deals += [hash(tuple(record.deal)) for _, record, _ in batch]
            for _, record, seat in batch:
                others = record.players[:seat] + record.players[seat + 1 :]
                self.opponents |= dict.fromkeys(others)
        self.losses = np.concatenate(losses)  # Games x kinds x stages.
        _, self.deals = np.unique(deals, return_inverse=True)

    def estimate(self, losses: Array) -> Estimate:
        """A game's mean loss in a part of `self.losses`. A deal's games are one sample."""
        by_deal = np.bincount(self.deals, losses.reshape(len(losses), -1).sum(1))
        if len(by_deal) < FEWEST_DEALS:
            mean = float(by_deal.sum() / len(losses))
            return Estimate(mean, 0.0, max(mean, 100.0))
        return within(clustered_mean(by_deal, np.bincount(self.deals)), 0, np.inf)


def progress(states: Array) -> Array:
    """How much of its row the mover has filled, with half of the slot that it is filling."""
    laid = states["slots"] - states["face_down"][np.arange(len(states)), states["seat"]]
    return np.asarray((laid + 0.5) / states["slots"])


def _mark(settings: Settings, judge: Judge, batch: list[Seat]) -> Marked:
    moves = [moves_of(record, seat) for _, record, seat in batch]
    games = np.repeat(np.arange(len(batch)), [len(points) for points, _, _ in moves])
    points, actions = (np.concatenate([each[k] for each in moves]) for k in (0, 2))
    states = np.concatenate([states for _, states, _ in moves], dtype=moves[0][1].dtype)

    values = 100 * judge.values(states)
    decisions = int(((~np.isnan(values)).sum(1) > 1).sum())
    best = np.nanargmax(values, 1)
    got = values[np.arange(len(values)), actions]  # NaN for a forfeit, which gets nothing.
    lost = (np.nanmax(values, 1) - np.nan_to_num(got)).round(6)  # Less than that is a tie.
    disagreements = int((lost[~compiled(dead_rows.unopposed)(states)] > 0).sum())
    kinds = np.full(len(lost), WRONG_SLOT)
    kinds[actions == settings.pass_action] = NOT_TAKEN
    kinds[best == settings.pass_action] = NOT_REFUSED
    kinds[states["phase"] == TRADED] = DISCARD
    kinds[np.isnan(got)] = ILLEGAL
    stages = (progress(states) * len(STAGES)).astype(np.int64)

    worst = []
    for i in np.argsort(-lost, kind="stable")[:WORST].tolist():
        if lost[i] > 0:
            seat = batch[games[i]]
            mistake = Mistake(
                points_lost=float(lost[i]),
                kind=KINDS[kinds[i]],
                position=text(settings, states.view(np.recarray)[i], seat.seat),
                played=move_name(settings, actions[i]),
                better=move_name(settings, best[i]),
                values=ranked(settings, values[i]),
                game=seat.number,
                move=int(points[i]),
            )
            worst.append((mistake, seat))
    losses = np.zeros((len(batch), len(KINDS), len(STAGES)))
    np.add.at(losses, (games, kinds, stages), lost)
    return Marked(losses, decisions, disagreements, worst)
