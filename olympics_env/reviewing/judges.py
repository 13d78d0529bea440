"""Judges, which value every legal move of a position by what all seats have seen."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from olympics_env.bots import champion
from olympics_env.exact import solver
from olympics_env.game import GAME
from olympics_env.selfplay.agent import AfterstateAgent
from olympics_env.selfplay.features import histories
from olympics_env.settings import Settings, check_size
from olympics_env.state import STATE
from parlour.engine import BotName
from parlour.kit import Array, State
from parlour.players import loading
from parlour.players.seated import agent_of

WANTED = "'solver', 'champion' or the file of a self-play agent"


class Judge(NamedTuple):
    name: str
    exact: bool
    # From states to games x actions: the chance to win, with a share of a draw. NaN if illegal.
    values: Callable[[Array], Array]


def find(settings: Settings, judge: object = None) -> Judge:
    """The judge that is named; else the solver, if the game is small enough; else the champion."""
    settings = dataclasses.replace(settings, view="history")
    if judge is None:
        judge = _default(settings)
    if isinstance(judge, str) and judge.lower() == "solver":
        if settings.players != 2:
            raise ValueError(f"the solver judges two players, not players={settings.players}")
        check_size("the solver", settings, solver.MOST_CARDS)
        return _exact(settings)
    try:
        player = loading.load(judge, GAME)
    except (TypeError, ValueError) as error:
        raise type(error)(f"a judge must be {WANTED}: {error}") from None
    agent = agent_of(player, GAME, settings)
    if not isinstance(agent, AfterstateAgent):
        raise ValueError(f"a judge must be {WANTED}, not {player.name}")
    return _learned(player.name, agent, settings)


def hint(settings: Settings, state: State) -> str:
    """For `parlour play`: the default judge's move and values, or nothing if there is no judge."""
    try:
        judge = find(settings)
    except ValueError:
        return ""
    values = ranked(settings, judge.values(np.array([state], STATE))[0])
    typed = {move.removeprefix("slot "): value for move, value in values.items()}
    listed = ", ".join(f"{move} ({value:.1%})" for move, value in typed.items())
    return f"{judge.name} would play {next(iter(typed))}.\nYour chance to win: {listed}."


def move_name(settings: Settings, action: int) -> str:
    return [*(f"slot {slot}" for slot in range(settings.slots)), "pass", "discard"][action]


def ranked(settings: Settings, values: Array) -> dict[str, float]:
    """One position's legal moves with their values, from the best."""
    order = np.argsort(-values, kind="stable")  # NaN comes last.
    return {move_name(settings, a): float(values[a]) for a in order if not np.isnan(values[a])}


def _default(settings: Settings) -> str:
    if settings.players == 2 and settings.cards <= solver.MOST_CARDS.get(settings.slots, 0):
        return "solver"
    if champion.plays(settings):
        return BotName("champion")
    table = [f"{name}={value}" for name, value in vars(settings).items() if name != "view"]
    raise ValueError(
        f"there is no judge for {', '.join(table)}. Train one with `parlour train olympics "
        f"--algorithm afterstate -s {' -s '.join(table)}`, and name its agent.npz as the judge"
    )


def _learned(name: str, agent: AfterstateAgent, settings: Settings) -> Judge:
    if agent.settings != settings:
        raise ValueError(f"{name} cannot judge {settings}: it was trained for {agent.settings}")
    judge = champion.Champion(GAME, agent.forward)  # No network knows what to make of dead rows.

    def returns(observations: Array, masks: Array) -> Array:
        action_values = judge.evaluate(observations, masks).action_values
        assert action_values is not None
        return action_values

    return Judge(name, False, functools.partial(_chances, settings, returns))


@functools.lru_cache(maxsize=1)  # So that each hint, or each checkpoint's review, need not solve.
def _exact(settings: Settings) -> Judge:
    returns = solver.Optimal(settings).action_values
    return Judge("solver", True, functools.partial(_chances, settings, returns))


def _chances(settings: Settings, returns: Callable[[Array, Array], Array], states: Array) -> Array:
    """The chances to win, by an agent's `returns(observations, masks)` for each action."""
    observations, masks = histories(settings, states)
    players = settings.players
    return np.where(masks, (1 + returns(observations, masks) * (players - 1)) / players, np.nan)
