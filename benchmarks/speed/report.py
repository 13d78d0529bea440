"""The results as Markdown tables and a chart."""

import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

import parlour
from benchmarks import markdown
from benchmarks.speed import racers

LIBRARIES = "numpy numba gymnasium pettingzoo pgx jax open_spiel popgym sb3-contrib torch"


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


def tables(results: Mapping[str, Any]) -> str:
    race = [
        [
            name,
            row["observation_bytes"],
            _with_quartiles(row["steps_per_second"], 1e-3, ",.0f"),
            "; ".join(
                f"{_with_quartiles(ratio, 1, '.2f')} × {rival}"
                for rival, ratio in row.get("times", {}).items()
            ),
        ]
        for name, row in results["race"].items()
    ]
    parts = [markdown.table(["", "observation, bytes", "thousand steps a second", "ratio"], race)]
    if costs := results.get("costs"):
        parts += _cost_tables(costs, results["by_setting"])
    return "\n\n".join(parts)


def _cost_tables(costs: Mapping[str, Any], by_setting: Mapping[str, Any]) -> list[str]:
    of = list(costs.values())
    lines = [
        *(
            [
                f"{int(games):,} games: compiled loop, around it, choosing",
                *(", ".join(f"{share:.0%}" for share in c["profile"][games].values()) for c in of),
            ]
            for games in of[0]["profile"]
        ),
        ["two threads, times one", *(_with_quartiles(c["two_threads"], 1, ".2f") for c in of)],
        [
            "the same, for plain arithmetic",
            *(_with_quartiles(c["two_threads_of_arithmetic"], 1, ".2f") for c in of),
        ],
        ["share of MaskablePPO's time", *(f"{c['share_of_training']:.1%}" for c in of)],
        ["import to first step, warm", *(f"{c['first_step']['warm']} s" for c in of)],
        ["import to first step, cold", *(f"{c['first_step']['cold']} s" for c in of)],
        [
            "the same, for pgx's Leduc, in turns with it",
            *(f"{c['first_step']['pgx']} s" for c in of),
        ],
        ["state of a game", *(f"{c['state_bytes']} bytes" for c in of)],
    ]
    sizes = [f"{int(size):,}" for size in of[0]["by_games"]]
    by_games = [[name, *c["by_games"].values()] for name, c in costs.items()]
    return [
        markdown.table(["", *costs], lines),
        markdown.table(["ns a step, by games", *sizes], by_games),
        *(
            markdown.table([setting, *costs], [["ns a step", *costs.values()]])
            for setting, costs in by_setting.items()
        ),
    ]


def _with_quartiles(value: Mapping[str, float], scale: float, spec: str) -> str:
    median, low, high = (format(value[key] * scale, spec) for key in ("median", "low", "high"))
    return f"{median} ({low} to {high})"


def chart(results: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    race = {name: row for name, row in results["race"].items() if not name.endswith("floor")}
    batched = [name for name in race if "pgx" in name or race[name].get("peer") == racers.LEDUC]
    panels = [
        (f"{racers.GAMES:,} games at once", batched, 1e6, "million"),
        ("One game", [name for name in race if name not in batched], 1e3, "thousand"),
    ]
    for axes, (title, names, unit, word) in zip(figure.subplots(1, 2), panels, strict=True):
        median, low, high = (
            [race[name]["steps_per_second"][key] / unit for name in names]
            for key in ("median", "low", "high")
        )
        colours = ["0.65" if name in racers.PEERS else "C0" for name in names]
        axes.barh(names, median, color=colours)
        axes.hlines(names, low, high, "black")
        axes.invert_yaxis()
        axes.set(title=f"{title},\non one core", xlabel=f"{word} steps a second")
        axes.spines[["top", "right"]].set_visible(False)
    return figure
