"""Game records as JSON Lines, a game to a line."""

import codecs
import functools
import io
import json
import math
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from parlour import checks, registry
from parlour.engine.game import Game, Settings
from parlour.records.record import GameRecord, as_keywords, replayed

FORMAT = 1
MAX_LINE = 16 << 20  # Characters. The longest game that any settings allow takes under half.
FIELDS = "format", "game", "settings", "players", "deal", "actions", "result", "check"
CHECKED = FIELDS[:-2]  # The result needs no checksum, since it is replayed.

FilePath = str | os.PathLike[str]


class RecordError(ValueError):
    """A line of a file of records that cannot be read. `line` is its number, from 1."""

    line: int


def read_records(path: FilePath) -> Iterator[GameRecord]:
    """The games in a file of records, read and replayed one at a time.

    A faulty line raises `RecordError` when it is reached, after the games before it.
    """
    with _checked("path", path).open("rb") as raw:
        encoding = _encoding(raw.peek(4))
        # Bytes that are not text spoil their own line, and not the lines buffered with it.
        with io.TextIOWrapper(raw, encoding, errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                try:
                    record = _from_line(line)
                except (ValueError, TypeError, RecursionError) as cause:
                    error = RecordError(f"{os.fspath(path)}, line {number}: {cause}")
                    error.line = number
                    raise error from None
                if record:
                    yield record


class RecordWriter:
    """Claims its file at once, and leaves the path as it was unless a game is written."""

    def __init__(self, path: FilePath, overwrite: bool = False) -> None:
        self._path, self._empty = _checked("record", path), True
        self._new = not (checks.flag("overwrite", overwrite) and self._path.exists())
        try:
            self._file = self._path.open("xb" if self._new else "ab")
        except FileExistsError:
            raise FileExistsError(
                f"{self._path} exists: choose another file for the records, or ask to overwrite "
                "it (overwrite=True, or --overwrite)"
            ) from None

    def write(self, record: GameRecord) -> None:
        line = _to_line(record)
        if self._empty and self._path.is_file():
            self._file.truncate(0)
        self._empty = False
        self._file.write(f"{line}\n".encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()
        if self._empty and self._new:
            self._path.unlink(missing_ok=True)


def _checked(name: str, path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        raise TypeError(f"{name} must be the path of a file, not {checks.shown(path)}")
    return Path(path)


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def _to_line(record: GameRecord) -> str:
    fields = {
        "format": FORMAT,
        "game": record.game,
        "settings": as_keywords(record.settings),
        "players": record.players,
        "deal": record.deal,
        "actions": record.actions,
        "result": _result(record),
    }
    line = json.dumps(fields | {"check": _checksum(fields)}, separators=(",", ":"))
    _check_length(line)
    return line


def _from_line(line: str) -> GameRecord | None:
    _check_length(line.removesuffix("\n"))
    text = line.removeprefix("\ufeff").strip()  # Files that were joined have marks further down.
    if not text:
        return None
    fields = _fields(text)
    game, settings = _configured(json.dumps([fields["game"], fields["settings"]]))
    players = fields["players"]
    if not isinstance(players, list) or list(map(type, players)) != [str] * settings.players:
        raise ValueError(f"players must be {settings.players} names, not {checks.shown(players)}")
    deal = settings.read_deal(fields["deal"])
    record = replayed(game, settings, tuple(players), deal, fields["actions"])
    if not _agrees(fields["result"], _result(record)):
        raise ValueError(
            f"the result is {checks.shown(fields['result'])}, "
            f"but the actions give {_result(record)}"
        )
    if fields["check"] != _checksum(fields):
        raise ValueError("the checksum does not match: the line has been edited")
    return record


def _check_length(line: str) -> None:
    if len(line) > MAX_LINE:
        raise ValueError(f"a record may have at most {MAX_LINE:,} characters")


def _fields(text: str) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        cut = text.startswith("{") and text.count("{") > text.count("}")
        cause = "the record is cut off" if cut else "this is not a game record in JSON"
        raise ValueError(f"{cause} ({error.msg}: column {error.colno})") from None
    except RecursionError:
        raise ValueError("this is not a game record: its brackets nest too deeply") from None
    if not isinstance(fields, dict) or "format" not in fields:
        raise ValueError(f"this is not a game record: {checks.shown(fields)} has no 'format'")
    if (version := checks.integer("format", fields["format"], 1)) > FORMAT:
        raise ValueError(
            f"the record has format {checks.shown(version)}, and this Parlour reads up to "
            f"{FORMAT}: a newer Parlour wrote it"
        )
    checks.known_names("field", fields, FIELDS)
    if missing := [name for name in FIELDS if name not in fields]:
        raise ValueError(f"the record lacks {', '.join(map(repr, missing))}")
    return fields


@functools.lru_cache(maxsize=16)
def _configured(text: str) -> tuple[Game, Settings]:
    name, settings = json.loads(text)
    if not isinstance(settings, dict):
        raise TypeError(f"settings must be an object, not {checks.shown(settings)}")
    return registry.configure(registry.game_named(name).address, settings)


def _result(record: GameRecord) -> dict[str, Any]:
    return {"winners": [*record.winners], "returns": [*record.returns], "forfeit": record.forfeit}


def _agrees(stated: Any, result: dict[str, Any]) -> bool:
    """Returns may differ in their last digits, which other programs round as they copy JSON."""
    try:
        pairs = zip(stated["returns"], result["returns"], strict=True)
        close = all(math.isclose(a, b, abs_tol=1e-9) for a, b in pairs)
        return close and stated | {"returns": result["returns"]} == result
    except (KeyError, TypeError, ValueError, OverflowError):
        return False


def _checksum(fields: dict[str, Any]) -> str:
    text = json.dumps([fields[name] for name in CHECKED], sort_keys=True, separators=(",", ":"))
    return f"{zlib.crc32(text.encode()):08x}"
