"""The checks that a resumed run is the same run, and loads no code that the user has not named."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parlour import registry
from parlour.agents import AgentFile, agent_file, migrations
from parlour.engine import as_keywords
from parlour.interfaces.one_seat import from_spec
from parlour.players import Player, Source, folders, identity, loading
from parlour.players.folders import AGENT, RUN, RunFile
from parlour.players.source import as_stored
from parlour.support import checks
from parlour.training import folder as run_folder
from parlour.training import recording
from parlour.training.config import FREE, Config
from parlour.training.experiment import Experiment
from parlour.training.folder import CHECKPOINT, Folder
from parlour.training.recording import AN_OBJECT, DERIVED, NOT_NAMED, PLAYERS, Options


@dataclass(frozen=True)
class Stored:
    """What a folder says of the run that is to go on."""

    path: Path
    run: RunFile
    steps_done: list[int]  # By seed.

    @property
    def needed_players(self) -> tuple[str, ...]:
        """The initial agent is needed only while a seed has yet to start."""
        return ("opponent",) if all(self.steps_done) else PLAYERS


def is_new(path: Path) -> bool:
    return not ((path / RUN).exists() or (path / CHECKPOINT).exists())


def read(path: Path) -> Stored:
    """Read the run in a folder, and raise unless all its parts are of that one run."""
    run = folders.read_run(path)
    if run is None and not (path / RUN).exists() and (path / CHECKPOINT).exists():
        checkpoint = _checkpoint_in(path).checkpoint
        assert checkpoint
        run = RunFile(**migrations.run_of_checkpoint(checkpoint.options))
    if run is None:
        raise ValueError(
            f"{path} holds no run of parlour train. To start one there, name the game too. To "
            "start from any other model, pass it as --initial"
        )
    steps_done = [
        _check_seed(inner, run.options | {"seed": seed, "seeds": 1}, path)
        for seed, inner in folders.seed_folders(path, run.options).items()
    ]
    return Stored(path, run, steps_done)


def _checkpoint_in(folder: Path) -> AgentFile:
    stored = agent_file.read(folder / CHECKPOINT)
    if stored.checkpoint is None:
        raise ValueError(
            f"cannot resume: {folder / CHECKPOINT} is an agent's file, and not a checkpoint. To "
            "start a new run from its weights, pass it as --initial"
        )
    return stored


def _check_seed(folder: Path, options: Options, top: Path) -> int:
    """Raise unless a seed's files are of a run with these options. Return its steps so far."""
    if not (folder / CHECKPOINT).exists():
        own = folders.read_run(folder)
        if (folder / AGENT).exists() or (own and own.steps_done):
            raise ValueError(
                f"cannot resume: {folder / CHECKPOINT} is missing, and starting again would "
                f"replace what the run learned. To train on, pass its {AGENT} as --initial to a "
                "new run"
            )
        return 0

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
    return int(stored.checkpoint.progress["steps"])


def keywords_for(stored: Stored, given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that go on with a stored run. Those that the user has given win."""
    options = stored.run.options
    # For one of the run's own options, None means that it was left out.
    named = {
        name: value
        for name, value in given.items()
        if value is not None or name not in Config.__annotations__
    }
    _check_named(stored, named)

    keywords = {name: options[name] for name in options if name not in (*DERIVED, *PLAYERS)}
    for role in stored.needed_players:
        keywords[role] = from_spec(options.get(role)) or None
    keywords.update(named)
    keywords["settings"] = options["settings"] | named.get("settings", {})
    if checks.is_integer(keywords["steps"]):  # A run cannot be cut to less than it has learned.
        reached = min(max(stored.steps_done), options["steps"])
        keywords["steps"] = max(keywords["steps"], reached)
    return keywords


def _check_named(stored: Stored, named: dict[str, Any]) -> None:
    """Raise unless the user has named all that the folder cannot give, or must not."""
    options, roles = stored.run.options, stored.needed_players
    for role in roles:
        if options.get(role, NOT_NAMED) is AN_OBJECT and role not in named:
            raise ValueError(f"this run's {role} was an object in Python: pass it again as {role}=")
    if unnamed := [name for name in _code_in(options, roles) if name not in named]:
        raise ValueError(
            f"the {' and the '.join(unnamed)} that {stored.path / RUN} names would run code, which "
            f"is not loaded unasked. If you trust it, run: {command(stored.path, options, roles)}"
        )
    if "id" in named:
        _check_unchanged("id", options["id"].rpartition(":")[2], registry.full_id(named["id"]))


def command(path: Path, options: Options, roles: tuple[str, ...] = PLAYERS) -> str:
    """Return the command that resumes a run, which names all the code that it needs."""
    return folders.resume_command(path, _code_in(options, roles))


def _code_in(options: Options, roles: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the options that would import or unpickle something, as a command spells them."""
    found = folders.modules_named(options)
    for role in roles:
        players = list(recording.players_in(from_spec(options.get(role))))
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


def reopened(stored: Stored, experiment: Experiment, given: dict[str, Any]) -> Folder:
    """Return the stored run's folder, or raise if the experiment is not that run."""
    then, now = stored.run.options, recording.stored_options(experiment)
    for name in sorted(now.keys() - {"id", "settings", *FREE, *PLAYERS, *DERIVED}):
        if name in then or given.get(name) is not None:  # A new option may keep its default.
            _check_unchanged(name, then.get(name), now[name])
    if "sources" in then:
        _check_same_players("opponent", then, now)
        if experiment.initial:
            _check_same_players("initial", then, now)
    else:  # Only its name is known.
        _check_unchanged("opponent", then["opponent"], now["opponent"])

    options = dict(then)
    for name in now:
        if name in FREE or name not in then:
            options[name] = now[name]
    return run_folder.reopened(stored.path, stored.run, options)


def _check_unchanged(name: str, then: object, now: object) -> None:
    if then != now:
        raise ValueError(f"cannot resume: this run has {name}={then!r}, not {now!r}")


def _check_same_players(role: str, then: Options, now: Options) -> None:
    before, after = recording.sources(then, role), recording.sources(now, role)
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
