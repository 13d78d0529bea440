"""A player's exact probabilities in any position, or a refusal where they cannot be known."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NoReturn

import numpy as np

from parlour.engine import Array, Bot, Game, Games, Settings
from parlour.engine.loop import RANDOM
from parlour.evaluation import randomness
from parlour.players import PlayerLike, Runner, loading, seat_player
from parlour.players.request import Request
from parlour.support import PlayerError

_AT_ONCE = 1 << 14  # The most positions in one request.


class Strategy:
    """Called with states, it gives the probability of each action, as games x actions.

    A player may use chance without saying so, and asking it again would miss a rare slip. So it is
    also refused if it draws random numbers at all: from its key, or from what a `Watch` sees.
    """

    def __init__(self, given: PlayerLike, game: Game, settings: Settings) -> None:
        player = loading.load(given, game)
        self._seated = seat_player(player, game, settings)
        self.settings = self._seated.settings  # With what the player perceives.
        self._module: str = getattr(player.policy, "__module__", "")
        self._runner = Runner(Games(game, settings, _AT_ONCE))
        self._shuffler = np.random.default_rng(0)
        self._has_read_keys = False
        if self._seated.choose:
            self._seated.choose = partial(self._noting_keys, self._seated.choose)

        if self._seated.has_memory:
            raise PlayerError(
                f"player {player.name} has a memory, but exploitability needs one whose play "
                "depends on its observation alone"
            )
        if self._seated.searches:
            self._refuse("searches over random redeals")
        bot = game.bots.get(player.policy, Bot()) if isinstance(player.policy, str) else Bot()
        if bot.kernel and randomness.reads_its_key(bot.kernel):
            self._refuse("draws from its key")

    def __call__(self, states: Array) -> Array:
        probabilities = np.empty((len(states), self.settings.actions))
        for start in range(0, len(states), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            probabilities[part] = self._probabilities(states[part])
        return probabilities

    def _probabilities(self, states: Array) -> Array:
        if self._seated.code == RANDOM:
            weights = self._runner.games.masks(self._load(states))
        elif self._seated.samples:
            weights = self._ask_twice(self._weights, states)
        else:
            actions = self._ask_twice(self._actions, states)
            return np.eye(self.settings.actions).take(actions, 0)
        return np.asarray(weights / weights.sum(1, np.float64, keepdims=True))

    def _ask_twice(self, ask: Callable[[Array], Array], states: Array) -> Array:
        """The first request is not watched, since it may load a model or compile some code."""
        copies = max(1, _AT_ONCE // 4 // len(states))  # Few positions are asked for many times.
        rows = np.tile(np.arange(len(states)), copies)
        first = ask(states.take(rows))

        if self._seated.agent:  # A network may round otherwise in another row.
            expected = first
        else:
            rows = self._shuffler.permutation(rows)
            expected = first[rows]
        with self._watch.watching():
            second = ask(states.take(rows))

        if self._has_read_keys:
            self._refuse("draws from its key")
        if self._watch.noticed:
            self._refuse(f"draws from {self._watch.noticed}")
        if np.abs(second - expected).max() > 1e-6:
            self._refuse("gave two different answers in one position")
        return first[: len(states)]

    @cached_property
    def _watch(self) -> randomness.Watch:
        """It is made after the first request, in which the player may make its generator."""
        return randomness.Watch(self._module)

    def _load(self, states: Array) -> Array:
        """Put the states in the first games, and return their indices."""
        self._runner.games.load(states)
        return self._runner.games.everyone[: len(states)]

    def _actions(self, states: Array) -> Array:
        return self._runner.ask(self._seated, self._load(states))

    def _weights(self, states: Array) -> Array:
        assert self._seated.agent is not None
        games, which = self._runner.games, self._load(states)
        observations = games.look(which, states["seat"].astype(np.int64), self.settings)
        masks = games.masks(which)
        weights = self._seated.agent.policy(observations, masks)
        if (weights < 0).any() or weights[masks == 0].any() or not (weights.sum(1) > 0).all():
            raise PlayerError(
                f"player {self._seated.name} gives probabilities that are not over the legal moves"
            )
        return weights

    def _noting_keys(self, choose: Callable[[Request], object], request: Request) -> object:
        actions = choose(request)
        self._has_read_keys |= "keys" in vars(request)  # They are made when first read.
        return actions

    def _refuse(self, reason: str) -> NoReturn:
        raise PlayerError(
            f"player {self._seated.name} {reason}, so its exploitability cannot be known. One that "
            "plays by chance must give its probabilities: make it an Agent, and let it sample"
        )
