"""Does looking ahead improve a player? This tries each move in playouts, and takes the best.

A playout starts from a redeal of the cards that the seat has not seen, and the player that is to be
improved plays every seat. In this file's folder:

    parlour match olympics search:over_proportional proportional -s cards=8 -s slots=3
    parlour match OlympicsThree-v0 search:over_champion champion champion --games 300

In 20,000 games with seed 0, the first returns +0.105 (95% interval: +0.096 to +0.113), at 1 ms of
CPU time a game. In 2,400 games with seed 0, the second wins 47.2% (45.1% to 49.3%) where a third is
a fair share, at 0.16 s a game. Its defaults were chosen on other deals. The depth matters most: the
champion errs late in a game, in ways that show only a dozen steps later.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

import parlour

MOVES_AT_ONCE = 256  # So many moves are played out together, which bounds the memory.


class Search:
    """Improve `player`, which is an agent, a bot's name or any other player with no memory.

    Args:
        redeals: How many playouts each move gets.
        steps: If the player has values, a playout stops at our first turn after so many steps.
        margin: If it has action values, a move this much worse than its best is not played out.
    """

    def __init__(self, player: Any, redeals: int = 32, steps: int = 16, margin: float = 0.15):
        self.player = player
        self.redeals = redeals
        self.steps = steps
        self.margin = margin

    def search(self, request: parlour.SearchRequest) -> NDArray[Any]:
        """Return the move with the best mean return in each of the request's games."""
        simulations = request.simulate(self.redeals)
        rows = np.arange(len(simulations)).reshape(-1, self.redeals)  # Games x redeals.
        own_moves = simulations.select(rows[:, 0]).bot_actions(self.player)
        is_own = np.arange(request.masks.shape[1]) == own_moves[:, None]

        candidates = request.masks != 0
        has_values = False
        if isinstance(self.player, parlour.Agent):
            prediction = self.player.evaluate(request.observations, request.masks)
            has_values = prediction.values is not None
            if (values := prediction.action_values) is not None:
                candidates &= values >= values.max(1, keepdims=True) - self.margin
        has_choice = candidates.sum(1) > 1

        scores = np.where(candidates, 0.0, -np.inf)
        games, moves = np.nonzero(candidates & has_choice[:, None])
        for start in range(0, len(games), MOVES_AT_ONCE):
            part = slice(start, start + MOVES_AT_ONCE)
            # Every move of a game meets the same redeals, so much of their luck cancels out.
            copies = simulations.select(rows[games[part]].ravel())
            returns = self.play_out(copies, moves[part].repeat(self.redeals), has_values)
            scores[games[part], moves[part]] = returns.reshape(-1, self.redeals).mean(1)
        scores[is_own] += 1e-6  # The player's own move wins a tie.
        return np.asarray(scores.argmax(1))

    def play_out(self, games: parlour.Batch, moves: NDArray[Any], has_values: bool) -> NDArray[Any]:
        """Make one move in each game, let the player play every seat, and return what we earn."""
        returns = np.zeros(len(games))
        playing = np.arange(len(games))  # Where in `returns` the games that go on belong.
        seats = games.observe().seat
        for step in itertools.count(1):
            turn = games.step(moves)
            returns[playing] += turn.rewards[np.arange(len(games)), seats]
            ended = turn.done
            if has_values and step >= self.steps:
                # A value is the mover's, so it can stand in for our return only on our turn.
                cut = ~ended & (turn.seat == seats)
                if cut.any():
                    rest = self.player.evaluate(turn.observation[cut], turn.mask[cut])
                    returns[playing[cut]] += rest.values
                ended = ended | cut
            if ended.all():
                break
            if ended.any():
                games = games.select(np.flatnonzero(~ended))
                playing, seats = playing[~ended], seats[~ended]
            moves = games.bot_actions(self.player)
        return returns


over_proportional = Search("proportional", redeals=64)
over_champion = Search(parlour.load_agent("champion", "olympics_env:OlympicsThree-v0"))
