"""Tells the kinds of policy apart, without importing torch."""

import sys
from typing import Any


def has_state(player: object) -> bool:
    return callable(getattr(player, "act", None))


def is_sb3(player: object) -> bool:
    # Whoever holds a model has imported SB3; nobody else should pay for torch.
    policies = sys.modules.get("stable_baselines3.common.policies")
    return policies is not None and isinstance(sb3_policy(player), policies.BasePolicy)


def sb3_policy(model: Any) -> Any:
    """A model's policy. Anything else is itself, even a user's wrapper that has a `policy`."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    policy = model.policy if base and isinstance(model, base.BaseAlgorithm) else model
    dynamo = sys.modules.get("torch._dynamo.eval_frame")  # What `torch.compile` wraps it in.
    return policy._orig_mod if dynamo and isinstance(policy, dynamo.OptimizedModule) else policy
