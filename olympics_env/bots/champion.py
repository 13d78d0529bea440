"""The bot `champion`: a network from self-play, with `planner` for when there is no race.

Self-play hardly ever meets a dead row, so against one the network's values mean little.
"""

import functools
from pathlib import Path

import numpy as np

from olympics_env.bots import dead_rows, planner
from olympics_env.selfplay.agent import Agent, read
from olympics_env.selfplay.features import histories
from olympics_env.settings import Settings
from parlour.kit import Array, MoveRequest, compiled
from parlour.support import PlayerError


def plays(settings: Settings) -> bool:
    """Whether this table has a champion. The standard cards and slots allow up to four seats."""
    return (settings.cards, settings.slots) == (Settings.cards, Settings.slots)


def file(settings: Settings) -> Path:
    if not plays(settings):
        raise PlayerError(
            f"the bot 'champion' was trained for cards={Settings.cards} and "
            f"slots={Settings.slots}, not cards={settings.cards} and slots={settings.slots}. "
            "The bots 'planner' and 'search' take any settings."
        )
    rule = "advanced" if settings.advanced else "basic"
    return Path(__file__).with_name(f"champion-{settings.players}-{rule}.npz")


@functools.cache
def network(settings: Settings) -> Agent:
    """The champion's network for this table, whatever its view."""
    return read(file(settings))


def values(agent: Agent, states: Array) -> Array:
    """Games x actions: the mover's chance to win, with its share of a draw. NaN if illegal."""
    settings = agent.settings
    observations, masks = histories(settings, states)  # Whatever the caller's view.
    racing = ~compiled(dead_rows.unopposed)(states)
    returns = np.empty(masks.shape)
    returns[racing] = agent.returns(observations[racing], masks[racing])
    if len(alone := states[~racing]):
        chances = compiled(dead_rows.finish_chances)(alone, masks[~racing])
        # By these chances it never hurts to wait, but a rival may take the card that is refused.
        # So the planner's move counts as the best, and no other is worth quite as much.
        planned = np.eye(settings.actions, dtype=bool)[planner.plan(settings, alone)]
        returns[~racing] = np.minimum(chances, chances[planned][:, None]) - 1e-12 * ~planned
    players = settings.players
    return np.where(masks, (1 + returns * (players - 1)) / players, np.nan)


def check(settings: Settings, seat: int) -> None:
    network(settings)


def play(request: MoveRequest) -> Array:
    actions: Array = request.masks.argmax(1)
    choosing = np.flatnonzero(request.masks.sum(1) > 1)
    chances = values(network(request.settings), request.states.take(choosing))
    actions[choosing] = np.nanargmax(chances, 1)
    return actions
