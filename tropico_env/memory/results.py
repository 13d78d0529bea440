"""The benchmark's results, as one table and as learning curves."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from parlour.display import pages
from parlour.support import extras, files, printable
from tropico_env.memory.protocol import COVERS, DUEL, SIGNALS, TASKS, VERSION, training_games

Run = dict[str, Any]
Column = tuple[str, str, str]  # An id, a signal and a measure.
SCORED = {  # By protocol.
    2: [(f"TropicoBlind{level}-v0", "reward", "right") for level in ("Easy", "Medium", "")],
    VERSION: [(id, "reward", measure) for id, measure in TASKS.items()],
}
PUBLISHED = Path(__file__).with_name("published.json")
KEY = "Chance is 0 and the best play 1. A cell is the mean of the seeds (the lowest..the highest)."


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
        """The score of each row of `runs` that has every task."""
        found = {name: self._score(runs) for name, runs in _rows(self.runs).items()}
        return {name: score for name, score in found.items() if score is not None}

    def __str__(self) -> str:
        return f"{self.table()}\n\nProtocol {self.protocol}. {KEY}"

    def table(self) -> str:
        """A row for each model. The references are left out beside a game with other settings."""
        columns, rows = self._columns(), []
        comparable = not self.runs or not all(run.get("settings") for run in self.runs)
        own = {f"{name} (yours)": runs for name, runs in _rows(self.runs).items()}
        for name, runs in (_rows(self.published if comparable else []) | own).items():
            cells = [_values(runs, column) for column in columns]
            if counts := sorted({len(cell) for cell in cells if cell}):
                score = "" if (found := self._score(runs)) is None else f"{found:z.2f}"
                seeds = "-".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
                rows.append([name, score, *map(_cell, cells), seeds])
        return pages.markdown([["model", "score", *map(_title, columns), "seeds"], *rows])

    def draw(self) -> Any:
        """A Matplotlib figure of the learning curves, with a panel for each id and signal."""
        rows = _rows(self.runs or self.published)
        panels = list(dict.fromkeys(column[:2] for column in self._columns()))
        figure, lines = extras.figure(3 + 3 * len(panels), 3.5), {}
        grid = figure.subplots(1, len(panels), squeeze=False)
        for axes, panel in zip(grid.flat, panels, strict=True):
            measure = "games won" if panel[0] == DUEL else "guesses right"
            axes.set_title(", ".join(panel))
            axes.set(xlabel="share of training", ylabel=measure, ylim=(0, 1.02))
            for number, (name, runs) in enumerate(rows.items()):
                for run in runs:
                    if (run["id"], run["signal"]) == panel and (curve := run.get("curve")):
                        done = [point / len(curve) for point in range(1, len(curve) + 1)]
                        style = f"C{number % 10}{'-' if number < 10 else '--'}"
                        (lines[printable(name)],) = axes.plot(done, curve, style)
        legend = figure.legend(lines.values(), list(lines), loc="outside right")
        for text in legend.get_texts():
            text.set_parse_math(False)
        return figure

    def _columns(self) -> list[Column]:
        """A task has the column that counts, and any other id has one for each length of game."""
        made = {(run["id"], run["signal"]) for run in self.runs or self.published}
        columns = []
        for signal in SIGNALS:
            for id in COVERS:
                is_task = self.protocol == VERSION and signal == "reward" and id in TASKS
                measures = [TASKS[id]] if is_task else ["right", "right_long"]
                columns += [(id, signal, measure) for measure in measures if (id, signal) in made]
        return columns

    def _score(self, runs: list[Run]) -> float | None:
        """A run that diverged counts as chance."""
        cells = [_values(runs, column) for column in SCORED[self.protocol]]
        return mean(mean(value or 0 for value in cell) for cell in cells) if all(cells) else None


def _rows(runs: list[Run]) -> dict[str, list[Run]]:
    """A row's name says where it left the protocol."""
    rows: dict[str, list[Run]] = {}
    # A length that the user chose may happen to be the protocol's on one of its ids.
    lengths = [(run["model"], run.get("folder"), run.get("games")) for run in runs]
    chosen = {n for n, run in zip(lengths, runs, strict=True) if n[2] != training_games(run["id"])}
    for run, length in zip(runs, lengths, strict=True):
        notes = [f"{name}={value}" for name, value in run.get("settings", {}).items()]
        if "games" in run and length in chosen:
            notes.append(f"{run['games']:,} games")
        if run.get("tuning", {}) is None:
            notes.append(f"rate {run['rate']}")
        if "folder" in run:
            notes.append(run["folder"])
        rows.setdefault(", ".join([run["model"], *notes]), []).append(run)
    return rows


def _values(runs: list[Run], column: Column) -> list[float | None]:
    """Each seed's way from chance to the best play, or None if it diverged."""
    id, signal, measure = column
    values = []
    for run in runs:
        if (run["id"], run["signal"]) == (id, signal):
            chance, best = run.get("chance", 1 / COVERS[id]), run.get("best", {}).get(measure, 1)
            found = run[measure]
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


def _title(column: Column) -> str:
    id, signal, measure = column
    words = [id.removeprefix("Tropico").removesuffix("-v0") or "Tropico"]
    if measure == "right_long":
        words.append("540")
    if signal != "reward":
        words.append(signal)
    return ", ".join(words)
