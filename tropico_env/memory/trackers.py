"""Hand-written players with no notebook, which read nothing but their observations."""

import functools
import itertools
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from parlour import registry
from parlour.agents import Agent, Prediction, States
from parlour.kit import Array
from tropico_env.deck import LIFT, STUDY, SWAP_PLACES
from tropico_env.game import GAME
from tropico_env.settings import Settings
from tropico_env.state import GUESS

HAZY = "TropicoHazy-v0"
UNKNOWN = -1
MAX_FILTER_COVERS = 7  # With feints, the filter weighs every order of the counters: 5,040.

Seen = dict[str, Array]  # Observations, by field.


class Yardstick(Agent):
    """A player for one table, which picks covers at random and guesses from what it remembers."""

    has_memory = True
    settings: Settings
    _ROWS: tuple[int, ...] = ()  # Of its memory, each with a number for each place or animal.

    def __init__(self, id: str = HAZY, *, seed: int = 0, **settings: Any) -> None:
        checked = registry.settings_for(GAME, id, settings | {"notebook": None})
        super().__init__(GAME, checked)
        self.layout = GAME.layout(checked)
        self.rng = np.random.default_rng(seed)
        self.memory = States((*self._ROWS, checked.covers), np.int64)

    def act(self, observations: Any, masks: Any, ids: Any = None, starts: Any = None) -> Array:
        """Choose for these `observations`, `masks`, `ids` and `starts`. It breaks ties by lot."""
        best = self.policy(observations, masks, ids, starts) > 0
        return np.asarray((best * (1 + self.rng.random(best.shape))).argmax(1))

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        seen = self.layout.split(observations)
        preferences = self._preferences(seen, ids, starts)
        best = np.pad(preferences == preferences.max(1, keepdims=True), [(0, 0), (0, 1)])
        allowed = np.where(seen["step"][:, GUESS, None], best, masks)
        return Prediction(allowed / allowed.sum(1, keepdims=True))

    @abstractmethod
    def _preferences(self, seen: Seen, ids: Array, starts: Array) -> Array:
        """Take each game's event in, and score each answer to its card."""


class Believer(Yardstick):
    """Believes every event, so it is always right unless there are feints or mistakes.

    An animal that turns up where it had another changes places with that one. Its arguments are
    an `id`, a `seed` for its picks, and the game's `settings` where they differ from the id's.
    """

    def _preferences(self, seen: Seen, ids: Array, starts: Array) -> Array:
        animals = np.arange(self.settings.covers)
        beliefs = self.memory.get(ids, starts, animals)  # The animal on each place.
        for games, place, shown in _counters(seen):
            _exchange(beliefs, games, place, (beliefs[games] == shown[:, None]).argmax(1))
        _exchange(beliefs, *_swaps(seen))
        self.memory.put(ids, beliefs)
        return _answers(self.settings, seen, beliefs[..., None] == animals)


class SwapBlind(Yardstick):
    """Remembers where each animal was last shown, and ignores the swaps.

    An animal that turns up where it had another leaves a gap, and it guesses among the gaps.
    """

    def _preferences(self, seen: Seen, ids: Array, starts: Array) -> Array:
        beliefs = self.memory.get(ids, starts, UNKNOWN)  # The animal on each place.
        for games, place, shown in _counters(seen):
            beliefs[games] = np.where(beliefs[games] == shown[:, None], UNKNOWN, beliefs[games])
            beliefs[games, place] = shown
        self.memory.put(ids, beliefs)
        pairs = beliefs[..., None] == np.arange(self.settings.covers)  # By place and animal.
        gaps = ~pairs.any(2, keepdims=True) & ~pairs.any(1, keepdims=True)
        return _answers(self.settings, seen, 2 * pairs + gaps)


class TouchTracker(Yardstick):
    """Remembers how each animal was last shown, and which places a swap has touched since.

    It never carries a fact through a swap. It pairs an animal whose place has been touched with
    the other touched places whose cover has the colour that the animal's had.
    """

    _ROWS = (3,)

    def _preferences(self, seen: Seen, ids: Array, starts: Array) -> Array:
        colours = seen["colour"].argmax(2)
        notes = self.memory.get(ids, starts)
        shown, touched, cover_of = notes.swapaxes(0, 1)  # By place, by place and by animal.
        touched[seen["in_event"] > 0] = True
        for games, place, animals in _counters(seen):
            shown[games, place] = animals
            touched[games, place] = False
            cover_of[games, animals] = colours[games, place]
        self.memory.put(ids, notes)

        there = shown[..., None] == np.arange(self.settings.covers)  # By place and animal.
        same_colour = colours[..., None] == cover_of[:, None]
        pairs = np.where(touched[..., None], same_colour * (2 - there), 3 * there)
        return _answers(self.settings, seen, pairs)


class BayesFilter(Yardstick):
    """Makes the likeliest guess under the exact posterior, given the events that it has seen.

    With feints it weighs every order of the counters, so it takes up to 7 covers. Its arguments
    are an `id`, a `seed` for its picks, and the game's `settings` where they differ from the id's.
    """

    def __init__(self, id: str = HAZY, *, seed: int = 0, **settings: Any) -> None:
        super().__init__(id, seed=seed, **settings)
        covers = self.settings.covers
        if self.settings.feints and covers > MAX_FILTER_COVERS:
            limit = f"the exact filter takes up to {MAX_FILTER_COVERS} covers, not {covers}"
            raise ValueError(f"with the feints of {id}, {limit}")
        # `memory` has the animal that each place would hold if no swap had been a feint. Each
        # order is one hypothesis: that `order[x]` is truly where that has animal `x`.
        self.orders = _orders(covers) if self.settings.feints else np.arange(covers)[None]
        self.weights = States((len(self.orders),), np.float64)

    def _preferences(self, seen: Seen, ids: Array, starts: Array) -> Array:
        expected = self.memory.get(ids, starts)
        weights = self.weights.get(ids, starts, np.arange(len(self.orders)) == 0)
        studied = seen["known"] * seen["event"][:, STUDY, None] > 0
        expected[studied] = seen["counter"][studied].argmax(1)
        games, a, b = _swaps(seen)
        _exchange(expected, games, a, b)
        if feints := self.settings.feints:  # Without feints it is always certain.
            feinted = _exchanges(self.settings.covers)[expected[games, a], expected[games, b]]
            if_feinted = weights[games[:, None], feinted]
            weights[games] = (1 - feints) * weights[games] + feints * if_feinted
            for games, place, shown in _counters(seen):
                agrees = self.orders.T[expected[games, place]] == shown[:, None]
                wrong = self.settings.mistakes * (seen["event"][games, LIFT, None] > 0)
                weights[games] *= np.where(agrees, 1 - wrong, wrong / (self.settings.covers - 1))
        self.memory.put(ids, expected)
        self.weights.put(ids, weights / weights.sum(1, keepdims=True))
        if not seen["step"][:, GUESS].any():
            return np.zeros(expected.shape)
        return _answers(self.settings, seen, self.posterior(ids))

    def posterior(self, ids: Array) -> Array:
        """By game of these `ids`, place and animal: the probability that it is on the place."""
        going_on = np.zeros(len(ids), bool)
        expected, weights = self.memory.get(ids, going_on), self.weights.get(ids, going_on)
        truly = np.tensordot(weights, np.eye(self.settings.covers)[self.orders], 1)
        return np.take_along_axis(truly, expected[..., None], 1)


def _counters(seen: Seen) -> Iterator[tuple[Array, int, Array]]:
    """For each place that is shown: the games that show it, the place, and their animals."""
    for place in np.flatnonzero(seen["known"].any(0)).tolist():
        games = np.flatnonzero(seen["known"][:, place])
        yield games, place, seen["counter"][games, place].argmax(1)


def _exchange(rows: Array, games: Array, a: Array | int, b: Array) -> None:
    rows[games, a], rows[games, b] = rows[games, b], rows[games, a]


def _swaps(seen: Seen) -> tuple[Array, Array, Array]:
    """The games that show a swap of places, and its two places."""
    games, places = np.nonzero(seen["in_event"] * seen["event"][:, SWAP_PLACES, None])
    return games[::2], places[::2], places[1::2]


def _answers(settings: Settings, seen: Seen, pairs: Array) -> Array:
    """From scores by game, place and animal, those of the answers to each game's card."""
    games, named = np.arange(len(pairs)), seen["card_animal"].argmax(1)
    by_question = pairs if settings.question == "what" else pairs.swapaxes(1, 2)
    return np.asarray(by_question[games, named])


@functools.cache
def _orders(covers: int) -> Array:
    return np.array(list(itertools.permutations(range(covers))))


@functools.cache
def _exchanges(covers: int) -> Array:
    """By `x`, `y` and order, the number of that order with its items `x` and `y` exchanged."""
    orders, digits = _orders(covers), covers ** np.arange(covers)[::-1]
    table = np.empty((covers, covers, len(orders)), np.int64)
    for x, y in itertools.product(range(covers), repeat=2):
        exchanged = orders.copy()
        exchanged[:, [x, y]] = orders[:, [y, x]]
        table[x, y] = np.searchsorted(orders @ digits, exchanged @ digits)  # They are sorted.
    return table
