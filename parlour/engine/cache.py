"""Compiled code on disk, named by its content. A fault here means a compilation, never an error.

Numba's own cache keys on paths and pickled closures, watches one source file only, and raises
when its index is damaged or its folder is full.
"""

import contextlib
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize, sigutils
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.typing import Signature
from numba.misc.appdirs import user_cache_dir

from parlour.engine.fingerprint import digest
from parlour.support import __version__, files

CHECKSUM_SIZE = 32


def folders() -> list[Path]:
    """Where code is looked for. It is written to the first folder that takes it."""
    if numba.config.CACHE_DIR:
        return [files.path(numba.config.CACHE_DIR) / "parlour"]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("parlour"))]


class Cache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles. `name(types)` stands for all the code."""

    def __init__(self, name: Callable[[tuple[Any, ...]], str]) -> None:
        self.name = name

    def load_overload(self, signature: Signature, context: BaseContext) -> Any:
        numba.config.reload_config()
        context.refresh()
        for path in self._paths(signature, context):
            with contextlib.suppress(Exception):
                stored = path.read_bytes()
                code = stored[CHECKSUM_SIZE:]
                if stored[:CHECKSUM_SIZE] == _checksum(path, code):
                    result = CompileResult._rebuild(context, *pickle.loads(code))
                    _log(f"loaded {path}")
                    return result
        return None

    def save_overload(self, signature: Signature, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        for path in self._paths(signature, result.target_context):
            try:
                code = serialize.dumps(result._reduce())
                path.parent.mkdir(parents=True, exist_ok=True)
                with files.replacing(path) as temporary:  # Any other writer writes the same.
                    temporary.write_bytes(_checksum(path, code) + code)
            except Exception as error:
                _log(f"could not save {path}: {error}")
            else:
                _log(f"saved {path}")
                return

    def _paths(self, signature: Signature, context: BaseContext) -> list[Path]:
        arguments, returned = sigutils.normalize_signature(signature)
        libraries = [library.__version__ for library in (np, numba, llvmlite)]
        versions = __version__, sys.implementation.cache_tag, libraries
        switches = {k: v for k, v in vars(numba.config).items() if _is_switch(k)}
        machine = context.codegen().magic_tuple()
        key = digest(str(returned), versions, switches, machine)
        name = self.name(tuple(arguments))
        return [folder / f"{name}-{key}.code" for folder in folders()]


def _is_switch(name: str) -> bool:
    """Whether this name in Numba's configuration may change the code."""
    return name.isupper() and not any(word in name for word in ("CACHE", "THREAD", "YAML"))


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _log(message: str) -> None:
    if numba.config.DEBUG_CACHE:
        print(f"[cache] {message}")
