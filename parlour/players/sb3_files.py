"""Saved SB3 models as players. Their files hold pickles, so loading one runs code from it."""

import inspect
from pathlib import Path
from typing import Any

from stable_baselines3.common.save_util import load_from_zip_file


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
    policy.load_state_dict(weights["policy"])
    return policy
