"""What the games' reviews share: the games to look at, and the decisions in them.

A review reads finished games, so it cannot change what a player sees or does.
"""

import contextlib
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from parlour.engine import Array, Game, Settings
from parlour.evaluation import matches
from parlour.evaluation.arena import Arena
from parlour.evaluation.results import MatchResult
from parlour.players import PlayerLike
from parlour.records.files import read_records, recording
from parlour.records.record import GameRecord, states_at
from parlour.support import checks
from parlour.support.workers import Workers

MAX_GAMES = 1_000_000

Item = TypeVar("Item")


@contextlib.contextmanager
def played(
    game: Game,
    table: Settings,
    players: Sequence[PlayerLike],
    games: int,
    seed: int,
    workers: Workers,
    baseline: PlayerLike = None,
) -> Iterator[tuple[MatchResult, Iterator[GameRecord]]]:
    """A match and its records. In game `i`, from 0, the first player has seat `i % players`."""
    games, seed = checks.integer("games", games, 1, MAX_GAMES), checks.integer("seed", seed, 0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        with recording(path) as writer:
            arena = Arena(game, table, seed, writer=writer, workers=workers)
            result = matches.play(arena, players, games, baseline)
        with contextlib.closing(read_records(path)) as records:  # type: ignore[type-var]
            yield result, records


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """The items in lists of this size, each of which a worker can judge alone."""
    remaining = iter(items)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def moves_of(record: GameRecord, seat: int) -> tuple[Array, Array, Array]:
    """For each of a seat's moves: its index in the record, the state before it, and the action."""
    points = np.array([i for i, mover in enumerate(record.seats) if mover == seat], np.int64)
    states = states_at(record, [*points, len(record.actions)])  # A seat may never move.
    return points, states[:-1], np.array(record.actions)[points]
