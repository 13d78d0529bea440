"""Says how good an agent's values are, for any game's review, and raises the alarms."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from parlour.engine import Array, Game, Scoring, Settings, as_keywords, scoring_of
from parlour.evaluation.forecasts import Forecaster, ValueJudge
from parlour.evaluation.intervals import clustered_mean
from parlour.evaluation.value_review import STAGES, Fit, ValueReview
from parlour.players import Player, Seated, seat_player
from parlour.support.workers import Workers

MOST_GAMES = 10_000  # More would show nothing new, and each decision is kept.
FEWEST_GAMES = 30  # For an interval.
BINS = 10
# No network's values are exact. These two are shares of the root mean square of the returns.
PLAIN_BIAS = 0.2  # An error whose whole interval lies beyond this is an alarm.
OVERSHOOT = 0.25  # A value that lies further outside the game's returns is impossible...
RARE = 0.01  # ...and it is an alarm if more than this share of them are.


def review_values(
    game: Game,
    settings: Settings,
    player: Player,
    opponent: Any,
    *,
    games: int,
    seed: int,
    workers: Workers,
    progress: Callable[[Array], Array],
    judge: ValueJudge | None = None,
) -> ValueReview | None:
    """Review the values of a loaded `player`, or return None if it has none.

    `opponent` and `progress` are as for a `Forecaster`.
    """
    seated = seat_player(player, game, settings)
    forecaster = Forecaster(game, settings, player, opponent, seed, progress, len(STAGES), judge)
    if seated.agent is None or not forecaster.has_values():
        return None
    games = min(games, MOST_GAMES)
    everything = forecaster.forecasts(games, workers)
    forecasts = _finite(everything)

    impossible = _impossible(everything, scoring_of(game, seated.agent.settings))
    biases, notes = _biases(forecasts), []
    if doubt := _doubt_about_returns(seated):
        biases = {}
        notes.append(f"{doubt}, so they are not checked for bias.")
    elif "too low" in biases and settings.players > 1:
        # An agent does not say whom it learned against, and self-play meets stronger opponents.
        copies = [Player(player, sample=seated.agent.has_policy)] * (settings.players - 1)
        against_itself = dataclasses.replace(forecaster, opponent=copies, judge=None)
        if not _biases(_finite(against_itself.forecasts(games, workers))):
            del biases["too low"]
            notes.append("They are low here, but fit its games against itself, as after self-play.")
    if biases and not impossible and settings.players > 1:
        notes.append("Values depend on the opponent, so review it against the one it learned on.")

    return ValueReview(
        games=games,
        sampled=seated.agent.has_policy,
        discount=seated.agent.discount,
        judge=judge.name if judge else None,
        overall=_fit(forecasts),
        by_stage=_by_stage(forecasts),
        by_value=_by_value(forecasts),
        alarms=impossible | biases,
        notes=tuple(notes),
    )


def _doubt_about_returns(seated: Seated) -> str | None:
    """Say why the returns of these games may not be the ones that the agent estimates."""
    assert seated.agent
    if seated.agent.discount is None:
        return "Its file does not say what discount its values have"
    then, now = as_keywords(seated.agent.settings), as_keywords(seated.settings)
    if changed := [name for name in now if then[name] != now[name]]:
        return f"It learned its values with another {' and '.join(changed)}"
    return None


def _finite(forecasts: Array) -> Array:
    return np.asarray(forecasts[np.isfinite(forecasts["value"])])


def _fit(forecasts: Array) -> Fit | None:
    """A game is one sample, since all its decisions share its outcome."""
    _, games, counts = np.unique(forecasts["game"], return_inverse=True, return_counts=True)
    if len(counts) < FEWEST_GAMES:
        return None
    values, followed = forecasts["value"], forecasts["followed"]
    errors = values - followed
    varies = not np.allclose(followed, followed[0])
    return Fit(
        decisions=len(forecasts),
        value=float(values.mean()),
        followed=float(followed.mean()),
        error=clustered_mean(np.bincount(games, errors), counts),
        explained=float(1 - errors.var() / followed.var()) if varies else None,
        judged=_mean_if_given(forecasts["judged"]),
        distance=_mean_if_given(np.abs(values - forecasts["judged"])),
        action_distance=_mean_if_given(forecasts["action_distance"]),
    )


def _mean_if_given(numbers: Array) -> float | None:
    return float(numbers.mean()) if np.isfinite(numbers).all() else None


def _by_stage(forecasts: Array) -> dict[str, Fit | None]:
    return {stage: _fit(forecasts[forecasts["stage"] == k]) for k, stage in enumerate(STAGES)}


def _by_value(forecasts: Array) -> tuple[Fit, ...]:
    """Equal values share a bin, or their order would sort them by what came later."""
    if not len(forecasts):
        return ()
    edges = np.quantile(forecasts["value"], np.arange(1, BINS) / BINS)
    bins = np.digitize(forecasts["value"], edges)
    fits = (_fit(forecasts[bins == k]) for k in range(BINS))
    return tuple(fit for fit in fits if fit)


def _size_of_returns(forecasts: Array) -> float:
    """Their root mean square. Their spread would not do, since a perfect player's may be 0."""
    followed = forecasts["followed"]
    return float(np.sqrt(np.square(followed).mean())) if followed.any() else 1.0


def _impossible(forecasts: Array, scoring: Scoring) -> dict[str, str]:
    least, most = min(scoring.least, 0), max(scoring.most, 0)  # A discount draws a return to 0.
    values, slack = forecasts["value"], OVERSHOOT * _size_of_returns(forecasts)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        line = f"{np.count_nonzero(~is_finite):,} of {len(values):,} are NaN or infinite."
        return {"impossible": f"Impossible values: {line}"}
    outside = np.count_nonzero((values < least - slack) | (values > most + slack))
    if outside <= RARE * len(values):
        return {}
    line = (
        f"every return lies from {least:.3g} to {most:.3g}, and {outside / len(values):.0%} of its "
        f"values lie well outside. They run from {values.min():.2f} to {values.max():.2f}."
    )
    return {"impossible": f"Impossible values: {line}"}


def _biases(forecasts: Array) -> dict[str, str]:
    """Return a line for each direction in which the values plainly err, with its worst stage."""
    allowed = PLAIN_BIAS * _size_of_returns(forecasts)
    fits = {stage: fit for stage, fit in _by_stage(forecasts).items() if fit}
    proven = {
        "too high": {stage: fit.error.low for stage, fit in fits.items()},
        "too low": {stage: -fit.error.high for stage, fit in fits.items()},
    }
    lines = {}
    for fault, by_stage in proven.items():
        if max(by_stage.values(), default=0) > allowed:
            stage = max(by_stage, key=by_stage.__getitem__)
            lines[fault] = (
                f"Biased values: they are {fault}. In the {stage} game it expects "
                f"{fits[stage].value:z.2f}, and gets {fits[stage].followed:z.2f}."
            )
    return lines
