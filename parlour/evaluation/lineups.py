"""The games of one line-up of players, in every rotation of the seats, and their tallies."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from parlour.engine import Array, Games
from parlour.evaluation.intervals import Tally
from parlour.evaluation.results import RATES, MatchResult
from parlour.players import Runner, Seated, seating
from parlour.records.files import RecordWriter
from parlour.records.recorder import Recorder


class Scores(NamedTuple):
    """The first player's means over the games of each deal."""

    score: Array
    earned: Array  # The score, if a game that an opponent forfeited were lost.
    share: Array  # Of the wins. All the seats share a draw.


class Lineup:
    """`games` has room for the deals that are played at once, with a game for each rotation."""

    def __init__(
        self, games: Games, players: Sequence[Seated], seed: int, writer: RecordWriter | None
    ) -> None:
        self.names = tuple(player.name for player in players)
        self.checksum = 0  # Of how every game ended.
        self.scores_seen: set[float] = set()  # The lowest and highest of each stage.
        self._seed, self._writer, self._played = seed, writer, 0
        games.seat_agent(games.everyone % len(players))
        self._recorder = Recorder(len(games))
        watch = self._recorder if writer else None
        self._runner = Runner(games, seating.rotated(players), watch)
        self._turn = games.blank_turn()
        rivals = players if len(players) > 1 else []
        self._tallies = {name: [Tally() for _ in rivals] for name in RATES}
        self._tallies["mean_return"] = [Tally(-1, 1) for _ in players]
        self._illegal = np.zeros(len(players), np.int64)

    def play(self, first: int, deals: int) -> Scores:
        """Play out so many deals, from the one numbered `first`."""
        games, seats = self._runner.games, len(self.names)
        shape, count = (deals, seats, seats), deals * seats  # Deal, rotation, seat.
        self._runner.illegal.fill(0)
        games.seed(self._seed, first + games.everyone // seats)
        self._runner.deal_again(games.everyone[:count], self._turn)
        if self._writer:
            self._writer.write(self._recorder.take(self._runner))

        ends = games.states[:count]
        seat_bits = 1 << np.arange(seats)
        seat_won = (ends["winners"][:, None] & seat_bits).reshape(shape) != 0
        won = _by_player(seat_won)
        drawn = np.broadcast_to(~won.any(2, keepdims=True), shape)
        returns = _by_player(ends["rewards"][:, :seats].reshape(shape))
        illegal = _by_player(self._runner.illegal[:count].reshape(shape))
        outcomes = won, drawn, ~won & ~drawn, seat_won, returns
        for name, values in zip((*RATES, "mean_return"), outcomes, strict=True):
            for k, tally in enumerate(self._tallies[name]):
                tally.add(values[:, :, k].mean(1))

        score = (won if seats > 1 else returns)[:, :, 0]
        forfeited = illegal[:, :, 1:].any(2) & (games.on_illegal == "forfeit")
        sharing = won | drawn
        share = sharing[:, :, 0] / sharing.sum(2)
        self._played += count
        self._illegal += illegal.sum((0, 1))
        self.checksum = zlib.crc32(ends.tobytes(), self.checksum)
        self.scores_seen |= {float(score.min()), float(score.max())}
        return Scores(score.mean(1), np.where(forfeited, 0, score).mean(1), share.mean(1))

    def result(self) -> MatchResult:
        found: dict[str, Any] = {k: tuple(map(Tally.estimate, v)) for k, v in self._tallies.items()}
        found["forfeits"] = found["replaced"] = (0,) * len(self.names)
        penalty = "forfeits" if self._runner.games.on_illegal == "forfeit" else "replaced"
        found[penalty] = tuple(self._illegal.tolist())
        return MatchResult(self.names, self._played, seed=self._seed, **found)


def _by_player(by_seat: Array) -> Array:
    """In rotation r, the first player has seat r, and the others follow it round the table."""
    rotations = [np.roll(by_seat[:, r], -r, axis=1) for r in range(by_seat.shape[1])]
    return np.stack(rotations, axis=1)
