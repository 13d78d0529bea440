"""A benchmark's folder, which remembers how each of its models behaved before training."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch

from parlour.agents import probes
from parlour.agents.repeatable import one_thread
from parlour.kit import Array
from parlour.support import files
from tropico_env.memory import learner, protocol
from tropico_env.memory.learner import Experiment
from tropico_env.memory.models import name_of
from tropico_env.memory.results import Run

RECORD = "benchmark.json"  # Only a folder that has this is resumed, and so written to again.
GAMES, ROUNDS = 2, 3  # Of a probe.


def check(out: Path | None, resume: bool) -> None:
    """Raise unless `out` is free, or is to be resumed and is this protocol's."""
    if not resume:
        if out and out.exists() and any(out.iterdir()):
            raise FileExistsError(f"{out} is in use: choose a new folder, or go on with --resume")
    elif out is None:
        raise ValueError("to resume, give --out the folder of an earlier benchmark")
    elif _read(out).get("protocol") != protocol.VERSION:
        raise ValueError(
            f"{out} is not the folder of an earlier benchmark of protocol {protocol.VERSION}, so "
            "it cannot be resumed: choose a new folder"
        )


def admit(experiments: list[Experiment], out: Path) -> None:
    """Record these experiments' models, or raise if the folder knows another by the same name."""
    known = _read(out).get("models", [])
    by_name = {name_of(experiment.model): experiment for experiment in experiments}
    for entry in known:
        if entry["model"] in by_name:
            _check_unchanged(by_name[entry["model"]], entry, out)
    for experiment in experiments:
        name = name_of(experiment.model)
        entry = {"model": name, "id": experiment.id, "settings": experiment.settings}
        if not any(entry.items() <= other.items() for other in known):
            known.append(entry | {"notes": _notes(experiment).round(6).tolist()})
    files.write_text(out / RECORD, json.dumps({"protocol": protocol.VERSION, "models": known}))
    (out / "runs").mkdir(exist_ok=True)


def finished(out: Path) -> list[Run]:
    found = [json.loads(file.read_bytes()) for file in out.glob("runs/*.run.json")]
    return sorted(found, key=lambda run: (run["model"], run["id"], run["signal"], run["seed"]))


def _check_unchanged(experiment: Experiment, entry: dict[str, Any], out: Path) -> None:
    now = _notes(experiment._replace(id=entry["id"], settings=entry["settings"]))
    if change := probes.change(np.array(entry["notes"]), now):
        address = f"{experiment.model.__module__}:{experiment.model.__qualname__}"
        raise ValueError(
            f"{address} is not the {entry['model']} that made the runs in {out}. Untrained, and "
            f"with the same seed, it makes other notes in the same games of {entry['id']}: "
            f"{change}. Give it another name, or choose a new folder"
        )


def _notes(experiment: Experiment) -> Array:
    """The untrained model's notes at the end of some fixed games, as it trains and as it plays."""
    with one_thread(), torch.no_grad():
        network = learner.untrained(experiment, seed=0)
        observations = learner.sample(experiment, GAMES, ROUNDS)
        found = []
        for training in True, False:
            notes, _ = network.train(training).remember(observations, network.blank(GAMES))
            found.append(notes[-2:].float().cpu().numpy())
    return np.array(found, np.float64)


def _read(out: Path) -> dict[str, Any]:
    if not (out / RECORD).is_file():
        return {}
    try:
        return dict(json.loads((out / RECORD).read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"cannot read {out / RECORD}: {error}") from None
