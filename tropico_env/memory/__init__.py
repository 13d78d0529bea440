"""Tropico as a memory benchmark. Torch is imported when a name that needs it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

from parlour.support.extras import need
from tropico_env.memory.data import dataset
from tropico_env.memory.measure import memory_report
from tropico_env.memory.results import Results
from tropico_env.memory.trackers import BayesFilter, Believer

if TYPE_CHECKING:
    from tropico_env.memory.models import MEMORIES, Memory
    from tropico_env.memory.sweep import benchmark

__all__ = [
    "MEMORIES",
    "BayesFilter",
    "Believer",
    "Memory",
    "Results",
    "benchmark",
    "dataset",
    "memory_report",
]

_NEED_TORCH = {"MEMORIES": "models", "Memory": "models", "benchmark": "sweep"}  # Their modules.


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    need("torch", "train")
    return getattr(importlib.import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)


def __dir__() -> list[str]:
    return __all__
