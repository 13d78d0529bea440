"""Plays a batch of games, and turns them into targets for the network."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from olympics_env.selfplay import lookahead
from olympics_env.selfplay.agent import payoffs
from olympics_env.selfplay.network import Network
from olympics_env.settings import Settings
from parlour.engine import Games, Turn
from parlour.kit import Array
from parlour.players import Runner, seating
from parlour.training.config import SELF
from parlour.training.task import Task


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
    """One rank's games, in which the network plays every seat or one."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.settings, Settings)
        config: Any = task.config
        self.config = config
        self.settings = dataclasses.replace(task.settings, view="history")
        players = self.settings.players
        games, plan = Games(task.game, self.settings, config.n_envs), None
        if task.opponent != SELF:
            games.seat_agent(games.everyone % players)
            plan = seating.against(task.opponent, task.game, task.settings)
        self.runner = Runner(games, plan)
        self.payoffs = payoffs(players)
        # `orders[seat]` lists a network's outcomes: the seats from that one on, then the draw.
        seats = range(players)
        self.orders = np.array([[*np.roll(seats, -seat), players] for seat in seats])

    def reset(self, seed: int) -> None:
        self.turn = self.runner.reset(seed)
        self.rng = np.random.default_rng(seed)
        self.steps = 0

    def evaluate(self, network: Network, turn: Turn, which: Array) -> tuple[Array, Array]:
        """The chances after each action in these games, and its expected return to the mover."""
        legal = turn.mask[which] != 0
        chances = network.chances(self.settings, turn.observation[which], legal)
        return chances, np.where(legal, chances @ self.payoffs, -np.inf)

    def look_ahead(self, network: Network, which: Array, actions: Array) -> Array:
        """The return of each action: the mean over the next card, with the best move after it."""
        if not len(which):
            return np.zeros(0)
        origins, turn = lookahead.play_each_card(self.runner, which, actions)
        results = outcomes(turn)
        going = np.flatnonzero(~turn.done)
        chances, q_values = self.evaluate(network, turn, going)
        best = chances[np.arange(len(going)), q_values.argmax(1)]
        results[going[:, None], self.orders[turn.seat[going]]] = best
        results = np.take_along_axis(results, self.orders[self.turn.seat[which[origins]]], 1)
        return np.asarray(np.bincount(origins, results @ self.payoffs) / np.bincount(origins))

    def step(self, network: Network) -> Step:
        """Make one of the network's moves in every game."""
        turn, margin = self.turn, self.config.lookahead
        actions = turn.mask.argmax(1)
        choosing = np.count_nonzero(turn.mask, axis=1) > 1
        # Only a look ahead needs the values of forced moves.
        mine = np.flatnonzero(~turn.done if margin else choosing)
        each = np.arange(len(mine))
        chances, q_values = self.evaluate(network, turn, mine)

        top = np.argsort(-q_values, kind="stable")[:, :2]
        close = q_values[each, top[:, 0]] - q_values[each, top[:, 1]] < margin
        which, pairs = mine[close].repeat(2), top[close].ravel()
        targets = self.look_ahead(network, which, pairs)
        close_calls = Samples(turn.observation[which], pairs, targets)

        legal = np.isfinite(q_values)
        q_values[legal] += self.rng.gumbel(0, self.config.temperature, np.count_nonzero(legal))
        actions[mine] = chosen = q_values.argmax(1)
        self.turn = self.runner.step(actions)
        self.steps += int(np.count_nonzero(~turn.done))
        seen = mine, turn.seat[mine], turn.observation[mine]
        return Step(*seen, chosen, chances[each, top[:, 0]], chances[each, chosen], close_calls)

    def rollout(self, network: Network) -> tuple[Samples, Samples]:
        """Play the games out. Return each move with its lambda-return, and the close calls."""
        steps, moves = [], []
        while not self.turn.done.all():
            steps.append(self.step(network))
        returns = outcomes(self.turn)
        for step in reversed(steps):
            as_mover = step.games[:, None], self.orders[step.seats]
            next_returns = returns[as_mover]
            moves.append(Samples(step.obs, step.actions, next_returns))
            # Count the best move, so that exploring does not lower the values that are learned.
            returns[as_mover] = step.best + self.config.gae_lambda * (next_returns - step.chosen)
        return joined(moves), joined([step.close_calls for step in steps])


def outcomes(turn: Turn) -> Array:
    """For games that are done: a 1 for the seat that won, or last of all for a draw."""
    return np.column_stack([turn.won, ~turn.won.any(1)]).astype(np.float32)


def joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))
