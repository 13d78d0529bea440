"""The tables and the plot that benchmarks/memory.py makes of its results."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks import markdown
from parlour import scripts

GUESSES, COVERS = 54, 9  # In a solitaire game.


def tables(results: dict[str, Any]) -> dict[str, str]:
    ids, models = list(results["yardsticks"]), results["rates"]
    found = {_short(id).lower(): _solitaire(results, id) for id in ids}
    found["long"] = markdown.table(
        ["model", "right, 540 swaps"],
        [[m, _seeds(run["long"] for run in _runs(results, m, ids[-1]))] for m in models],
    )
    found["no-memory"] = markdown.table(
        ["seed", *map(_short, ids)],
        [
            [runs[0]["seed"], *(_interval(run["overall"]) for run in runs)]
            for runs in zip(*(_runs(results, "none", id) for id in ids), strict=True)
        ],
    )
    found["tuning"] = markdown.table(
        ["model", *results["rates_tried"], "chosen"],
        [[m, *(_seeds([s]) for s in results["tuning"][m]), rate] for m, rate in models.items()],
    )
    duels = {f"per-place, seed {seed}": duel for seed, duel in enumerate(results["duels"])}
    duels["swap-blind tracker"] = results["swap_blind_duel"]
    found["duels"] = markdown.table(
        ["player", "wins against `recent`", "against `recent` with `notebook=9`"],
        [[name, *map(_interval, duel)] for name, duel in duels.items()],
    )
    found["notebook-agent"] = markdown.table(
        ["seed", "wins against `card_counter`", "against `recent`"],
        [[seed, *map(_interval, wins)] for seed, wins in enumerate(results["notebook_agents"])],
    )
    return found


def fill(page: Path, tables: dict[str, str]) -> None:
    """Put each table after its `<!-- name -->` in the page, in place of the one that is there."""
    text = re.sub(
        r"<!-- (\S+) -->\n(\|.*\n)*",
        lambda at: f"<!-- {at[1]} -->\n{tables[at[1]]}\n",
        page.read_text("utf-8"),
    )
    write(page, text)


def write(file: Path, content: str | bytes | Figure) -> None:
    with scripts.replacing(file) as temporary:
        if isinstance(content, Figure):
            content.savefig(temporary)
        else:
            temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def draw(results: dict[str, Any]) -> Figure:
    figure = Figure((10, 6), layout="constrained")
    grid = figure.subplots(2, len(results["yardsticks"]), sharey=True)
    for (learning, moves), (id, yardsticks) in zip(
        grid.T, results["yardsticks"].items(), strict=True
    ):
        for n, model in enumerate(results["rates"]):
            for run in _runs(results, model, id):
                returns = np.array(run["returns"])
                thousands = np.linspace(0, run["games"] * GUESSES / 1000, len(returns) + 1)[1:]
                right = (returns / GUESSES * (COVERS - 1) + 1) / COVERS
                learning.plot(thousands, right, f"C{n}", lw=1)
                label = model if run is _runs(results, model, id)[0] else None
                line = "--" if model == "control" else ".-"  # It would hide a perfect model.
                moves.plot(_by_moves(run), f"C{n}{line}", lw=1, label=label)
        blind = yardsticks["swap-blind"]
        learning.axhline(blind["overall"][0], color="k", ls=":")
        moves.plot(_by_moves(blind), "k:", label="swap-blind")
        moves.set_xticks(range(len(blind["by_moves"])), list(blind["by_moves"]))
        learning.set(title=id, xlabel="thousand guesses of training")
        moves.set(xlabel="moves since the animal was shown")
    grid[0, 0].set_ylabel("right, while training")
    grid[1, 0].set_ylabel("right, after training")
    grid[0, 0].yaxis.set_major_formatter("{x:.0%}")
    figure.legend(*moves.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    return figure


def _solitaire(results: dict[str, Any], id: str) -> str:
    def scores(runs: list[Any]) -> list[str]:
        by_moves = (_seeds(run["by_moves"][n] for run in runs) for n in ("0", "1", "3+"))
        return [_seeds(run["overall"] for run in runs), *by_moves]

    rows = []
    for model in results["rates"]:
        runs = _runs(results, model, id)
        tracks, seconds = (mean(run[key] for run in runs) for key in ("tracks", "seconds"))
        rows.append([model, *scores(runs), f"{tracks:.1f}", f"{seconds:.0f}"])
    rows += [
        [f"*{name}*", *scores([run]), "", ""] for name, run in results["yardsticks"][id].items()
    ]
    return markdown.table(
        [_short(id), "right", "0 moves", "1 move", "3 or more", "tracks", "CPU s"], rows
    )


def _runs(results: dict[str, Any], model: str, id: str) -> list[Any]:
    return [run for run in results["runs"] if (run["model"], run["id"]) == (model, id)]


def _by_moves(run: dict[str, Any]) -> list[float]:
    return [score[0] if score else np.nan for score in run["by_moves"].values()]


def _seeds(scores: Iterable[Any]) -> str:
    """The mean over the seeds, and their range where it shows."""
    means = [100 * score[0] if score else np.nan for score in scores]
    if np.isnan(means).any():
        return "too few"
    low, high = f"{min(means):.1f}", f"{max(means):.1f}"
    return f"{mean(means):.1f}%" + ("" if low == high else f" [{low}, {high}]")


def _interval(estimate: Sequence[float]) -> str:
    middle, low, high = (100 * number for number in estimate)
    return f"{middle:.1f}% ({low:.1f} to {high:.1f})"


def _short(id: str) -> str:
    return id.removeprefix("Tropico").partition("-")[0]
