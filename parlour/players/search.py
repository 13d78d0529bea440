"""What a player that looks ahead is handed: its positions, and a simulator that cannot peek."""

import numpy as np

from parlour.engine import Array, Games, Settings
from parlour.engine.keys import fold_in
from parlour.players.batch import Batch
from parlour.players.request import Request
from parlour.support import checks


class SearchRequest:
    """The games in which a player with `search(request)` is to move. It returns an action for each.

    Attributes:
        observations: What the seat to move sees in each game.
        masks: Its legal actions, as int8.
        seats: The seat to move.
        settings: The game's, with what this player perceives.
    """

    def __init__(self, request: Request, /) -> None:
        self.observations: Array = request.observations
        self.masks: Array = request.masks
        self.seats: Array = request.seats
        self.settings: Settings = request.settings
        self._request = request
        self._calls = 0

    def simulate(self, copies: int) -> Batch:
        """Return so many `copies` of each game, each with its own shuffle of what the seat to move
        has not seen.

        Game `i` has the rows from `i * copies`. The batch has no autoreset, and you move for every
        seat. Each call gives new shuffles, which depend only on the match's seed and the position.
        """
        request = self._request
        copies = checks.integer("copies", copies, 1)
        games = Games(request.games.game, self.settings, len(self.seats) * copies)
        self._calls += 1
        of_call = fold_in(request.keys, np.full_like(request.keys, self._calls))
        keys = fold_in(of_call[:, None], np.arange(copies)).ravel()

        games.seed(0, keys)
        batch = request.batch_of(games)
        batch.load(request.states.repeat(copies))
        games.redeal(1, keys)
        return batch
