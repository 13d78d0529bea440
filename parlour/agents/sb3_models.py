"""What an SB3 model knows of how it learned, whether it is live, copied or in its file.

The files hold pickles, so loading one runs code from it.
"""

import inspect
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
from gymnasium.spaces import Dict
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from parlour.engine.game import STAMP
from parlour.support.generators import fork_rng


@dataclass(frozen=True)
class History:
    """How a model learned, as far as SB3 keeps that on the model and in its file."""

    stamp: dict[str, Any] | None  # The game and the settings, as `Game.stamp` gives them.
    discount: float | None
    has_learned: bool
    normalised: bool | None  # Whether its observations were, or None if it no longer shows.
    kept_originals: bool  # An on-policy model does so only under a `VecNormalize`.


@dataclass(frozen=True)
class Frozen:
    """All of a model that plays: what its file gives, and what a copy or a pickle of it holds.

    A model in training holds open files, and its policy holds tensors of the last update, which
    `deepcopy` and `multiprocessing` refuse.
    """

    policy: Any
    statistics: VecNormalize | None
    history: History

    def __reduce__(self) -> tuple[Any, ...]:
        return _thawed, (cloudpickle.dumps((self.policy, self.statistics, self.history)),)


Model = BaseAlgorithm | Frozen


def frozen(model: Model) -> Frozen:
    """The result shares the model's weights until it is copied or pickled."""
    return Frozen(policy_of(model), statistics_of(model), history_of(model))


def policy_of(model: Model) -> Any:
    return getattr(model.policy, "_orig_mod", model.policy)  # `torch.compile` wraps it.


def statistics_of(model: Model) -> VecNormalize | None:
    return model.statistics if isinstance(model, Frozen) else model.get_vec_normalize_env()


def history_of(model: Model) -> History:
    if isinstance(model, Frozen):
        return model.history
    # A model that goes on learning in another environment keeps the space of its first.
    if model.env is not None and model._last_obs is not None:
        return _history(vars(model), model.env.observation_space)
    return _history(vars(model), policy_of(model).observation_space)


def _history(data: Mapping[str, Any], space: Any) -> History:
    stamp = getattr(box_of(space), STAMP, None)
    run = data.get("run")  # The sample scripts of 0.2.0 kept the same facts here.
    if not stamp and isinstance(run, dict) and {"game", "settings"} <= run.keys():
        stamp = run
    kept_originals = data.get("_last_original_obs") is not None
    normalised = None if kept_originals else False
    if (seen := data.get("_last_obs")) is not None:  # A game's own observations lie within 0 to 1.
        arrays = seen.values() if isinstance(seen, dict) else [seen]
        normalised = any(array.min() < 0 or array.max() > 1 for array in arrays)
    has_learned = bool(data.get("num_timesteps"))
    return History(stamp, data.get("gamma"), has_learned, normalised, kept_originals)


def fault_in_statistics(history: History, statistics: VecNormalize | None) -> str | None:
    """Say why the statistics that a model has, or lacks, are not those that it learned with."""
    if not history.has_learned:
        return None
    normalises = statistics is not None and statistics.norm_obs
    if history.normalised is None and statistics is None:
        return (
            "may have learned from normalised observations, which a model that is given an env no "
            "longer shows. Load it with its VecNormalize as env=, or with no env, or name its file"
        )
    normalised = normalises if history.normalised is None else history.normalised
    if normalised and not (statistics and normalises and _has_counted(statistics)):
        return (
            "learned from normalised observations, but lacks their statistics. Load it with its "
            "saved VecNormalize as env=, or name both files: model.zip,vecnormalize=statistics.pkl"
        )
    if normalises and not normalised:
        return "learned from plain observations, but has a VecNormalize's statistics: leave it out"
    return None


def _has_counted(statistics: VecNormalize) -> bool:
    moments = statistics.obs_rms
    each = moments.values() if isinstance(moments, dict) else [moments]
    return all(part.count >= 1 for part in each)


def box_of(space: Any) -> Any:
    return space.get("observation", space) if isinstance(space, Dict) else space


def _thawed(pickled: bytes) -> Frozen:
    policy, statistics, history = pickle.loads(pickled)
    return Frozen(policy, statistics and _mended(statistics), history)


def _mended(statistics: VecNormalize) -> VecNormalize:
    """One that was unpickled lacks these attributes, and could not be pickled again."""
    vars(statistics).update(class_attributes={}, returns=None)
    return statistics


def load(file: Path, statistics: Path | None = None) -> Frozen:
    """Read an SB3 file. Its policy is all that plays, and is saved alike by every algorithm."""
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
    with fork_rng():  # Loading an opponent must not change a run.
        policy = kind(data["observation_space"], data["action_space"], **keywords)
    layers: Any = weights["policy"]  # `torch.compile` leaves its mark in their names.
    policy.load_state_dict({name.replace("_orig_mod.", ""): layers[name] for name in layers})
    normaliser = _statistics(statistics, policy) if statistics else None
    return Frozen(policy, normaliser, _history(data, policy.observation_space))


def _statistics(file: Path, policy: Any) -> VecNormalize:
    try:
        wrapper = pickle.loads(file.read_bytes())
    except (pickle.UnpicklingError, EOFError):
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise ValueError(f"{file} is not a file that VecNormalize's save() wrote")
    if wrapper.observation_space != policy.observation_space:
        raise ValueError(f"{file} holds the statistics of other observations than the model's")
    return _mended(wrapper)
