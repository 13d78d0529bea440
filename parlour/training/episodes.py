"""Counts the returns and the lengths of a learner's games as they end."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from parlour.engine import Array, Turn
from parlour.interfaces.gym_vector import VectorEnv
from parlour.players import Runner
from parlour.players.runner import Deals


@dataclass
class Episodes:
    """The sums over the games that have ended, and the steps of all games."""

    count: int = 0
    returns: float = 0.0
    lengths: int = 0
    steps: int = 0

    def taken(self) -> "Episodes":
        """Return the sums so far, and start again from 0."""
        sums = replace(self)
        self.count, self.returns, self.lengths, self.steps = 0, 0.0, 0, 0
        return sums


class CountingRunner(Runner):
    """It counts the learner's own seat. In self-play that is seat 0's return, and every move."""

    def count_into(self, episodes: Episodes, self_play: bool) -> None:
        self._episodes = episodes
        self._self_play = self_play
        self._returns = np.zeros(len(self.games))

    def reset(
        self, seed: int | None = None, which: Array | None = None, deals: Deals = None
    ) -> Turn:
        self._returns[slice(None) if which is None else which] = 0
        return super().reset(seed, which, deals)

    def deal_again(self, which: Array, turn: Turn) -> None:
        self._returns[which] = 0  # A game that was truncated is not counted.
        super().deal_again(which, turn)

    def step(self, actions: ArrayLike) -> Turn:
        engine = self.games.episodes
        was_open = ~engine["closed"]
        turn = super().step(actions)
        self._episodes.steps += len(self.games)
        has_one_column = self._self_play or turn.rewards.shape[1] == 1
        own = 0 if has_one_column else engine["agent"]
        self._returns += turn.rewards[self.games.everyone, own]
        if len(ended := np.flatnonzero(turn.done & was_open)):
            self._close(ended)
        return turn

    def select(self, which: Array) -> Self:
        """A learner's copies are for looking ahead, and are not its games."""
        twin = super().select(which)
        twin.count_into(Episodes(), self._self_play)
        return twin

    def _close(self, ended: Array) -> None:
        games = self.games
        moves = games.episodes["moves"][ended, : games.settings.players]
        if not self._self_play:
            moves = moves[np.arange(len(ended)), games.episodes["agent"][ended]]
        self._episodes.count += len(ended)
        self._episodes.returns += float(self._returns[ended].sum())
        self._episodes.lengths += int(moves.sum())
        self._returns[ended] = 0


class CountingEnv(VectorEnv):
    _runner_type = CountingRunner
    _runner: CountingRunner

    def count_into(self, episodes: Episodes) -> None:
        self._runner.count_into(episodes, self_play=False)
