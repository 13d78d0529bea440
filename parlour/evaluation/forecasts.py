"""Plays games in which an agent gives its value of each decision, and sees what returns follow.

These are not the games whose moves a review judges. There an agent takes its likeliest moves, but
a critic has learned the value of drawing them.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parlour.agents import Prediction
from parlour.engine import Array, Game, Games, Settings
from parlour.players import Player, PlayerLike, Runner, Seated, seat_player, seating
from parlour.players.request import Request
from parlour.support import checks
from parlour.support.workers import Workers

GAMES_AT_ONCE = 256

# What is kept of each decision. The last two fields are NaN where nobody gave such values.
FORECAST = np.dtype(
    [
        ("game", "i8"),
        ("stage", "i8"),
        ("value", "f8"),
        ("followed", "f8"),  # The return from there on, which is one of the next two.
        ("by_step", "f8"),  # With the agent's discount for each of its moves...
        ("by_decision", "f8"),  # ...or only for those at which it had a choice.
        ("judged", "f8"),  # The judge's value.
        ("action_distance", "f8"),  # From the agent's action values to the judge's, on average.
    ]
)


class ValueJudge(NamedTuple):
    name: str
    action_values: Callable[[Array], Array]  # From states to returns, with NaN where illegal.


class _Step(NamedTuple):
    """One move of the agent's, in each of some games."""

    games: Array
    earned: Array  # By its seat, before this move.
    has_choice: Array


@dataclass(frozen=True)
class Forecaster:
    """A loaded `player` that is an agent, at a table.

    `opponent` is a list for the other seats, as in a match, or else as an environment takes one.
    `progress` says of some states how far the mover's game has come, from 0 to 1. It must not look
    ahead: decisions that were sorted by the length of their game would seem biased.
    """

    game: Game
    settings: Settings
    player: Player
    opponent: PlayerLike
    seed: int
    progress: Callable[[Array], Array]
    stages: int
    judge: ValueJudge | None = None

    def has_values(self) -> bool:
        """Ask the agent about one position, since nothing else says whether it has a critic."""
        predictions: list[Prediction] = []
        seated = self._heard(lambda _, prediction: predictions.append(prediction))
        runner = Runner(Games(self.game, seated.settings, 1))
        runner.reset(self.seed)
        runner.answers(seated, runner.games.everyone)
        return predictions[0].values is not None

    def forecasts(self, games: int, workers: Workers) -> Array:
        """Play so many `games`, and return a `FORECAST` for each move at which it had a choice."""
        firsts = range(0, games, GAMES_AT_ONCE)
        batches = [range(first, min(first + GAMES_AT_ONCE, games)) for first in firsts]
        forecasts = np.concatenate(list(workers.map(self._play, batches)))
        forecasts["followed"] = _as_it_discounts(forecasts)
        return forecasts

    def _play(self, numbers: range) -> Array:
        steps: list[_Step] = []
        parts = [np.zeros(0, FORECAST)]

        def note(request: Request, prediction: Prediction) -> None:
            has_choice = request.masks.sum(1) > 1  # A critic need not learn a forced move's value.
            earned = request.games.states["rewards"][request.which, request.seats]
            steps.append(_Step(request.which, earned, has_choice))
            parts.append(self._forecasts_of(request, prediction, np.flatnonzero(has_choice)))

        seated = self._heard(note)
        games = Games(self.game, self.settings, len(numbers))
        seats = np.array(numbers) % self.settings.players
        games.seat_agent(seats)
        games.seed(self.seed, np.array(numbers))
        runner = Runner(games, self._plan(seated))
        runner.deal_again(games.everyone, games.blank_turn())

        assert seated.agent
        discount = 1.0 if seated.agent.discount is None else seated.agent.discount
        returns = games.states["rewards"][games.everyone, seats]
        forecasts = np.concatenate(parts)
        forecasts["game"] += numbers.start
        forecasts["by_step"] = _returns_after(steps, returns, discount, if_forced=discount)
        forecasts["by_decision"] = _returns_after(steps, returns, discount, if_forced=1.0)
        return forecasts

    def _plan(self, seated: Seated) -> seating.Plan:
        if not checks.is_sequence(self.opponent):
            return seating.against(self.opponent, self.game, self.settings, seated)
        others = [seat_player(other, self.game, self.settings) for other in self.opponent]
        return seating.rotated([seated, *others], seating.ALL)

    def _heard(self, listen: Callable[[Request, Prediction], object]) -> Seated:
        """Seat the agent so that `listen` gets its prediction at each of its moves."""
        seated = seat_player(self.player, self.game, self.settings)

        def choose(request: Request) -> Array:
            assert seated.agent
            position = request.observations, request.masks, request.ids, request.starts
            prediction = seated.agent.evaluate(*position)
            listen(request, prediction)
            if seated.agent.has_policy:
                return request.draw(prediction.probabilities)
            return np.asarray(prediction.probabilities.argmax(1))

        return dataclasses.replace(seated, choose=choose)

    def _forecasts_of(self, request: Request, prediction: Prediction, rows: Array) -> Array:
        """Return the forecasts of these `rows`, without their returns."""
        assert prediction.values is not None
        states = request.states.take(rows)
        forecasts = np.zeros(len(rows), FORECAST)
        forecasts["game"] = request.which[rows]
        forecasts["stage"] = np.minimum(self.progress(states) * self.stages, self.stages - 1)
        forecasts["value"] = prediction.values[rows]
        forecasts["judged"] = forecasts["action_distance"] = np.nan
        if self.judge and len(rows):
            judged = self.judge.action_values(states)
            forecasts["judged"] = np.nanmax(judged, 1)
            if prediction.action_values is not None:
                distances = np.abs(prediction.action_values[rows] - judged)
                forecasts["action_distance"] = np.nanmean(distances, 1)
        return forecasts


def _returns_after(steps: list[_Step], returns: Array, discount: float, if_forced: float) -> Array:
    """Return what each decision was followed by, in games that ended with these `returns`.

    A decision has the `discount` on all that comes after it, and a forced move has `if_forced`.
    """
    earned_later = returns.astype(np.float64)  # By the seat's next move.
    ahead = np.zeros(len(returns))  # The discounted return from that move on.
    parts = [np.zeros(0)]
    for step in reversed(steps):
        followed = earned_later[step.games] - step.earned + ahead[step.games]
        ahead[step.games] = followed * np.where(step.has_choice, discount, if_forced)
        earned_later[step.games] = step.earned
        parts.append(followed[step.has_choice])
    return np.concatenate(parts[::-1])


def _as_it_discounts(forecasts: Array) -> Array:
    """Return the kind of returns that its values fit better. Parlour's PPO discounts by decision,
    and most learners by step, but an agent does not say which it does."""
    kinds = forecasts["by_step"], forecasts["by_decision"]
    squared_errors = [np.nansum(np.square(forecasts["value"] - kind)) for kind in kinds]
    return np.asarray(kinds[np.argmin(squared_errors)])
