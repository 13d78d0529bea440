"""Arrays and a JSON header in an `.npz`, which runs no code when it is read."""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from parlour.engine import Array
from parlour.support import files

MAX_BYTES = 1 << 30  # That a small file may unpack to. Parlour's own are not compressed.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError),
    *(TypeError, ValueError, msgspec.ValidationError),
)


def write(file: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    with files.replacing(file) as temporary, temporary.open("wb") as opened:
        np.savez(opened, header=json.dumps(header), **arrays)


@contextlib.contextmanager
def opened(file: files.FilePath) -> Iterator[dict[str, Array]]:
    """Give the arrays of an `.npz`. Any fault that the block finds in them gets the file's name."""
    with files.path(file).open("rb") as raw:
        try:
            archive: Any = np.lib.npyio.NpzFile(raw, allow_pickle=False)
            unpacked = sum(entry.file_size for entry in archive.zip.infolist())
            if unpacked > max(MAX_BYTES, os.fstat(raw.fileno()).st_size):
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
            yield {name: np.asarray(archive[name]) for name in archive}
        except KeyError as error:
            raise ValueError(f"cannot read weights from {file}: it lacks {error}") from None
        except _DAMAGE as error:
            raise ValueError(f"cannot read weights from {file}: {error}") from None
