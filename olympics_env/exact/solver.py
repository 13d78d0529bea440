"""The exact solution of a small two-player game, and the agent that plays by it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from olympics_env.exact import induction
from olympics_env.exact.induction import IF_DRAWN, IF_OFFERED, SLOT
from olympics_env.exact.numbering import all_tables, locate
from olympics_env.game import GAME
from olympics_env.observe import layout
from olympics_env.settings import Settings, check_size
from olympics_env.state import DRAWN, OFFERED
from parlour import kit
from parlour.agents import Agent, Prediction
from parlour.kit import Array
from parlour.players import Player

MOST_CARDS = {2: 11, 3: 12, 4: 12, 5: 12}  # By slots.


@dataclass(frozen=True)
class Solution:
    """What `solve` returns."""

    value: float  # Seat 0's mean return when both seats play their best.
    policy: Player  # Gets at least its seat's value, in either seat, against anyone.


def solve(*, cards: int, slots: int, advanced: bool = False) -> Solution:
    """Solve a two-player game with these `cards`, `slots` and `advanced`: 12 cards at most."""
    settings = Settings(cards=cards, slots=slots, advanced=advanced, view="history")
    check_size("solve", settings, MOST_CARDS)
    agent = Optimal(settings)
    value, _ = agent.solved
    return Solution(value, Player(agent, view="history", name=agent.name))


class Optimal(Agent):
    """Plays its best, and gives the exact values of best play by both seats.

    Its choices take a byte for each position, and the values far more. So each is worked out when
    it is first needed.
    """

    perception: ClassVar = {"view": "history"}
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(GAME, settings)
        self.name = "optimal"
        self._pairs, self._children = all_tables(settings)

    @cached_property
    def solved(self) -> tuple[float, list[dict[int, Array]]]:
        """The game's value, and the choices by trades, length of line, table and line."""
        choices: list[dict[int, Array]] = []
        for worth, chosen in induction.work_back(self.settings, self._children):  # noqa: B007
            choices.insert(0, chosen)
        return induction.opening_value(self._children, worth), choices

    @cached_property
    def _worth(self) -> list[dict[int, Array]]:
        """What each trade is worth to its maker, by the number of trades before it."""
        worth = [later for later, _ in induction.work_back(self.settings, self._children)]
        return worth[::-1]

    def misfit(self, game: kit.Game, settings: kit.Settings, transfer: bool) -> str | None:
        if settings != self.settings:
            return f"was solved for {self.settings}, not {settings}"
        return None

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        action_values = self.action_values(observations, masks)
        probabilities = self.policy(observations, masks)
        return Prediction(probabilities, action_values.max(1), action_values)

    def action_values(self, observations: Array, masks: Array) -> Array:
        """Games x actions: the mover's return with best play from there on, or -inf if illegal."""
        settings = self.settings
        seen = layout(settings).split(observations)
        places = locate(settings, self._pairs, seen)
        offered = seen["phase"].argmax(1) == OFFERED
        passes_left = np.rint((1 - seen["passes"][:, 0]) * settings.max_passes).astype(np.int64)
        # One round of the stack settles whether anyone will trade, so further passes add nothing.
        passes_left = np.minimum(passes_left, math.lcm(settings.loose, 2) + 1)
        undrawn = _chance_that_a_card_fits(settings, seen)
        won = seen["face_up"].all(2).any(1)
        playing = ~won & (passes_left > 0) & (undrawn > 0)

        values = np.zeros(masks.shape)  # Nothing more is paid in a game that is over.
        stages = np.column_stack([places.trades, passes_left])
        for trades, left in np.unique(stages[playing], axis=0).tolist():
            these = playing & (places.trades == trades) & (passes_left == left)
            children, worth = self._children[trades], self._worth[trades]
            found = induction.move_values(children, worth, places.take(these), offered[these], left)
            # Those count the deals in which no card fits as 0, but this game is not one of them.
            values[these] = found / undrawn[these, None]
        return np.where(masks, values, -np.inf)

    def _probabilities(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        _, stored = self.solved
        slots = self.settings.slots
        seen = layout(self.settings).split(observations)
        places = locate(self.settings, self._pairs, seen)
        may_trade = masks[:, :slots].any(1)
        choices = np.zeros(len(masks), np.int64)
        for trades, length in np.ndindex(len(stored), self.settings.loose + 1):
            these = may_trade & (places.trades == trades) & (places.lengths == length)
            if these.any():
                choices[these] = stored[trades][length][places.tables[these], places.lines[these]]

        phases = seen["phase"].argmax(1)
        when = np.select([phases == OFFERED, phases == DRAWN], [IF_OFFERED, IF_DRAWN], 0)
        trading = may_trade & (choices & when == when)
        pass_or_discard = slots + masks[:, -1]  # A discard is never worse than an offer.
        actions = np.where(trading, choices & SLOT, pass_or_discard)
        return np.asarray(np.eye(self.settings.actions)[actions])


def _chance_that_a_card_fits(settings: Settings, seen: dict[str, Array]) -> Array:
    """That some loose card fits some slot, if the unseen cards lay anywhere with equal chances."""
    top = settings.cards + 1
    cards = np.arange(1, top)
    low, high = (np.rint(seen[bound] * top)[..., None] for bound in ("low", "high"))
    fits = ((low < cards) & (cards < high)).any((1, 2))
    loose_and_seen = (seen["depth"] > 0) | (np.rint(seen["hand"] * top) == cards)
    unseen = seen["unseen"] > 0

    chances = np.ones(len(fits))
    for game in np.flatnonzero(~(fits & loose_and_seen).any(1)):
        hidden = settings.loose - loose_and_seen[game].sum()  # The unseen cards of the stack.
        misfits = np.count_nonzero(unseen[game] & ~fits[game])
        chances[game] -= math.comb(misfits, hidden) / math.comb(unseen[game].sum(), hidden)
    return chances
