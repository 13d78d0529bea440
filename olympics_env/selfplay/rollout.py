"""Plays a round of games, and turns them into targets for the network."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import parlour
from olympics_env.selfplay import lookahead, weights
from olympics_env.selfplay.agent import Agent
from olympics_env.selfplay.features import payoffs
from olympics_env.selfplay.network import Network
from olympics_env.selfplay.recipe import Recipe
from olympics_env.settings import Settings
from parlour.kit import Array


class Samples(NamedTuple):
    """Moves, and what the network should say of each."""

    obs: Array
    actions: Array
    targets: Array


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
    """One rank's games."""

    def __init__(self, recipe: Recipe, rank: int) -> None:
        self.recipe = recipe
        self.rank = rank
        self.settings = Settings(**recipe.game)
        self.envs = parlour.batch(
            "Olympics-v0", recipe.games, autoreset=False, view="history", **recipe.game
        )
        self.reset(0)
        self.opponent = self.find_opponent(recipe.opponent) if recipe.opponent else None
        self.learner = np.arange(recipe.games) % recipe.players  # Its seat, against an opponent.
        self.payoffs = payoffs(recipe.players)
        # A network has the mover's win first. For each mover, that order in terms of the seats:
        seats = range(recipe.players)
        self.orders = np.array([[*np.roll(seats, -seat), len(seats)] for seat in seats])

    def reset(self, iteration: int) -> None:
        # Each round of each rank has its own seed, far above any that people evaluate on.
        seed = 1 << 96 | self.recipe.seed << 64 | iteration << 32 | self.rank
        self.turn = self.envs.reset(seed)
        self.rng = np.random.default_rng(seed)

    def find_opponent(self, name: str) -> Callable[[Array], Array]:
        if not name.endswith(".npz"):
            self.envs.select([0]).bot_actions(name)  # Refuses a bot that cannot play this game.
            return lambda which: self.envs.select(which).bot_actions(name)
        weights.read_for(self.recipe.game, name)
        agent = Agent(name)
        return lambda which: agent(self.turn.observation[which], self.turn.mask[which])

    def evaluate(self, network: Network, turn: parlour.Turn, which: Array) -> tuple[Array, Array]:
        """The chances after each action in these games, and its expected return to the mover."""
        legal = turn.mask[which] != 0
        chances = network.chances(self.settings, turn.observation[which], legal)
        return chances, np.where(legal, chances @ self.payoffs, -np.inf)

    def look_ahead(self, network: Network, which: Array, actions: Array) -> Array:
        """The return of each action: the mean over the next card, with the best move after it."""
        if not len(which):
            return np.zeros(0)
        origins, turn = lookahead.outcomes(self.envs, which, actions)
        results = outcomes(turn)
        going = np.flatnonzero(~turn.done)
        chances, q_values = self.evaluate(network, turn, going)
        best = chances[np.arange(len(going)), q_values.argmax(1)]
        results[going[:, None], self.orders[turn.seat[going]]] = best
        results = np.take_along_axis(results, self.orders[self.turn.seat[which[origins]]], 1)
        return np.asarray(np.bincount(origins, results @ self.payoffs) / np.bincount(origins))

    def step(self, network: Network) -> Step:
        """Make one move in every game."""
        turn, margin = self.turn, self.recipe.lookahead
        actions = turn.mask.argmax(1)
        choosing = np.count_nonzero(turn.mask, axis=1) > 1
        if self.opponent and len(theirs := np.flatnonzero(choosing & (turn.seat != self.learner))):
            actions[theirs] = self.opponent(theirs)
            choosing[theirs] = False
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
        q_values[legal] += self.rng.gumbel(0, self.recipe.temperature, np.count_nonzero(legal))
        actions[mine] = chosen = q_values.argmax(1)
        self.turn = self.envs.step(actions)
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
            returns[as_mover] = step.best + self.recipe.trace * (next_returns - step.chosen)
        return joined(moves), joined([step.close_calls for step in steps])


def outcomes(turn: parlour.Turn) -> Array:
    """For games that are done: a 1 for the seat that won, or last of all for a draw."""
    return np.column_stack([turn.won, ~turn.won.any(1)]).astype(np.float32)


def joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))
