"""The machine, and the results as text."""

import json
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import parlour
from parlour.display import pages

LIBRARIES = "numpy numba gymnasium pettingzoo pgx jax open_spiel popgym"
# What the manual calls each interface, and its peer.
INTERFACES = {
    "gym.make_vec": ("gym.make_vec", "pgx Leduc"),
    "parlour.batch": ("parlour.batch", "pgx Leduc"),
    "gym.make": ("gym.make", "OpenSpiel Leduc"),
    "AEC": ("parlour.aec_env", "PettingZoo tic-tac-toe"),
}


def machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return {
        "processor": next(models, platform.processor()),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "parlour": parlour.__version__,
    } | {name: metadata.version(name) for name in LIBRARIES.split()}


def summary(results: Mapping[str, Any]) -> str:
    """Medians, with the quartiles in brackets."""
    rows = [["", "observation, bytes", "steps a second", "ratios"]]
    for name, row in results["race"].items():
        times = [f"{_with_quartiles(r, '.2f')} × {of}" for of, r in row.get("times", {}).items()]
        speed = _with_quartiles(row["steps_per_second"], ",.0f")
        rows.append([name, str(row["observation_bytes"]), speed, "; ".join(times)])
    costs = [f"{name}: {json.dumps(cost)}" for name, cost in results["costs"].items()]
    return "\n".join([pages.markdown(rows), *costs, json.dumps(results["machine"])])


def manual_tables(results: Mapping[str, Any]) -> list[str]:
    """The tables of docs/speed.md, in Markdown."""
    return [interfaces_table(results["race"]), opponents_table(results["costs"]["opponents"])]


def interfaces_table(race: Mapping[str, Any]) -> str:
    lines = [
        "| interface | peer | `Olympics-v0` | ratio | `Tropico-v0` | ratio |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for interface, (name, peer) in INTERFACES.items():
        cells = [f"`{name}`", peer]
        for id in "Olympics-v0", "Tropico-v0":
            row = race[f"{id} {interface}"]
            cells += _thousands(row), f"{row['times'][row['peer']]['median']:.1f}"
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def opponents_table(opponents: Mapping[str, Any]) -> str:
    lines = ["| opponent | speed | cost of a step | gain from `threads=2` |", "|---|--:|--:|--:|"]
    for name, row in opponents.items():
        cost, gain = row["cost"]["median"], row["two_threads"]["median"]
        lines.append(f"| `{name}` | {_thousands(row)} | {cost:.0f} | {gain:.2f} |")
    return "\n".join(lines)


def _thousands(row: Mapping[str, Any]) -> str:
    return f"{row['steps_per_second']['median'] / 1000:,.0f}"


def _with_quartiles(value: Mapping[str, float], spec: str) -> str:
    median, low, high = (format(value[key], spec) for key in ("median", "low", "high"))
    return f"{median} ({low} to {high})"
