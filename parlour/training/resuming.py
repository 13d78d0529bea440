"""How a run's options are stored, and the checks that a resumed run is the same run."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

from parlour import registry
from parlour.agents import AgentFile, agent_file
from parlour.engine import as_keywords
from parlour.interfaces.one_seat import for_spec, from_spec
from parlour.players import Player, Pool, Source, folders, identity, loading, source_of
from parlour.players.folders import AGENT, RUN, RunFile
from parlour.players.source import as_stored
from parlour.training import algorithms
from parlour.training.config import FREE, SELF, UNSTORED
from parlour.training.experiment import Experiment
from parlour.training.folder import CHECKPOINT

Options = dict[str, Any]  # As run.json has them: the run's and the learner's, side by side.

PLAYERS = "opponent", "initial"
DERIVED = "pool", "sources"  # These say who the players were, and are not options themselves.


@dataclass(frozen=True)
class Stored:
    """What a folder says of the run that is to go on."""

    path: Path
    run: RunFile
    needs_initial: bool  # A seed has no checkpoint yet, and so starts from the beginning.


def stored_options(experiment: Experiment) -> Options:
    """Return an experiment's options as plain data."""
    config, network = experiment.config, experiment.network
    options = {name: value for name, value in vars(config).items() if name not in UNSTORED}
    options["network"] = network.name if network else None
    options["width"] = network.width if network else None
    options |= algorithms.as_data(experiment.options)
    options = {name: value for name, value in options.items() if value is not None}
    for role in PLAYERS:
        options[role] = _spelt(getattr(config, role))

    pool, game, settings = experiment.opponent, experiment.game, experiment.settings
    if pool:
        sizes = [len(entry) if isinstance(entry, tuple) else 1 for entry in pool.players]
        options["pool"] = [*sizes, *pool.weights]
    else:
        options["pool"] = SELF if settings.players > 1 else None
    opponents = [identity.identify(player, game, settings) for player in _players_in(pool)]
    initial = [source_of(experiment.initial.player)] if experiment.initial else []
    options["sources"] = {
        "opponent": list(map(asdict, opponents)),
        "initial": list(map(asdict, initial)),
    }
    return as_stored(options)


def _spelt(player: Any) -> Any:
    """A player is stored as a spec holds it, as [] if none was named, or as None for an object."""
    if player is None:
        return []
    spec = for_spec("opponent", player)
    return spec if isinstance(spec, str | list | dict) else None


def _players_in(entry: Any) -> Iterator[Player]:
    if isinstance(entry, Pool):
        entry = entry.players
    if isinstance(entry, list | tuple):
        for each in entry:
            yield from _players_in(each)
    elif entry is not None:
        yield Player(entry)


def is_new(path: Path) -> bool:
    return not ((path / RUN).exists() or (path / CHECKPOINT).exists())


def read(path: Path) -> Stored:
    """Read the run in a folder, and raise unless all its parts are of that one run."""
    run = folders.read_run(path)
    if run is None and not (path / RUN).exists() and (path / CHECKPOINT).exists():
        # Self-play kept no run.json in 0.2.0, and a checkpoint says all that one would.
        checkpoint = _checkpoint_in(path).checkpoint
        assert checkpoint
        run = RunFile({"seeds": 1} | checkpoint.options, [CHECKPOINT, AGENT])
    if run is None:
        raise ValueError(
            f"{path} holds no run of parlour train. To start one there, name the game too. To "
            "start from any other model, pass it as --initial"
        )
    has_checkpoints = [
        _check_seed(inner, run.options | {"seed": seed, "seeds": 1}, path)
        for seed, inner in folders.seed_folders(path, run.options).items()
    ]
    return Stored(path, run, needs_initial=not all(has_checkpoints))


def _checkpoint_in(folder: Path) -> AgentFile:
    stored = agent_file.read(folder / CHECKPOINT)
    if stored.checkpoint is None:
        raise ValueError(
            f"cannot resume: {folder / CHECKPOINT} is an agent's file, and not a checkpoint. To "
            "start a new run from its weights, pass it as --initial"
        )
    return stored


def _check_seed(folder: Path, options: Options, top: Path) -> bool:
    """Raise unless a seed's files are of a run with these options. Say if it has a checkpoint."""
    if not (folder / CHECKPOINT).exists():
        own = folders.read_run(folder)
        if (folder / AGENT).exists() or (own and own.steps_done):
            raise ValueError(
                f"cannot resume: {folder / CHECKPOINT} is missing, and starting again would "
                f"replace what the run learned. To train on, pass its {AGENT} as --initial to a "
                "new run"
            )
        return False

    stored = _checkpoint_in(folder)
    assert stored.checkpoint
    trained_with = stored.checkpoint.options
    recorded = {name: options.get(name) for name in trained_with}
    if name := folders.differing_option(recorded, trained_with, *FREE):
        raise ValueError(
            f"cannot resume: {top / RUN} says {name}={recorded[name]!r}, but "
            f"{folder / CHECKPOINT} was trained with {name}={trained_with[name]!r}"
        )
    if (folder / AGENT).exists() and agent_file.read(folder / AGENT).run != stored.run:
        raise ValueError(
            f"cannot resume: {folder / AGENT} is not from the run of {folder / CHECKPOINT}, and "
            "would be replaced: move it away"
        )
    return True


def keywords_for(stored: Stored, given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that go on with a stored run. Those that the user has given win."""
    options = stored.run.options
    named = {name for name, value in given.items() if value is not None}
    unneeded = [] if stored.needs_initial else ["initial"]
    for role in PLAYERS:
        if options.get(role, []) is None and role not in (*named, *unneeded):
            raise ValueError(f"this run's {role} was an object in Python: pass it again as {role}=")
    if unnamed := [name for name in _code_in(options, *unneeded) if name not in named]:
        in_full = command(stored.path, options, *unneeded)
        raise ValueError(
            f"the {' and the '.join(unnamed)} that {stored.path / RUN} names would run code, which "
            f"is not loaded unasked. If you trust it, run: {in_full}"
        )

    keywords = {name: options[name] for name in options if name not in (*DERIVED, *unneeded)}
    for role in keywords.keys() & PLAYERS:
        keywords[role] = from_spec(keywords[role]) or None
    if "id" in named and registry.full_id(given["id"]) != options["id"].rpartition(":")[2]:
        raise ValueError(f"cannot resume: this run has id={options['id']!r}, not {given['id']!r}")
    settings = options["settings"] | (given.get("settings") or {})
    given = {name: given[name] for name in given if name in named or name in settings}
    return keywords | given | {"settings": settings}


def command(path: Path, options: Options, *unneeded: str) -> str:
    """Return the command that resumes a run, which names all the code that it needs."""
    words = ["parlour", "train"]
    for name, values in _code_in(options, *unneeded).items():
        for value in values:
            words += [value] if name == "id" else [f"--{name}", value]
    return shlex.join([*words, "--resume", "--out", str(path)])


def _code_in(options: Options, *unneeded: str) -> dict[str, list[str]]:
    """Return the options that would import or unpickle something, as a command spells them."""
    found = {}
    for name in "id", "algorithm", "network":
        if ":" in str(options.get(name)):
            found[name] = [options[name]]
    for role in PLAYERS:
        players = [] if role in unneeded else list(_players_in(from_spec(options.get(role))))
        if any(map(loading.runs_code, players)):
            found[role] = list(map(_as_typed, players))
    return found


def _as_typed(player: Player) -> str:
    options = (f"{name}={value}" for name, value in player.options.items())
    return ",".join([player.policy, *options])


def check_settings(stored: Stored, experiment: Experiment) -> None:
    """A setting that is newer than the run had its default then."""
    defaults = as_stored(as_keywords(experiment.game.settings()))
    then = defaults | stored.run.options["settings"]
    for name, value in as_stored(as_keywords(experiment.settings)).items():
        _check_unchanged(name, then[name], value)


def checked_options(stored: Stored, experiment: Experiment, given: dict[str, Any]) -> Options:
    """Raise unless the experiment is the stored run, and return the options to store from now."""
    then, now = stored.run.options, stored_options(experiment)
    for name in sorted(now.keys() - {"id", "settings", *FREE, *PLAYERS, *DERIVED}):
        if name in then or given.get(name) is not None:
            _check_unchanged(name, then.get(name), now[name])

    if "sources" not in then:  # Self-play kept only its opponent's name in 0.2.0.
        _check_unchanged("opponent", then["opponent"], now["opponent"])
    else:
        _check_same_players("opponent", then, now)
        if experiment.initial:
            _check_same_players("initial", then, now)
    return now | then | {name: now[name] for name in FREE}


def _check_unchanged(name: str, then: Any, now: Any) -> None:
    if then != now:
        raise ValueError(f"cannot resume: this run has {name}={then!r}, not {now!r}")


def _check_same_players(role: str, then: Options, now: Options) -> None:
    before = msgspec.convert(then["sources"][role], list[Source])
    after = msgspec.convert(now["sources"][role], list[Source])
    are_same = len(before) == len(after) and all(map(Source.is_same, before, after))
    if not are_same or then["pool"] != now["pool"]:
        was = ", ".join(source.player for source in before) or then.get(role) or None
        raise ValueError(
            f"cannot resume: this run's {role} was {was}, and cannot be shown to be the same now. "
            "A file counts by its content, and an object by its Player(name=...)"
        )
    for old, new in zip(before, after, strict=True):
        if change := identity.change_in_play(old, new):
            raise ValueError(f"cannot resume: this run's {role} {old.player} has changed: {change}")
