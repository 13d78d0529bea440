"""The bot `champion`: a network from self-play, with `planner` for when there is no race.

Self-play hardly ever meets a dead row, so against one the network's values mean little.
"""

from pathlib import Path

import numpy as np

from olympics_env.bots import dead_rows, planner
from olympics_env.observe import imagined_states
from olympics_env.selfplay.agent import AfterstateAgent
from olympics_env.settings import Settings
from parlour.agents import Prediction
from parlour.agents.agent import greedy
from parlour.kit import Array, compiled
from parlour.support import PlayerError


class Champion(AfterstateAgent, kind="champion"):
    """An afterstate agent that plays as `planner` once every rival's row is dead."""

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        settings = self.forward.settings
        states = imagined_states(settings, observations)
        racing = ~compiled(dead_rows.unopposed)(states)
        returns = np.empty(masks.shape)
        returns[racing] = self.forward.returns(observations[racing], masks[racing])
        if len(alone := states[~racing]):
            chances = compiled(dead_rows.finish_chances)(alone, masks[~racing])
            # By these chances it never hurts to wait, but a rival may take the card that is
            # refused. So the planner's move counts as the best, and no other is worth as much.
            planned = np.eye(settings.actions, dtype=bool)[planner.plan(settings, alone)]
            returns[~racing] = np.minimum(chances, chances[planned][:, None]) - 1e-12 * ~planned
        return greedy(returns, masks)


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
