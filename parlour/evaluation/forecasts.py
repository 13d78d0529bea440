"""Plays games in which an agent gives its value of each decision, and sees what returns follow.

These are not the games whose moves a review judges. There an agent takes its likeliest moves, but
a critic has learned the value of drawing them.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from parlour.agents import Prediction
from parlour.engine import Array, Game, Games, Settings
from parlour.players import Player, Runner, Seated, seat_player, seating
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
        ("followed", "f8"),  # The return from there on, with the agent's discount.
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
    states: Array
    earned: Array  # By its seat, before this move.
    has_choice: Array
    prediction: Prediction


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
    opponent: Any
    seed: int
    progress: Callable[[Array], Array]
    stages: int
    judge: ValueJudge | None = None

    def has_values(self) -> bool:
        """Ask the agent about one position, since nothing else says whether it has a critic."""
        steps: list[_Step] = []
        seated = self._noting(steps)
        runner = Runner(Games(self.game, seated.settings, 1))
        runner.reset(self.seed)
        runner.answers(seated, runner.games.everyone)
        return steps[0].prediction.values is not None

    def forecasts(self, games: int, workers: Workers) -> Array:
        """Play so many `games`, and return a `FORECAST` for each move at which it had a choice."""
        firsts = range(0, games, GAMES_AT_ONCE)
        batches = [range(first, min(first + GAMES_AT_ONCE, games)) for first in firsts]
        return np.concatenate(list(workers.map(self._play, batches)))

    def _play(self, numbers: range) -> Array:
        steps: list[_Step] = []
        seated = self._noting(steps)
        games = Games(self.game, self.settings, len(numbers))
        seats = np.array(numbers) % self.settings.players
        games.seat_agent(seats)
        games.seed(self.seed, np.array(numbers))
        runner = Runner(games, self._plan(seated))
        runner.deal_again(games.everyone, games.blank_turn())

        assert seated.agent
        discount = 1.0 if seated.agent.discount is None else seated.agent.discount
        # Parlour's PPO discounts once for each decision, and other learners once for each step.
        discount_if_forced = 1.0 if seated.agent.algorithm == "ppo" else discount
        earned_later = games.states["rewards"][games.everyone, seats].astype(np.float64)
        ahead = np.zeros(len(games))  # The discounted return from the next move on.
        parts = [np.zeros(0, FORECAST)]
        for step in reversed(steps):
            followed = earned_later[step.games] - step.earned + ahead[step.games]
            ahead[step.games] = followed * np.where(step.has_choice, discount, discount_if_forced)
            earned_later[step.games] = step.earned
            if step.has_choice.any():
                parts.append(self._forecasts_of(step, followed))
        forecasts = np.concatenate(parts)
        forecasts["game"] += numbers.start
        return forecasts

    def _plan(self, seated: Seated) -> seating.Plan:
        if not checks.is_sequence(self.opponent):
            return seating.against(self.opponent, self.game, self.settings, seated)
        others = [seat_player(other, self.game, self.settings) for other in self.opponent]
        return seating.rotated([seated, *others], seating.ALL)

    def _noting(self, steps: list[_Step]) -> Seated:
        """Seat the agent so that it adds each of its moves to these `steps`."""
        seated = seat_player(self.player, self.game, self.settings)

        def choose(request: Request) -> Array:
            assert seated.agent
            observations, masks, states = request.observations, request.masks, request.states
            prediction = seated.agent.evaluate(observations, masks, request.ids, request.starts)
            earned = states["rewards"][np.arange(len(states)), request.seats]
            steps.append(_Step(request.which, states, earned, masks.sum(1) > 1, prediction))
            if seated.agent.has_policy:
                return request.draw(prediction.probabilities)
            return np.asarray(prediction.probabilities.argmax(1))

        return dataclasses.replace(seated, choose=choose)

    def _forecasts_of(self, step: _Step, followed: Array) -> Array:
        """A forced move is left out, since a critic need not have learned its value."""
        rows = np.flatnonzero(step.has_choice)
        states, prediction = step.states.take(rows), step.prediction
        assert prediction.values is not None
        forecasts = np.zeros(len(rows), FORECAST)
        forecasts["game"] = step.games[rows]
        forecasts["stage"] = np.minimum(self.progress(states) * self.stages, self.stages - 1)
        forecasts["value"] = prediction.values[rows]
        forecasts["followed"] = followed[rows]
        forecasts["judged"] = forecasts["action_distance"] = np.nan
        if self.judge:
            judged = self.judge.action_values(states)
            forecasts["judged"] = np.nanmax(judged, 1)
            if prediction.action_values is not None:
                distances = np.abs(prediction.action_values[rows] - judged)
                forecasts["action_distance"] = np.nanmean(distances, 1)
        return forecasts
