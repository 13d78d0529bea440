"""The benchmark's results, as one table and as learning curves."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from parlour.display import pages
from parlour.support import extras, files, printable
from tropico_env.memory.protocol import COVERS, HORIZONS, SIGNALS, TASKS, VERSION, training_games

Run = dict[str, Any]

PUBLISHED = Path(__file__).with_name("published.json")
KEY = "Chance is 0 and the best play 1. A cell is the mean of the seeds (the lowest..the highest)."
DUEL, DUEL_GAMES = "Tropico-v0", 10_000  # Protocol 3 scored the wins in a game of two.
TITLES = {measure: f" {horizon.rounds}" for measure, horizon in HORIZONS.items()} | {"wins": ""}


class Column(NamedTuple):
    id: str
    measure: str


SCORED = {  # By protocol, the columns whose mean is the score.
    2: [Column(f"TropicoBlind{level}-v0", "right") for level in ("Easy", "Medium", "")],
    3: [
        Column("TropicoBlind-v0", "right_long"),
        Column("TropicoBlindWhat-v0", "right_long"),
        Column("TropicoHazy-v0", "right"),
        Column(DUEL, "wins"),
    ],
    VERSION: [Column(id, measure) for id in TASKS for measure in HORIZONS],
}


def published() -> list[Run]:
    return list(json.loads(PUBLISHED.read_bytes())["runs"])


@dataclass(frozen=True, repr=False)
class Results:
    """What `benchmark` returns. Its text is a Markdown table.

    Args:
        runs: A dict for each run, with its settings, tuning, results, curve and machine.
        published: The same for the references.
        protocol: The version of the protocol that made them all.
        folder: Where `benchmark` wrote them.
    """

    runs: list[Run]
    published: list[Run]
    protocol: int = VERSION
    folder: Path | None = None

    @classmethod
    def load(cls, *folders: files.FilePath) -> "Results":
        """The results in some `folders`, each of which keeps its own rows."""
        runs, references = [], {}
        for folder in dict.fromkeys(map(files.path, folders)):
            try:
                stored = json.loads((folder / "results.json").read_bytes())
                source = {"folder": str(folder)} if len(folders) > 1 else {}
                own = [run | source for run in stored["runs"]]
                found = cls(own, stored["published"], stored["protocol"])
                found.table()  # It raises if a run lacks a field.
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                fault = f"{folder} has no results that this version reads: {error!r}"
                raise ValueError(fault) from error
            runs += found.runs
            references[found.protocol] = found.published
        if len(references) != 1:
            raise ValueError(f"a table needs results of one protocol, not of {sorted(references)}")
        return cls(runs, found.published, found.protocol)

    def save(self, folder: Path) -> None:
        """Write results.json, results.md and results.png in `folder`."""
        content = {"protocol": self.protocol, "scores": self.scores, "runs": self.runs}
        text = json.dumps(content | {"published": self.published}, indent=1)
        files.write_text(folder / "results.json", f"{text}\n")
        files.write_text(folder / "results.md", f"{self}\n")
        with files.replacing(folder / "results.png") as temporary:
            self.draw().savefig(temporary)

    @property
    def scores(self) -> dict[str, float]:
        """The score of each row of `runs` that has learned every task from reward."""
        found = {name: self._score(runs) for name, runs in _rows(self.runs).items()}
        return {name: score for name, score in found.items() if score is not None}

    def __str__(self) -> str:
        key = f"Protocol {self.protocol}. {KEY}"
        rows = _rows(self.runs or self.published).values()
        if any(self._score(runs) is None for runs in rows):
            ids = ", ".join(dict.fromkeys(column.id for column in SCORED[self.protocol]))
            key += f"\nA row has a score only if it learned from reward on each of {ids}."
        return f"{self.table()}\n\n{key}"

    def table(self) -> str:
        """A row for each model. The references are left out beside a game with other settings."""
        columns = self._columns()
        own = {f"{name} (yours)": runs for name, runs in _rows(self.runs).items()}
        rows = [["model", "score", *map(_title, columns), "parameters", "seeds"]]
        for name, runs in (_rows(self._references()) | own).items():
            cells = [_values(runs, column) for column in columns]
            if any(cells):
                score = self._score(runs)
                score_text = "" if score is None else f"{score:z.2f}"
                size = _size(runs, columns)
                rows.append([name, score_text, *map(_cell, cells), size, _seeds(cells)])
        return pages.markdown(rows)

    def draw(self) -> Any:
        """A Matplotlib figure of the learning curves, with a panel for each id."""
        rows = _rows(self.runs or self.published)
        ids = list(dict.fromkeys(column.id for column in self._columns()))
        figure = extras.figure(3 + 3 * len(ids), 3.5)
        grid = figure.subplots(1, len(ids), squeeze=False)
        lines = {}
        for axes, id in zip(grid.flat, ids, strict=True):
            measure = "games won" if id == DUEL else "guesses right"
            axes.set(title=id, xlabel="share of training", ylabel=measure, ylim=(0, 1.02))
            for number, (name, runs) in enumerate(rows.items()):
                style = f"C{number % 10}{'-' if number < 10 else '--'}"
                for run in runs:
                    if run["id"] == id and (curve := run.get("curve")):
                        done = [point / len(curve) for point in range(1, len(curve) + 1)]
                        (lines[printable(name)],) = axes.plot(done, curve, style)
        legend = figure.legend(lines.values(), list(lines), loc="outside right center")
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

    def _references(self) -> list[Run]:
        """The published runs that can be compared with the user's own."""
        if not self.runs:
            return self.published
        signals = {run["signal"] for run in self.runs if not run.get("settings")}
        return [run for run in self.published if run["signal"] in signals]

    def _columns(self) -> list[Column]:
        played = {run["id"] for run in self.runs or self.published}
        columns = [Column(id, measure) for id in COVERS for measure in HORIZONS]
        return [column for column in [*columns, Column(DUEL, "wins")] if column.id in played]

    def _score(self, runs: list[Run]) -> float | None:
        """A run that diverged counts as chance."""
        cells = [_values(runs, column) for column in SCORED[self.protocol]]
        if runs[0]["signal"] != "reward" or not all(cells):
            return None
        return mean(mean(value or 0 for value in cell) for cell in cells)


def _rows(runs: list[Run]) -> dict[str, list[Run]]:
    """The runs by row, with those that had labels last. A name says where it left the protocol."""

    def length(run: Run) -> tuple[Any, ...]:
        return run["model"], run.get("folder"), run.get("games")

    # A length that the user chose may happen to be the protocol's on one of its ids.
    chosen = {length(run) for run in runs if run.get("games") != _usual_games(run["id"])}
    rows: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: SIGNALS.index(run["signal"])):
        notes = [f"{name}={value}" for name, value in run.get("settings", {}).items()]
        if run["signal"] != "reward":
            notes.append(run["signal"])
        if "games" in run and length(run) in chosen:
            notes.append(f"{run['games']:,} games")
        if run.get("tuning", {}) is None:
            notes.append(f"rate {run['rate']}")
        if "folder" in run:
            notes.append(run["folder"])
        rows.setdefault(", ".join([run["model"], *notes]), []).append(run)
    return rows


def _usual_games(id: str) -> int:
    return DUEL_GAMES if id == DUEL else training_games(id)


def _values(runs: list[Run], column: Column) -> list[float | None]:
    """Each seed's way from chance to the best play, or None if it diverged."""
    values = []
    for run in runs:
        if run["id"] == column.id:
            chance = run["chance"] if "chance" in run else 1 / COVERS[column.id]
            best = run.get("best", {}).get(column.measure, 1)
            found = run[column.measure]
            values.append(None if found is None else (found - chance) / (best - chance))
    return values


def _cell(values: list[float | None]) -> str:
    parts = []
    if finite := [value for value in values if value is not None]:
        low, high = f"{min(finite):z.2f}", f"{max(finite):z.2f}"
        parts.append(f"{mean(finite):z.2f}" + ("" if low == high else f" ({low}..{high})"))
    if None in values:
        parts.append(f"{values.count(None)} diverged")
    return ", ".join(parts)


def _size(runs: list[Run], columns: list[Column]) -> str:
    """The memory's parameters, on whichever of these columns' ids gives it the most."""
    ids = {column.id for column in columns}
    counts = [run["parameters"] for run in runs if run["id"] in ids and run.get("parameters")]
    return f"{max(counts):,}" if counts else ""


def _seeds(cells: list[list[float | None]]) -> str:
    counts = [len(cell) for cell in cells if cell]
    fewest, most = min(counts), max(counts)
    return f"{fewest}" if fewest == most else f"{fewest}-{most}"


def _title(column: Column) -> str:
    name = column.id.removeprefix("Tropico").removesuffix("-v0") or "Tropico"
    return name + TITLES[column.measure]
