"""Agents and checkpoints: arrays and a JSON header in an `.npz`, which runs no code when read."""

import contextlib
import json
import pkgutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from parlour.engine import Array, Game
from parlour.support import checks, extras, files

FORMAT = 1
MAX_BYTES = 1 << 30  # Unpacked.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError, TypeError, ValueError


def write(file: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    with files.replacing(file) as temporary:
        np.savez(temporary, header=json.dumps({"format": FORMAT, **header}), **arrays)


def read(file: files.FilePath) -> tuple[dict[str, Any], dict[str, Array]]:
    with opened(file) as arrays:
        header = json.loads(str(arrays.pop("header")))
        checks.readable(header, FORMAT)
        return header, arrays


@contextlib.contextmanager
def opened(file: files.FilePath) -> Iterator[dict[str, Array]]:
    """The arrays of an `.npz`. Any fault that the block finds in them gets the file's name."""
    with files.path(file).open("rb") as raw:
        try:
            archive: Any = np.lib.npyio.NpzFile(raw, allow_pickle=False)
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
            yield {name: np.asarray(archive[name]) for name in archive}
        except KeyError as error:
            raise ValueError(f"cannot read weights from {file}: it lacks {error}") from None
        except _DAMAGE as error:
            raise ValueError(f"cannot read weights from {file}: {error}") from None


def load_player(file: Path, game: Game, network: Any) -> Any:
    """The agent in a file that PPO wrote, or None for a file of another kind."""
    if "header.npy" not in files.names_in(file):
        return None
    header, arrays = read(file)
    if "network" not in header:
        return None
    extras.need("torch", "train")
    return pkgutil.resolve_name("parlour.training.agent:restored")(header, arrays, game, network)
