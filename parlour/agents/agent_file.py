"""The one file of an agent. A checkpoint is such a file, with its run's state beside the agent."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from parlour.agents import archive, migrations
from parlour.engine import Array
from parlour.support import FilePath, checks, files

FORMAT = 2


@dataclass(frozen=True)
class Checkpoint:
    """All that a run needs to go on."""

    options: dict[str, Any]  # As run.json has them.
    progress: dict[str, Any]
    state: Any  # The learner's, as `trees.packed` gives it...
    arrays: dict[str, Any] = field(default_factory=dict)  # ...with these.


@dataclass(frozen=True)
class AgentFile:
    """What an agent's `.npz` holds."""

    kind: str
    """Which class of agent reads it."""
    game: str
    """The name of its game."""
    settings: dict[str, Any]
    """The settings that it learned on."""
    details: dict[str, Any]
    """Whatever else its kind needs, as data for JSON."""
    weights: dict[str, Any]
    """Its arrays, by name."""
    algorithm: str | None = None
    """What trained it."""
    probe: dict[str, Any] = field(default_factory=dict)
    """Some positions with its outputs for them, if it depends on code that may be edited."""
    run: str | None = None
    """A digest of the options of the run that saved it."""
    checkpoint: Checkpoint | None = None
    """The rest of that run's state, if this is its checkpoint."""


def is_one(file: Path) -> bool:
    """Say whether Parlour wrote this file as an agent, in any release."""
    names = files.names_in(file)
    return "header.npy" in names or migrations.is_memory_agent(names)


def write(file: Path, stored: AgentFile) -> None:
    header: dict[str, Any] = {"format": FORMAT} | vars(stored)
    groups = {"weights": header.pop("weights"), "probe": header.pop("probe")}
    if stored.checkpoint:
        header["checkpoint"] = dict(vars(stored.checkpoint))
        groups["state"] = header["checkpoint"].pop("arrays")
    arrays = {
        f"{group}/{name}": array
        for group, members in groups.items()
        for name, array in members.items()
    }
    archive.write(file, header, arrays)


def read(file: FilePath) -> AgentFile:
    """Read an agent or a checkpoint from any release."""
    with archive.opened(file) as arrays:
        if "header" in arrays:
            header = json.loads(str(arrays.pop("header")))
            checks.readable(header, FORMAT)
            if header["format"] < FORMAT:
                header, arrays = migrations.trained_agent(header, arrays)
        else:
            header, arrays = migrations.memory_agent(arrays)
        header["weights"] = _group("weights", arrays)
        header["probe"] = _group("probe", arrays)
        if header.get("checkpoint"):
            header["checkpoint"]["arrays"] = _group("state", arrays)
        return msgspec.convert(header, AgentFile)


def _group(group: str, arrays: dict[str, Array]) -> dict[str, Array]:
    prefix = f"{group}/"
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
