"""Times racers in turns, so that a machine's slow moments fall on all alike."""

import os
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from benchmarks.speed import peers

SECONDS = 0.1  # Of each racer's turn.
MARGIN = 0.75  # The gate fails below this share of the baseline's speed, or of a target.
BASELINE = "baseline"

Timer = Callable[[float], float]  # Seconds -> steps a second.


def pin() -> bool:
    """Keep this process, and those that it starts, to one core, where the system allows."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return hasattr(os, "sched_setaffinity")


def in_turns(timers: Mapping[Any, Timer], rounds: int) -> dict[Any, list[float]]:
    speeds: dict[Any, list[float]] = {name: [] for name in timers}
    for number in range(rounds):
        for name in random.Random(number).sample(list(timers), len(timers)):
            speeds[name].append(timers[name](SECONDS))
    return speeds


def spread(values: Any) -> dict[str, float]:
    """The median, and the quartiles as `low` and `high`."""
    quartiles = (float(f"{value:.4g}") for value in np.percentile(values, [50, 25, 75]))
    return dict(zip(["median", "low", "high"], quartiles, strict=True))


def rows(speeds: Mapping[str, Sequence[float]], sizes: Mapping[str, int]) -> dict[str, Any]:
    """Each racer's speed, and its ratios to its rivals in the same rounds."""
    table: dict[str, Any] = {}
    for name, size in sizes.items():
        row = table[name] = {"observation_bytes": size, "steps_per_second": spread(speeds[name])}
        rivals = {BASELINE: f"{name} {BASELINE}"}
        if target := peers.TARGETS.get(name.split()[-1]):
            peer, row["target"] = target
            row["peer"] = rivals[peer] = peer
            if peer == peers.LEDUC:
                rivals[peers.TIC_TAC_TOE] = peers.TIC_TAC_TOE
        row["times"] = {
            rival: spread(np.divide(speeds[name], speeds[key]))
            for rival, key in rivals.items()
            if key in speeds
        }
    return table


def regressions(table: Mapping[str, Any]) -> list[str]:
    found = []
    for name, row in table.items():
        targets = {BASELINE: 1}
        if "peer" in row:
            targets[row["peer"]] = row["target"]
        for rival, ratio in row["times"].items():
            least = MARGIN * targets.get(rival, 0)
            if (median := ratio["median"]) < least:
                found.append(f"{name} runs at {median:.2f} times {rival}, under {least:.2f}")
    return found
