"""Turns the agents, checkpoints and runs of earlier releases into today's.

The old files did not say what they held, so this is the one place that tells by their contents.
"""

import json
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from parlour import registry
from parlour.engine import Array, as_keywords
from parlour.support import checks

Header = dict[str, Any]
Arrays = dict[str, Array]

LAST_MEMORY_FORMAT = 3
MEMORY_GRU = "tropico_env.memory.models.recurrent:GRU"  # Since 0.3.0, "gru" is the plain one.
FILES_OF_A_RUN = "agent.npz", "checkpoint.npz", "curve.csv", "curve.png", "run.json"
OLD_EVENTS = "tensorboard/events.out.tfevents.*"  # A run of 0.3.0 had that whole folder.


def is_memory_agent(names: Collection[str]) -> bool:
    return {"format.npy", "recipe.npy", "question.weight.npy"} <= set(names)


def memory_agent(arrays: Arrays) -> tuple[Header, Arrays]:
    """Upgrade a file of the memory benchmark's own, from 0.1.0 to 0.3.0."""
    version = arrays.pop("format").item()
    checks.readable({"format": version}, LAST_MEMORY_FORMAT)
    recipe = json.loads(arrays.pop("recipe").item())
    if ":" in recipe["id"]:
        raise ValueError("its id names a module, and a file may import none")
    game, settings = registry.configure_id(recipe["id"], recipe["settings"])
    weights = {name.replace("nuance.", "context."): array for name, array in arrays.items()}
    if version == 1:  # It subtracted nothing from its observations.
        weights["mean"] = np.zeros(game.layout(settings).size, np.float32)
    network = MEMORY_GRU if recipe["memory"] == "gru" else recipe["memory"]
    header = {
        "kind": "policy",
        "game": game.name,
        "settings": as_keywords(settings),
        "details": {"network": network, "critic": None},  # The benchmark trained no critic.
    }
    return header, _in_group("weights", weights)


def trained_agent(old: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Upgrade an agent or a checkpoint of format 1, from 0.2.0's self-play or 0.3.0's trainer."""
    weights = {name: array for name, array in arrays.items() if not name.startswith("adam/")}
    header = {"game": old.get("game", "olympics"), "settings": old["settings"]}
    if "network" in old:
        discount = old.get("run", {}).get("gamma")
        critic = {"offset": old["value_offset"], "scale": old["value_scale"], "discount": discount}
        details = {"network": old["network"], "width": old["width"], "critic": critic}
        header |= {"kind": "policy", "algorithm": "ppo", "details": details}
        extras = {"value_offset": critic["offset"], "value_scale": critic["scale"]}
    else:
        header |= {"kind": "afterstate", "algorithm": "afterstate"}
        header |= {"details": {"width": old["width"]}}
        extras = {}
    if len(weights) == len(arrays):
        return header, _in_group("weights", weights)

    # Self-play's own script kept a recipe, where the trainer keeps its options.
    options, progress = (old["run"], old["progress"]) if "run" in old else _self_play_run(old)
    state = {"network": _tensors(weights), "optimizer": _moments(arrays), **extras}
    header["checkpoint"] = {"options": options, "progress": progress, "state": _dict(state)}
    return header, _in_group("weights", weights) | _in_group("state", arrays)


def run_file(old: Header) -> Header:
    """Upgrade a run.json of format 1, which did not list the run's files."""
    logs = [OLD_EVENTS] if old["options"].get("tensorboard") else []
    return old | {"files": [*FILES_OF_A_RUN, *logs]}


def run_of_checkpoint(options: Header) -> Header:
    """Stand in for the run.json that self-play did not write in 0.2.0."""
    return {"options": {"seeds": 1} | options, "files": ["checkpoint.npz", "agent.npz"]}


def _self_play_run(old: Header) -> tuple[Header, Header]:
    """Return the options and the progress. Its rounds were games, whose steps are estimated."""
    recipe, done = old["recipe"], old["progress"]
    steps_in_a_round = recipe["games"] * 2 * recipe["players"] * recipe["slots"]
    options = {
        "id": "Olympics-v0",
        "settings": old["settings"],
        "algorithm": "afterstate",
        "opponent": recipe["opponent"] or "self",
        "seed": recipe["seed"],
        "steps": recipe["rounds"] * steps_in_a_round,
        "n_envs": recipe["games"],
        "width": recipe["width"],
        "learning_rate": recipe["learning_rate"],
        "gae_lambda": recipe["trace"],
        "temperature": recipe["temperature"],
        "lookahead": recipe.get("lookahead", 0.0),
    }
    progress = {
        "iteration": done["rounds"],
        "steps": done["rounds"] * steps_in_a_round,
        "cpu_seconds": done["cpu_seconds"],
    }
    return options, progress


def _moments(arrays: Arrays) -> Header:
    """Gather the arrays named adam/WEIGHTS/MOMENT, by their weights and then by their moment."""
    moments: dict[str, Header] = {}
    for name, array in arrays.items():
        if name.startswith("adam/"):
            _, weights, moment = name.split("/")
            moments.setdefault(weights, {})[moment] = _tensor(name, array)
    return _dict({weights: _dict(own) for weights, own in moments.items()})


def _tensors(arrays: Arrays) -> Header:
    return _dict({name: _tensor(name, array) for name, array in arrays.items()})


def _tensor(name: str, array: Array) -> Header:
    """This and `_dict` write a learner's state as `trees.packed` does."""
    return {"tensor": [name, array.dtype.name]}


def _dict(items: Mapping[str, Any]) -> Header:
    return {"dict": list(items.items())}


def _in_group(group: str, arrays: Arrays) -> Arrays:
    return {f"{group}/{name}": array for name, array in arrays.items()}
