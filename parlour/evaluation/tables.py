"""Plays the deals of one line-up of players, in this process or in another."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parlour.engine import Array, Game, Games, Settings
from parlour.players import Player, Runner, seat_player, seating
from parlour.records.record import GameRecord
from parlour.records.recorder import Recorder


class Outcomes(NamedTuple):
    """How some deals ended. The arrays go by deal, rotation and player, except where they say."""

    won: Array
    seat_won: Array  # By deal, rotation and seat.
    returns: Array
    illegal: Array  # The number of illegal moves.
    checksum: int  # Of the states in which the games ended.
    records: list[GameRecord]


@dataclass
class Table:
    """Each deal draws an order of the players, and is played once in each rotation of that order.

    In rotation `r`, the first player has seat `r`. A deal's games depend on the seed and the deal's
    number alone, so deals may be played in any order, by any copy of the table.
    """

    game: Game
    settings: Settings
    players: Sequence[Player]
    seed: int
    on_illegal: str
    seating: str
    deals_at_once: int
    is_recorded: bool

    def play(self, deals: range) -> Outcomes:
        """Play out the deals with these numbers."""
        runner, games, seats = self._runner, self._runner.games, len(self.players)
        shape, count = (len(deals), seats, seats), len(deals) * seats  # Deal, rotation, seat.
        runner.illegal.fill(0)
        games.seed(self.seed, deals.start + games.everyone // seats)
        with runner.repeatably(hash((self.seed, deals.start))):
            runner.deal_again(games.everyone[:count], games.blank_turn())

        ends = games.states[:count]
        seat_won = (ends["winners"][:, None] >> np.arange(seats) & 1).astype(bool)
        by_player = np.arange(count)[:, None], self._seats_taken(count)
        return Outcomes(
            won=seat_won[by_player].reshape(shape),
            seat_won=seat_won.reshape(shape),
            returns=ends["rewards"][by_player].reshape(shape),
            illegal=runner.illegal[by_player].reshape(shape),
            checksum=zlib.crc32(ends.tobytes()),
            records=list(self._recorder.take(runner)) if self.is_recorded else [],
        )

    def _seats_taken(self, count: int) -> Array:
        """The seat of each player, in each of the first `count` games."""
        games, seats = self._runner.games, len(self.players)
        after_first = np.argsort(seating.orders(seats, self.seating), axis=1)
        first_seats = games.episodes["agent"][:count, None]
        return np.asarray((first_seats + after_first[games.opponents()[:count]]) % seats)

    @cached_property
    def _runner(self) -> Runner:
        """It is made at the first deal, in the process that plays."""
        seats = len(self.players)
        size = self.deals_at_once * seats
        games = Games(self.game, self.settings, size, on_illegal=self.on_illegal)
        games.seat_agent(games.everyone % seats)
        seated = [seat_player(player, self.game, self.settings) for player in self.players]
        watch = self._recorder if self.is_recorded else None
        return Runner(games, seating.rotated(seated, self.seating), watch)

    @cached_property
    def _recorder(self) -> Recorder:
        return Recorder(self.deals_at_once * len(self.players))
