"""What an SB3 model knows of how it learned, live, copied or in its file.

The files hold pickles, so loading one runs code from it.
"""

import gc
import inspect
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from gymnasium.spaces import Dict
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from parlour.players.kinds import sb3_policy

# What SB3 keeps on a model, and in its file, from which we can tell how it learned.
CLUES = "_last_obs", "_last_original_obs", "num_timesteps", "run"


def statistics_of(model: Any) -> Any:
    """A model's `VecNormalize`, or None. A policy from a file or a copy carries its own."""
    if isinstance(model, BaseAlgorithm) and (wrapper := model.get_vec_normalize_env()):
        return wrapper
    return getattr(sb3_policy(model), "_statistics", None)


def _has_learned(statistics: Any) -> bool:
    if not statistics.norm_obs:
        return False
    moments = statistics.obs_rms
    each = moments.values() if isinstance(moments, dict) else [moments]
    return all(part.count >= 1 for part in each)


def training_of(model: Any) -> dict[str, Any] | None:
    """The game and the settings that a model learned on, if it says."""
    policy, clues = sb3_policy(model), _clues(model)
    env = getattr(model, "env", None)
    # A model that goes on learning in another environment keeps the space of its first.
    learning_in = env if env is not None and clues["_last_obs"] is not None else policy
    if stamp := getattr(box_of(learning_in.observation_space), "parlour_training", None):
        return dict(stamp)
    run = clues["run"]  # In the models of 0.2.0's sample scripts.
    stamp = run if isinstance(run, dict) and {"game", "settings"} <= run.keys() else None
    return getattr(policy, "parlour_training", stamp)


def fault_in_statistics(model: Any) -> str | None:
    """Why the statistics that it has, or lacks, are not those that it learned with."""
    clues, statistics = _clues(model), statistics_of(model)
    if not clues["num_timesteps"]:
        return None
    if (seen := clues["_last_obs"]) is not None:  # A game's own observations lie within 0 to 1.
        arrays = seen.values() if isinstance(seen, dict) else [seen]
        normalised = any(array.min() < 0 or array.max() > 1 for array in arrays)
    elif clues["_last_original_obs"] is None:
        normalised = False
    elif statistics is None:
        return (
            "may have learned from normalised observations, which a model that is given an env no "
            "longer shows. Load it with its VecNormalize as env=, or with no env, or name its file"
        )
    else:
        normalised = statistics.norm_obs
    if normalised and not (statistics and _has_learned(statistics)):
        return (
            "learned from normalised observations, but lacks their statistics. Load it with its "
            "saved VecNormalize as env=, or name both files: model.zip,vecnormalize=statistics.pkl"
        )
    if not normalised and statistics and statistics.norm_obs:
        return "learned from plain observations, but has a VecNormalize's statistics: leave it out"
    return None


def _clues(model: Any) -> dict[str, Any]:
    carried = getattr(model, "_clues", vars(model))
    return {name: carried.get(name) for name in CLUES}


def box_of(space: Any) -> Any:
    return space.get("observation", space) if isinstance(space, Dict) else space


def model_of(policy: Any) -> Any:
    """The model behind a bare policy, if it is still alive: only it knows of a `VecNormalize`."""
    if isinstance(policy, BaseAlgorithm) or hasattr(policy, "_clues"):
        return policy
    models = (each for each in gc.get_objects() if BaseAlgorithm in type(each).__mro__)
    return next((m for m in models if vars(m).get("policy") is policy), policy)


def equipped(policy: Any, statistics: Any, data: dict[str, Any]) -> Any:
    """A policy, with what its model knew of how it learned."""
    if statistics:  # One that was unpickled lacks these, and could not be pickled again.
        vars(statistics).update(class_attributes={}, returns=None)
    policy._statistics = statistics
    policy._clues = {name: data.get(name) for name in CLUES}
    return policy


@dataclass
class Snapshot:
    """Copies and pickles as the policy and statistics of the model that it holds, frozen.

    A model in training holds open files, and its policy holds tensors of the last update, which
    `deepcopy` and `multiprocessing` refuse.
    """

    model: Any

    def __reduce__(self) -> tuple[Any, ...]:
        model = model_of(self.model)
        parts = sb3_policy(model), statistics_of(model), _clues(model)
        return _thawed, (cloudpickle.dumps(parts),)


def _thawed(frozen: bytes) -> Any:
    return equipped(*pickle.loads(frozen))


def load(file: Path, statistics: Path | None = None) -> Any:
    """The policy in an SB3 file. It is all that plays, and is saved alike by every algorithm."""
    for path in file, statistics or file:
        if path.suffix.lower() == ".npz":
            raise ValueError(
                f"{path.name} is one of SB3's files, which run code when they are loaded, as no "
                ".npz may. If you trust it, give it back its own suffix"
            )
    # Pickled functions often fail in another Python, and only training needs these.
    unused = dict.fromkeys(["learning_rate", "lr_schedule", "clip_range", "clip_range_vf"])
    data, weights, _ = load_from_zip_file(file, custom_objects=unused, device="cpu")
    assert data is not None
    kind, keywords = data["policy_class"], dict(data["policy_kwargs"])
    if "lr_schedule" in inspect.signature(kind).parameters or hasattr(kind, "get_distribution"):
        keywords["lr_schedule"] = lambda _: 0.0
    policy = kind(data["observation_space"], data["action_space"], **keywords)
    layers: Any = weights["policy"]  # `torch.compile` leaves its mark in their names.
    policy.load_state_dict({name.replace("_orig_mod.", ""): layers[name] for name in layers})
    normaliser = _statistics(statistics, policy) if statistics else None
    return equipped(policy, normaliser, data)


def _statistics(file: Path, policy: Any) -> VecNormalize:
    try:
        wrapper = pickle.loads(file.read_bytes())
    except (pickle.UnpicklingError, EOFError):
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise ValueError(f"{file} is not a file that VecNormalize's save() wrote")
    if wrapper.observation_space != policy.observation_space:
        raise ValueError(f"{file} holds the statistics of other observations than the model's")
    return wrapper
