"""A run's log: a row for each iteration, in metrics.csv and perhaps for TensorBoard."""

import csv
import io
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from parlour.support import extras, files

METRICS = "metrics.csv"
EVENTS = "tensorboard/events.out.tfevents.*.parlour"
STEPS, SECONDS, SCORE = "steps", "seconds", "score"
EPISODE_RETURN, EPISODE_LENGTH = "episode_return", "episode_length"
OWN = STEPS, SECONDS, EPISODE_RETURN, EPISODE_LENGTH, SCORE  # The first columns of every run.

Row = dict[str, float]  # It lacks the metrics that were not measured in its iteration.


def read(folder: Path) -> list[Row]:
    """Return the rows of a folder's metrics.csv, without a last one that was cut off."""
    file = folder / METRICS
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    rows = []
    reader = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
    try:
        for cells in reader:
            if row := {name: float(cell) for name, cell in cells.items() if cell}:
                rows.append(row | {STEPS: int(row[STEPS])})
    except (ValueError, TypeError, KeyError, csv.Error) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read line {reader.line_num} of {file}: {fault}") from None
    return rows


class Log:
    """It appends each row as it comes, once it is open. Until then it keeps the rows."""

    def __init__(self, folder: Path, measure: str, tensorboard: bool) -> None:
        self._folder = folder
        self._measure = measure
        self._tensorboard = tensorboard
        self._columns: list[str] = []
        self._waiting: list[tuple[Row, float]] = []  # Each with its time.
        self._events: Any = None

    def open(self, steps: int) -> None:
        """Go on from a checkpoint at so many steps. Later rows are of learning that was lost."""
        self._folder.mkdir(exist_ok=True)
        is_resumed = steps > 0 and (self._folder / METRICS).exists()
        kept = [row for row in read(self._folder) if row[STEPS] <= steps] if is_resumed else []
        self._rewrite(kept)
        if self._tensorboard:
            self._open_events(kept, steps)
        for row, when in self._waiting:
            self._write(row, when)
        self._waiting = []

    @property
    def is_open(self) -> bool:
        return bool(self._columns)

    def add(self, row: Row) -> None:
        if self.is_open:
            self._write(row, time.time())
        else:
            self._waiting.append((row, time.time()))

    def flush(self) -> None:
        if self._events:
            self._events.flush()

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _write(self, row: Row, when: float) -> None:
        file = self._folder / METRICS
        if row.keys() <= set(self._columns):
            with files.errors_named(file), file.open("a", encoding="utf-8") as opened:
                opened.write(self._as_text([row]))
        else:  # A learner may start to report a metric at any time.
            self._rewrite([*read(self._folder), row])
        if self._events:
            self._add_event(row, when)

    def _rewrite(self, rows: list[Row]) -> None:
        self._columns = list(dict.fromkeys([*OWN, *(name for row in rows for name in row)]))
        heading = {name: name for name in self._columns}
        files.write_text(self._folder / METRICS, self._as_text([heading, *rows]))

    def _as_text(self, rows: Iterable[dict[str, Any]]) -> str:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue()

    def _open_events(self, kept: list[Row], steps: int) -> None:
        writers = extras.need("tensorboard.summary.writer.event_file_writer", "train")
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog

        is_new = not any(self._folder.glob(EVENTS))
        folder = str(self._folder / "tensorboard")
        self._events = writers.EventFileWriter(folder, flush_secs=1, filename_suffix=".parlour")
        if is_new:  # The rows from before --tensorboard was given keep only their spacing.
            for row in kept:
                self._add_event(row, time.time() - kept[-1][SECONDS] + row[SECONDS])
        start = SessionLog(status=SessionLog.START)  # Readers then drop the steps from here on.
        self._events.add_event(Event(wall_time=time.time(), step=steps + 1, session_log=start))

    def _add_event(self, row: Row, when: float) -> None:
        from tensorboard.compat.proto.event_pb2 import Event

        event = Event(wall_time=when, step=int(row[STEPS]))
        named_score = {self._measure: row[SCORE]} if SCORE in row else {}
        for name, value in (named_score | row).items():
            if name != STEPS:
                event.summary.value.add(tag=name, simple_value=value)
        self._events.add_event(event)
