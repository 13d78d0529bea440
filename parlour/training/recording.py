"""An experiment's options as plain data, which run.json and a checkpoint hold.

The run's options and the learner's stand side by side. Besides them:

- `opponent` and `initial` are players as a Gymnasium spec holds them, `NOT_NAMED` or `AN_OBJECT`.
- `sources` says who those players were, so that a resumed run can tell if they have changed.
- `pool` has the number of players in each entry of the opponents' pool, and then its weights.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import msgspec

from parlour.interfaces.one_seat import for_spec
from parlour.players import Player, PlayerLike, Pool, Source, identity, source_of
from parlour.players.source import as_stored
from parlour.training import algorithms
from parlour.training.config import SELF, UNSTORED
from parlour.training.experiment import Experiment

Options = dict[str, Any]

PLAYERS = "opponent", "initial"
DERIVED = "pool", "sources"
NOT_NAMED: list[str] = []
AN_OBJECT = None  # Only the program that made it can give it again.


def stored_options(experiment: Experiment) -> Options:
    """Return an experiment's options as plain data."""
    config, network = experiment.config, experiment.network
    options = {name: value for name, value in vars(config).items() if name not in UNSTORED}
    options["network"] = network.name if network else None
    options["width"] = network.width if network else None
    options = {name: value for name, value in options.items() if value is not None}
    options |= algorithms.as_data(experiment.options)
    for role in PLAYERS:
        options[role] = _spelt(getattr(config, role))

    pool, game, settings = experiment.opponent, experiment.game, experiment.settings
    if pool:
        sizes = [len(entry) if isinstance(entry, tuple) else 1 for entry in pool.players]
        options["pool"] = [*sizes, *pool.weights]
    else:
        options["pool"] = SELF if settings.players > 1 else None
    opponents = [identity.identify(player, game, settings) for player in players_in(pool)]
    initial = [source_of(experiment.initial.player)] if experiment.initial else []
    options["sources"] = {
        "opponent": list(map(asdict, opponents)),
        "initial": list(map(asdict, initial)),
    }
    return as_stored(options)


def _spelt(player: PlayerLike) -> Any:
    if player is None:
        return NOT_NAMED
    spec = for_spec("opponent", player)
    return spec if isinstance(spec, str | list | dict) else AN_OBJECT


def players_in(entry: PlayerLike) -> Iterator[Player]:
    """Yield each player of a pool, of a list, or of a player alone."""
    if isinstance(entry, Pool):
        entry = entry.players
    if isinstance(entry, list | tuple):
        for each in entry:
            yield from players_in(each)
    elif entry is not None:
        yield Player(entry)


def sources(options: Options, role: str) -> list[Source]:
    return msgspec.convert(options["sources"][role], list[Source])
