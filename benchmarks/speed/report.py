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


def _with_quartiles(value: Mapping[str, float], spec: str) -> str:
    median, low, high = (format(value[key], spec) for key in ("median", "low", "high"))
    return f"{median} ({low} to {high})"
