"""The benchmark's options, which are both keywords and flags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from parlour.support import checks, options
from parlour.support.options import option
from tropico_env.memory import protocol


@dataclass
class Options:
    ids: Sequence[str] = option("the ids to run, if not the four tasks", protocol.TASKS, nargs="+")
    signals: Sequence[str] = option(
        "reward (the default), supervised, or both", "reward", nargs="+"
    )
    seed: int = option("the first seed (default: 0)", 0, (0, 1_000_000))
    seeds: int = option("how many seeds (default: 3)", 3, (1, 1000))
    rate: float | None = option("a learning rate, which skips the search", None, (1e-8, 1))
    games: int | None = option("how many a run trains on, if not the protocol's", None, (1, 10**9))
    jobs: int = option("how many runs to make at once (default: 1)", 1, (1, 256))
    device: str = option("torch's, such as cuda (default: cpu)", "cpu")
    out: str | None = option("a new folder (default: runs/memory-N)")
    resume: bool = option("go on in the folder `out`, and keep its finished runs", False)
    quiet: bool = option("show no estimate and no progress", False)

    def __post_init__(self) -> None:
        options.check(self)
        self.ids = each("ids", self.ids, lambda id: checks.choice("each id", id, protocol.COVERS))
        self.signals = each(
            "signals", self.signals, lambda name: checks.choice("a signal", name, protocol.SIGNALS)
        )


def each(name: str, given: Any, check: Callable[[Any], Any]) -> list[Any]:
    """One thing or several, checked, without repeats."""
    found = list(dict.fromkeys(map(check, given if checks.is_sequence(given) else [given])))
    if not found:
        raise ValueError(f"{name} is empty")
    return found
