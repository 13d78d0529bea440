"""Game records as JSON Lines, a game to a line."""

import contextlib
import functools
import gzip
import io
import itertools
import json
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from parlour import registry
from parlour.engine import Game, Settings, as_keywords
from parlour.records.record import GameRecord, replayed
from parlour.support import FilePath, checks, files

FORMAT = 1
MAX_LINE = 16 << 20  # Bytes. The longest game that any settings allow takes under half.
CHECKED = "format", "game", "settings", "players", "deal", "actions"  # The result is replayed.
GZIP_MAGIC = b"\x1f\x8b"
FAULTS = ValueError, TypeError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error


class _Result(msgspec.Struct, forbid_unknown_fields=True):
    winners: tuple[int, ...]
    returns: tuple[float, ...]
    forfeit: bool


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    format: int
    game: str
    settings: dict[str, Any]
    players: tuple[str, ...]
    deal: Any
    actions: list[int]
    result: _Result
    check: str


class RecordError(ValueError):
    """A line of a file of records that cannot be read. `line` is its number, from 1."""

    line: int


def read_records(path: FilePath) -> Iterator[GameRecord]:
    """The games in a file of records, read and replayed one at a time.

    A faulty line raises `RecordError` when it is reached, after the games before it.

    Args:
        path: A file of JSON Lines in UTF-8, plain or gzipped.
    """
    with files.path(path).open("rb") as raw:
        # By content, since a name can mislead: 0.1.0 wrote plain text under any.
        lines = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        for number in itertools.count(1):
            try:
                if not (line := lines.readline(MAX_LINE + 1)):
                    return
                record = _from_line(line)
            except FAULTS as cause:
                error = RecordError(f"{os.fspath(path)}, line {number}: {cause}")
                error.line = number
                raise error from None
            if record:
                yield record


class RecordWriter:
    """Writes games as they come, and only whole, so an interrupted run keeps what it has played.

    A name that ends in .gz means gzip. A file that is overwritten is replaced at the end, and only
    by games that reached the disk.
    """

    def __init__(self, path: Path, overwrite: bool) -> None:
        files.check_free(path, overwrite)
        self._path, self._overwrite = path, overwrite
        self._file: io.FileIO | None = None  # Until there is a game to write.
        self._size = 0
        self.opened = contextlib.ExitStack()

    def protect(self, inputs: Iterable[FilePath]) -> None:
        """Raise if the file is one that the run reads. Call this before the first game."""
        files.check_free(self._path, self._overwrite, inputs)

    def write(self, records: Iterable[GameRecord]) -> None:
        chunk = b"".join(map(_to_line, records))
        if self._path.suffix.lower() == ".gz":
            chunk = gzip.compress(chunk, mtime=0)  # Each is whole, and readers join them.
        try:
            with files.errors_named(self._path):
                self._append(chunk)
        except OSError:
            with self.opened:  # Closing it by the error discards the new file, not the old.
                raise

    def _append(self, chunk: bytes) -> None:
        file = self._file = self._file or self._open()
        try:
            rest = memoryview(chunk)
            while rest:
                rest = rest[file.write(rest) :]
            self._size += len(chunk)
        finally:
            with contextlib.suppress(OSError):  # A pipe cannot take back half a game.
                file.truncate(self._size)

    def _open(self) -> io.FileIO:
        if os.path.lexists(self._path) and self._overwrite:
            temporary = self.opened.enter_context(files.replacing(self._path))
            return self.opened.enter_context(io.FileIO(temporary, "w"))
        file = io.FileIO(self._path, "x")
        self.opened.callback(self._remove_if_empty)
        return self.opened.enter_context(file)

    def _remove_if_empty(self) -> None:
        if not self._size:
            self._path.unlink()


@contextlib.contextmanager
def recording(path: FilePath | None, overwrite: bool = False) -> Iterator[Any]:
    """The one `RecordWriter` of this file, or None if there is no path."""
    overwrite = checks.flag("overwrite", overwrite)
    if path is None:
        yield None
        return
    with files.locked(file := files.path(path, "record")):
        writer = RecordWriter(file, overwrite)
        with contextlib.closing(writer.opened):
            yield writer


def _to_line(record: GameRecord) -> bytes:
    values = FORMAT, record.game, as_keywords(record.settings), record.players
    fields = dict(zip(CHECKED, (*values, record.deal, record.actions), strict=True))
    fields["result"] = {name: getattr(record, name) for name in _Result.__struct_fields__}
    fields["check"] = _checksum(fields)
    return _within_limit(json.dumps(fields, separators=(",", ":")).encode() + b"\n")


def _from_line(raw: bytes) -> GameRecord | None:
    if not (text := _within_limit(raw).decode("utf-8-sig").strip()):
        return None
    try:
        fields = json.loads(text)
        checks.readable(fields, FORMAT)
        line = msgspec.convert(fields, _Line)
    except (json.JSONDecodeError, msgspec.ValidationError, RecursionError) as cause:
        raise ValueError(f"this is not a whole game record, in JSON on one line: {cause}") from None
    game, settings = _configured(line.game, json.dumps(line.settings))
    if len(line.players) != settings.players:
        raise ValueError(f"players must be {settings.players} names, not {len(line.players)}")
    record = replayed(game, settings, line.players, settings.read_deal(line.deal), line.actions)
    result = _Result(record.winners, record.returns, record.forfeit)
    if not _agrees(line.result, result):
        raise ValueError(f"the actions give another result: {msgspec.to_builtins(result)}")
    if line.check != _checksum(fields):
        raise ValueError("the checksum does not match: the line has been edited")
    return record


def _within_limit(line: bytes) -> bytes:
    if len(line) > MAX_LINE:
        raise ValueError(f"a record may have at most {MAX_LINE:,} bytes")
    return line


@functools.lru_cache(maxsize=16)
def _configured(name: str, settings: str) -> tuple[Game, Settings]:
    try:
        game = registry.game_named(name)
    except ValueError as unknown:
        cure = "import the module that registers it (parlour replay has --import MODULE)"
        raise ValueError(f"{unknown}. For a game of your own, {cure}") from None
    return registry.configure(game.address, json.loads(settings))


def _agrees(stated: _Result, found: _Result) -> bool:
    """Returns may differ in their last digits, which other programs round as they copy JSON."""
    pairs = itertools.zip_longest(stated.returns, found.returns, fillvalue=math.nan)
    close = all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs)
    return close and (stated.winners, stated.forfeit) == (found.winners, found.forfeit)


def _checksum(fields: dict[str, Any]) -> str:
    text = json.dumps([fields[name] for name in CHECKED], sort_keys=True, separators=(",", ":"))
    return f"{zlib.crc32(text.encode()):08x}"
