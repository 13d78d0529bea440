"""How a run's options are stored, and the check that a resumed run has the same ones."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from parlour import registry
from parlour.engine import as_keywords
from parlour.interfaces.one_seat import for_spec, from_spec
from parlour.players import Player, Pool, Source, source_of
from parlour.players.player import as_stored
from parlour.training import networks
from parlour.training.config import FREE, UNSTORED, Config
from parlour.training.task import Task, prepare

PLAYERS = "opponent", "initial"


def stored_options(task: Task) -> dict[str, Any]:
    """The options as plain data. A player is as a spec has it, [] if none was named, or None for
    an object. `sources` identifies the players, and `pool` has its entries' sizes and weights."""
    options = {k: v for k, v in vars(task.config).items() if v is not None and k not in UNSTORED}
    if "network" in options:
        options["network"] = networks.name_of(options["network"], task.game)
    for name in PLAYERS:
        spec = for_spec("opponent", options.get(name, []))
        options[name] = spec if isinstance(spec, str | list | dict) else None

    opponents: list[Player] = []
    options["pool"] = task.opponent
    if isinstance(task.opponent, Pool):
        entries = [each if isinstance(each, tuple) else (each,) for each in task.opponent.players]
        opponents = [player for entry in entries for player in entry]
        options["pool"] = [*map(len, entries), *task.opponent.weights]
    options["sources"] = {
        "opponent": [vars(source_of(player)) for player in opponents],
        "initial": [vars(source_of(task.initial))] if task.initial else [],
    }
    return as_stored(options)


def resumed(stored: Mapping[str, Any], given: Mapping[str, Any], needs_initial: bool) -> Task:
    """The task that had the `stored` options. The user may repeat one, but not change it."""
    names = {field.name for field in dataclasses.fields(Config)} - {*PLAYERS, *UNSTORED}
    options: dict[str, Any] = {name: stored.get(name) for name in names} | dict(given)
    players = PLAYERS if needs_initial or "initial" in given else ("opponent",)
    for name in set(players) - set(given):
        if stored.get(name, []) is None:
            raise ValueError(f"this run's {name} was an object in Python: pass it again as {name}=")
        options[name] = from_spec(stored.get(name)) or None
    if registry.full_id(options["id"]) == registry.full_id(stored["id"]):
        options["settings"] = stored["settings"] | given["settings"]
    task = prepare(options)

    now = stored_options(task)
    # A setting that is newer than the run had its default then.
    settings = as_stored(as_keywords(task.game.settings())) | stored["settings"]
    pairs = [(name, stored.get(name), now.get(name)) for name in sorted(names - set(FREE))]
    pairs += [(name, settings[name], value) for name, value in now["settings"].items()]
    for name, old, new in pairs:
        if old != new and name != "settings":
            raise ValueError(f"cannot resume: this run has {name}={old!r}, not {new!r}")
    for name in players:
        then, here = ([Source(**s) for s in each["sources"][name]] for each in (stored, now))
        same = len(then) == len(here) and all(map(Source.is_same, then, here))
        if not same or stored["pool"] != now["pool"]:
            was = ", ".join(source.player for source in then) or stored.get(name) or None
            raise ValueError(
                f"cannot resume: this run's {name} was {was}, and cannot be shown to be the same "
                "now. A file counts by its content, and an object by its Player(name=...)"
            )
    return task
