"""A run's folder. A save is whole before it replaces anything, and only a run's own files go."""

import contextlib
import datetime
import hashlib
import importlib.metadata
import json
import os
import platform
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from parlour.agents.migrations import OLD_EVENTS
from parlour.players import folders
from parlour.players.folders import AGENT, RUN, RunFile
from parlour.support import __version__, files
from parlour.training.config import FREE
from parlour.training.metrics import EVENTS, METRICS

CHECKPOINT, CURVE, PICTURE = "checkpoint.npz", "curve.csv", "curve.png"
OF_ALL_SEEDS = CURVE, PICTURE, RUN  # All that the top folder of several seeds has.
FILES = CHECKPOINT, AGENT, METRICS, EVENTS, *OF_ALL_SEEDS  # In the order in which they are saved.
STAGING, LOCK = ".saving", ".saving.lock"


@dataclass(frozen=True)
class Folder:
    """Where a run, or one seed of a run, keeps its files."""

    path: Path
    run: RunFile
    whole: "Folder | None" = None  # For one of several seeds: the folder of them all.

    def of_seed(self, seed: int) -> "Folder":
        options = self.run.options
        if options["seeds"] == 1:
            return self
        run = RunFile(options | {"seed": seed, "seeds": 1}, self.run.files, self.run.started)
        return Folder(folders.seed_folders(self.path, options)[seed], run, self)

    @property
    def is_current(self) -> bool:
        """Whether the folder is this run's yet. A run that it overwrites stays until it saves."""
        found = folders.read_run((self.whole or self).path)
        return found is None or found.started == self.run.started

    @property
    def digest(self) -> str:
        """It is the same for every save of this run, and so shows that an agent belongs to it."""
        options = self.run.options
        learning = {name: options[name] for name in options if name not in (*FREE, "sources")}
        return hashlib.sha256(json.dumps(learning, sort_keys=True).encode()).hexdigest()[:16]

    @contextlib.contextmanager
    def saving(self, **facts: object) -> Iterator[Path]:
        """Give a hidden folder to write in. Its files and a run.json with these facts then take
        the places of the folder's own, unless the block fails or the disk is full."""
        staging = self.path / STAGING
        shutil.rmtree(staging, ignore_errors=True)  # A run that was killed may have left one.
        staging.mkdir(parents=True)
        try:
            yield staging
            files.write_text(staging / RUN, self._described(facts))
            if self.whole or not self.is_current:
                (self.whole or self)._take_over(staging)
            for name in FILES:
                if (staging / name).exists():
                    os.replace(staging / name, self.path / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _take_over(self, staging: Path) -> None:
        """Record that this run is under way, and remove the one that it overwrites, if any."""
        with self._lock():
            found = folders.read_run(self.path)
            files.write_text(staging / "whole.json", self._described({}))
            if found and found.started != self.run.started:
                _remove(self.path, found)
            os.replace(staging / "whole.json", self.path / RUN)

    def _lock(self) -> contextlib.AbstractContextManager[object]:
        """The jobs of several seeds may save at once."""
        if self.run.options["seeds"] == 1:
            return contextlib.nullcontext()
        return filelock.FileLock(self.path / LOCK)

    def close(self) -> None:
        """Call this once no job can save any more."""
        (self.path / LOCK).unlink(missing_ok=True)

    def _described(self, facts: dict[str, object]) -> str:
        versions = {"python": platform.python_version(), "parlour": __version__}
        versions |= {name: importlib.metadata.version(name) for name in ("torch", "numpy", "numba")}
        run = {
            "format": folders.FORMAT,
            "options": self.run.options,
            "versions": versions,
            "started": self.run.started,
            "digest": self.digest,
            "files": self.run.files,
            "finished": False,
        }
        return json.dumps(run | facts, indent=2) + "\n"


def latest() -> Path:
    if not (runs := list(Path("runs").glob(f"*/{RUN}"))):
        raise ValueError("there is no run in runs/ to resume: name its folder with --out")
    return max(runs, key=lambda run: run.stat().st_mtime).parent


def claim(path: Path, options: dict[str, Any], overwrite: bool, inputs: Sequence[str]) -> Folder:
    """Return the folder of a new run, after checking that it would cost nobody a file."""
    started = datetime.datetime.now(datetime.UTC).isoformat()
    folder = Folder(path, RunFile(options, list(FILES), started))
    old = folders.read_run(path)
    replaced = _files_of(path, old) if old else []
    _check_all_ours(folder, replaced)
    if not old and (seeds := folders.lone_seeds(path)):
        raise FileExistsError(f"{seeds[0]} is not of a run in {path}: write elsewhere")
    # A run that failed before its first save has only its run.json and the start of its log.
    has_learned = any(file.name in (CHECKPOINT, AGENT, CURVE) for file in replaced)
    has_learned |= old is not None and old.steps_done > 0
    if has_learned and not overwrite:
        raise FileExistsError(f"{path} holds a run: pass --resume, --overwrite or another --out")
    for source in inputs:
        if files.path(source).resolve() in map(Path.resolve, replaced):
            raise FileExistsError(f"{source} is one of this run's own inputs: write elsewhere")
    if not has_learned:
        with folder.saving():
            pass
    return folder


def reopened(path: Path, old: RunFile, options: dict[str, Any]) -> Folder:
    """Return the folder of a run that goes on, and may now write files that it did not before."""
    folder = Folder(path, RunFile(options, list(dict.fromkeys([*old.files, *FILES])), old.started))
    _check_all_ours(folder, _files_of(path, old))
    return folder


def _check_all_ours(folder: Folder, ours: list[Path]) -> None:
    for file in _files_of(folder.path, folder.run):
        if file not in ours:
            cure = "move it, or write elsewhere"
            raise FileExistsError(f"{file} is not of a run of parlour train: {cure}")


def _files_of(path: Path, run: RunFile) -> list[Path]:
    """Return those of a run's files that exist. Its run.json cannot make it claim any others."""
    patterns = [name for name in run.files if name in (*FILES, OLD_EVENTS)]
    found = [path / name for name in OF_ALL_SEEDS if name in patterns and (path / name).exists()]
    for seed in folders.seed_folders(path, run.options).values():
        found += [file for pattern in patterns for file in seed.glob(pattern)]
    return list(dict.fromkeys(found))


def _remove(path: Path, run: RunFile) -> None:
    """The top run.json stays, for the caller to replace, so that a crash here can be mended."""
    for file in _files_of(path, run):
        if file != path / RUN:
            file.unlink()
    for seed in folders.seed_folders(path, run.options).values():
        for emptied in {seed / "tensorboard", seed} - {path}:
            with contextlib.suppress(OSError):  # It holds something of the user's.
                os.removedirs(emptied)
