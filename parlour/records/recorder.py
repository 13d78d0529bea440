"""A watcher that keeps every action, and makes records of the finished games."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from parlour.engine import Array, Game, Games, Settings
from parlour.players import Runner, Seated
from parlour.records.record import GameRecord, replayed


class Recorder:
    """It holds one deal of each of `size` games, at a byte for each move."""

    def __init__(self, size: int) -> None:
        self._actions = np.empty((256, size), np.int8)
        self._counts = np.zeros(size, np.int64)

    @contextlib.contextmanager
    def __call__(self, games: Games, which: Array) -> Iterator[None]:
        yield
        counts = self._counts[which]
        if counts.max() == len(self._actions):
            self._actions.resize(2 * len(self._actions), len(self._counts), refcheck=False)
        self._actions[counts, which] = games.episodes["played"][which]
        self._counts[which] += 1

    def take(self, runner: Runner) -> Iterator[GameRecord]:
        """The records of the games that were played, which are then forgotten."""
        games = runner.games
        describe = functools.cache(functools.partial(_describe, games.game, games.settings))
        for i in np.flatnonzero(self._counts).tolist():
            actions = self._actions[: self._counts[i], i].tolist()
            self._counts[i] = 0
            yield replayed(games.game, *describe(*runner.seated_in(i)), games.deals[i], actions)


def _describe(
    game: Game, settings: Settings, *players: Seated | None
) -> tuple[Settings, tuple[str, ...]]:
    """The players' names, and settings with each one's perception if the rules depend on it."""
    names = tuple(player.name if player else "you" for player in players)
    perceived = [player.settings if player else settings for player in players]
    if all(own.memory(seat) == settings.memory(seat) for seat, own in enumerate(perceived)):
        return settings, names
    changes: dict[str, Any] = {}
    for name in game.perception:
        values = [getattr(own, name) for own in perceived]
        values = [own[seat] if isinstance(own, tuple) else own for seat, own in enumerate(values)]
        changes[name] = tuple(values) if len(set(values)) > 1 else values[0]
    return dataclasses.replace(settings, **changes), names
