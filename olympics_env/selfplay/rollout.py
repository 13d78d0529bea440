"""Plays a batch of games, and turns them into targets for the network."""

from typing import NamedTuple

import numpy as np

from olympics_env.selfplay import lookahead
from olympics_env.selfplay.forward import Forward, payoffs
from parlour import Batch, Turn
from parlour.kit import Array


class Samples(NamedTuple):
    """Moves, and what the network should say of each."""

    obs: Array
    actions: Array
    targets: Array

    def take(self, rows: Array) -> "Samples":
        return Samples(self.obs[rows], self.actions[rows], self.targets[rows])


class Step(NamedTuple):
    """The learner's moves, in the games where it had one to weigh."""

    games: Array
    seats: Array
    obs: Array
    actions: Array
    best: Array  # The chances after the best move...
    chosen: Array  # ...and after the one that was made.
    close_calls: Samples  # Pairs of moves, with their returns by a look at the next card.


class Actor:
    """One iteration's games, in which the network plays every seat or one."""

    def __init__(
        self,
        games: Batch,
        network: Forward,
        rng: np.random.Generator,
        temperature: float,
        margin: float,
    ) -> None:
        self.games = games
        self.network = network
        self.rng = rng
        self.temperature = temperature
        self.margin = margin  # Two moves whose values are closer than this get a look ahead.
        self.turn = games.reset()
        self.steps = 0
        players = games.settings.players
        self.payoffs = payoffs(players)
        # `orders[seat]` lists a network's outcomes: the seats from that one on, then the draw.
        seats = range(players)
        self.orders = np.array([[*np.roll(seats, -seat), players] for seat in seats])

    def evaluate(self, turn: Turn, which: Array) -> tuple[Array, Array]:
        """Return the chances after each action in these games, and the mover's return from it."""
        legal = turn.mask[which] != 0
        chances = self.network.chances(turn.observation[which], legal)
        return chances, np.where(legal, chances @ self.payoffs, -np.inf)

    def look_ahead(self, which: Array, actions: Array) -> Array:
        """Return each action's value as the mean over the next card, and the best move then."""
        if not len(which):
            return np.zeros(0)
        origins, turn = lookahead.play_each_card(self.games, which, actions)
        results = outcomes(turn)
        going = np.flatnonzero(~turn.done)
        chances, q_values = self.evaluate(turn, going)
        best = chances[np.arange(len(going)), q_values.argmax(1)]
        results[going[:, None], self.orders[turn.seat[going]]] = best
        results = np.take_along_axis(results, self.orders[self.turn.seat[which[origins]]], 1)
        return np.asarray(np.bincount(origins, results @ self.payoffs) / np.bincount(origins))

    def step(self) -> Step:
        """Make one of the network's moves in every game."""
        turn, margin = self.turn, self.margin
        actions = turn.mask.argmax(1)
        choosing = np.count_nonzero(turn.mask, axis=1) > 1
        # Only a look ahead needs the values of forced moves.
        mine = np.flatnonzero(~turn.done if margin else choosing)
        each = np.arange(len(mine))
        chances, q_values = self.evaluate(turn, mine)

        top = np.argsort(-q_values, kind="stable")[:, :2]
        close = q_values[each, top[:, 0]] - q_values[each, top[:, 1]] < margin
        which, pairs = mine[close].repeat(2), top[close].ravel()
        targets = self.look_ahead(which, pairs)
        close_calls = Samples(turn.observation[which], pairs, targets)

        legal = np.isfinite(q_values)
        q_values[legal] += self.rng.gumbel(0, self.temperature, np.count_nonzero(legal))
        actions[mine] = chosen = q_values.argmax(1)
        self.turn = self.games.step(actions)
        self.steps += int(np.count_nonzero(~turn.done))
        seen = mine, turn.seat[mine], turn.observation[mine]
        return Step(*seen, chosen, chances[each, top[:, 0]], chances[each, chosen], close_calls)

    def rollout(self, gae_lambda: float) -> tuple[Samples, Samples]:
        """Play the games out. Return each move with its lambda-return, and the close calls."""
        steps, moves = [], []
        while not self.turn.done.all():
            steps.append(self.step())
        returns = outcomes(self.turn)
        for step in reversed(steps):
            as_mover = step.games[:, None], self.orders[step.seats]
            next_returns = returns[as_mover]
            moves.append(Samples(step.obs, step.actions, next_returns))
            # Count the best move, so that exploring does not lower the values that are learned.
            returns[as_mover] = step.best + gae_lambda * (next_returns - step.chosen)
        return joined(moves), joined([step.close_calls for step in steps])


def outcomes(turn: Turn) -> Array:
    """For games that are done: a 1 for the seat that won, or last of all for a draw."""
    return np.column_stack([turn.won, ~turn.won.any(1)]).astype(np.float32)


def joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))
