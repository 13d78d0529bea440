"""Saved SB3 models as players. Their files hold pickles, so loading one runs code from it."""

import inspect
import pickle
from pathlib import Path
from typing import Any

from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecNormalize

from parlour.players.sb3 import Statistics, equipped


def load(file: Path, statistics: Path | None) -> Any:
    """The policy in an SB3 file. It is all that plays, and is saved alike by every algorithm."""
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
    return equipped(policy, normaliser, data.get("_last_obs"))


def _statistics(file: Path, policy: Any) -> Statistics:
    try:
        wrapper = pickle.loads(file.read_bytes())
    except (pickle.UnpicklingError, EOFError):
        wrapper = None
    if not isinstance(wrapper, VecNormalize):
        raise ValueError(f"{file} is not a file that VecNormalize's save() wrote")
    if wrapper.observation_space != policy.observation_space:
        raise ValueError(f"{file} holds the statistics of other observations than the model's")
    return Statistics(wrapper)
