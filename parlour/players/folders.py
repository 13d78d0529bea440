"""What a run's folder stands for as a player. That is read from its run.json, and not guessed."""

import itertools
import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import msgspec

from parlour.agents import agent_file, migrations
from parlour.players.source import Source
from parlour.support import checks

FORMAT = 2
AGENT, RUN = "agent.npz", "run.json"
# These do not change what a run learns in so many steps.
INCIDENTAL = "games", "device", "jobs", "tensorboard"


class _Seeds(msgspec.Struct):
    seed: Annotated[int, msgspec.Meta(ge=0)]
    seeds: Annotated[int, msgspec.Meta(ge=1, le=1000)]


class RunFile(msgspec.Struct):
    """What is read back from a run.json."""

    options: dict[str, Any]
    files: list[str]  # The names and patterns of those that each seed of the run writes.
    started: str | None = None  # Tells it from an earlier run with the same options.
    digest: str | None = None  # Its agent has the same. A run from before 0.4 has none.
    finished: bool = False
    steps_done: int = 0

    def __post_init__(self) -> None:
        msgspec.convert(self.options, _Seeds)


def read_run(folder: Path) -> RunFile | None:
    """Return the folder's run.json, or None if `parlour train` wrote none there."""
    file = folder / RUN
    if not file.is_file():
        return None
    try:
        fields = json.loads(file.read_bytes())
        checks.readable(fields, FORMAT)
        if not (isinstance(fields, dict) and {"format", "options"} <= fields.keys()):
            return None
        is_old = fields["format"] != FORMAT
        return msgspec.convert(migrations.run_file(fields) if is_old else fields, RunFile)
    except (ValueError, AttributeError, msgspec.ValidationError) as error:
        raise ValueError(f"cannot read {file}: {error}") from None


def seed_folders(folder: Path, options: dict[str, Any]) -> dict[int, Path]:
    """Return where each seed of a run with these options is kept. A lone one has the folder."""
    first, count = options["seed"], options["seeds"]
    if count == 1:
        return {first: folder}
    return {seed: folder / f"seed-{seed}" for seed in range(first, first + count)}


def lone_seeds(folder: Path) -> list[Path]:
    """Return the folders inside that are named as seeds, in the order of their numbers."""
    named = [inner for inner in folder.glob("seed-*") if inner.name[5:].isdecimal()]
    return sorted(filter(Path.is_dir, named), key=lambda inner: int(inner.name[5:]))


def holds_a_run(folder: Path) -> bool:
    return (folder / RUN).is_file() or (folder / AGENT).is_file() or bool(lone_seeds(folder))


def agents_in(folder: Path) -> list[Path]:
    """Return the file of each agent that a folder stands for, or raise unless its run is whole."""
    run = read_run(folder)
    if run is not None:
        return _recorded_agents(folder, run)
    if seeds := lone_seeds(folder):
        return _agents_of_lone_seeds(seeds)
    # With no record, it is from a sample script or an earlier release, or is a copy of an agent.
    for pattern in AGENT, "weights.npz", "[!.]*.zip":
        if len(found := list(folder.glob(pattern))) == 1:
            return found
    inside = [*folder.glob("*.zip"), *folder.glob("*.npz")]
    example = f", such as {min(inside)}" if inside else ""
    raise ValueError(f"{folder} is a folder with no single agent: name one in it{example}")


def modules_named(options: dict[str, Any]) -> dict[str, list[str]]:
    """Return those of a run's own options that name a module, each with its value in a list."""
    names = "id", "algorithm", "network"
    return {name: [options[name]] for name in names if ":" in str(options.get(name))}


def resume_command(folder: Path, named: dict[str, list[str]]) -> str:
    """Return the command that resumes a run, and repeats each of these options."""
    words = ["parlour", "train"]
    for name, values in named.items():
        for value in values:
            words += [value] if name == "id" else [f"--{name}", value]
    return shlex.join([*words, "--resume", "--out", str(folder)])


def differing_option(one: dict[str, Any], other: dict[str, Any], *ignored: str) -> str | None:
    """Return the name of an option in which two runs differ, as far as learning goes."""
    for name in sorted({*one, *other} - {*INCIDENTAL, *ignored, "sources"}):
        if one.get(name) != other.get(name):
            return name
    return None


def _recorded_agents(folder: Path, run: RunFile) -> list[Path]:
    finish = f"Finish it with `{resume_command(folder, modules_named(run.options))}`"
    seeds = seed_folders(folder, run.options)
    if not run.finished:
        agents = [seed / AGENT for seed in seeds.values() if (seed / AGENT).is_file()]
        as_it_is = f", or name {agents[0]} to play that as it stands" if agents else ""
        raise ValueError(f"the run in {folder} has not finished. {finish}{as_it_is}")
    for seed, inner in seeds.items():
        own = read_run(inner)
        if own is None or not own.finished or not (inner / AGENT).is_file():
            raise ValueError(f"the run in {folder} lacks a finished agent of seed {seed}. {finish}")
        expected = run.options | {"seed": seed, "seeds": 1}
        if name := differing_option(expected, own.options):
            found = f"{name}={own.options.get(name)!r}, not {expected.get(name)!r}"
            raise ValueError(f"{inner} is not a seed of the run in {folder}: it has {found}")
        if own.digest and agent_file.read(inner / AGENT).run != own.digest:
            raise ValueError(
                f"{inner / AGENT} is not the agent that its run saved. Name that file to play it, "
                f"or move it away. {finish}"
            )
    return [inner / AGENT for inner in seeds.values()]


def _agents_of_lone_seeds(seeds: list[Path]) -> list[Path]:
    check_one_method(seeds)
    agents: list[Path] = []
    for seed in seeds:
        if (run := read_run(seed)) is None:
            raise ValueError(f"{seed} holds no run of parlour train: train that seed, or remove it")
        agents += _recorded_agents(seed, run)
    return agents


def check_one_method(seeds: list[Path]) -> None:
    """Seeds that were trained one by one may be pooled only if nothing else differs."""
    runs = [(seed, run) for seed in seeds if (run := read_run(seed))]
    for (one, first), (other, second) in itertools.pairwise(runs):
        fault = f"{one} and {other} are not seeds of one method"
        if name := differing_option(first.options, second.options, "seed"):
            raise ValueError(
                f"{fault}: the first has {name}={first.options.get(name)!r}, "
                f"and the second {name}={second.options.get(name)!r}"
            )
        if _hashes_in(first) != _hashes_in(second):
            raise ValueError(
                f"{fault}: the file of their opponent, or of their initial agent, changed "
                "between them"
            )


def _hashes_in(run: RunFile) -> list[str]:
    """Return the hash of each file that a run read."""
    sources = msgspec.convert(run.options.get("sources", {}), dict[str, list[Source]])
    return [sha256 for role in sources.values() for each in role for sha256 in each.sha256.values()]
