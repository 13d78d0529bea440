"""Tells apart the objects that users hand in as players, without importing torch."""

import inspect

from parlour.agents import Agent
from parlour.agents.modes import is_instance


def is_player(value: object) -> bool:
    is_known = isinstance(value, str | Agent) or is_sb3(value)
    return is_known or searches(value) or has_act(value) or callable(value)


def searches(player: object) -> bool:
    """A player of another kind may have a helper named `search`, but not one for a `request`."""
    search = getattr(player, "search", None)
    if not callable(search):
        return False
    is_another_kind = has_act(player) or callable(player)
    return not is_another_kind or "request" in inspect.signature(search).parameters


def has_act(player: object) -> bool:
    return callable(getattr(player, "act", None))


def is_sb3(player: object) -> bool:
    """Say whether it is an SB3 model: a live one, or one from a file or a copy."""
    is_live = is_instance(player, "stable_baselines3.common.base_class", "BaseAlgorithm")
    return is_live or is_instance(player, "parlour.agents.sb3_models", "Frozen")


def is_part_of_sb3(player: object) -> bool:
    """Say whether it is a model's bare policy, or the method `predict` of either."""
    if getattr(player, "__name__", None) == "predict":
        player = getattr(player, "__self__", None)
        return is_sb3(player) or is_part_of_sb3(player)
    policy = getattr(player, "_orig_mod", player)  # `torch.compile` wraps it.
    return is_instance(policy, "stable_baselines3.common.policies", "BasePolicy")
