"""Tropico as a memory benchmark. Torch is imported when a name that needs it is first used."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parlour.support.extras import need
from parlour.support.files import names_in
from tropico_env.memory.data import dataset
from tropico_env.memory.measure import memory_report
from tropico_env.memory.results import Results
from tropico_env.memory.trackers import BayesFilter, Believer

if TYPE_CHECKING:
    from tropico_env.memory.agent import Agent, load, save
    from tropico_env.memory.models import MEMORIES, Memory
    from tropico_env.memory.sweep import benchmark

__all__ = [
    "MEMORIES",
    "Agent",
    "BayesFilter",
    "Believer",
    "Memory",
    "Results",
    "benchmark",
    "dataset",
    "load",
    "memory_report",
    "save",
]

_NEED_TORCH = {
    "agent": ("Agent", "load", "save"),
    "models": ("MEMORIES", "Memory"),
    "sweep": ("benchmark",),
}


def __getattr__(name: str) -> Any:
    for module, names in _NEED_TORCH.items():
        if name in names:
            need("torch", "train")
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _load_player(path: Path) -> Any:
    """The game's hook. It looks inside first, so that another's file does not import torch."""
    is_ours = {"format.npy", "recipe.npy", "question.weight.npy"} <= names_in(path)
    return __getattr__("load")(path) if is_ours else None
