"""An earlier revision of Parlour, raced from a process of its own."""

import contextlib
import functools
import io
import multiprocessing
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import parlour
from benchmarks.speed import racers

ROOT = Path(__file__).parents[2]
PACKAGES = "parlour", "olympics_env", "tropico_env"
PUBLISHED = "benchmarks/results/speed.json"


class RevisionError(Exception):
    pass


def resolve(revision: str | None) -> str:
    """The commit with this name; by default, the one that last published the figures."""
    revision = revision or _git("log", "-1", "--format=%H", "--", PUBLISHED).decode().strip()
    name = f"{revision or 'HEAD'}^{{commit}}"
    return _git("rev-parse", "--verify", "--end-of-options", name).decode().strip()


@contextlib.contextmanager
def running(commit: str) -> Iterator[Callable[[str, float], float]]:
    """Gives a function from a racer's name and a duration to its speed at that commit."""
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(_git("archive", commit, *PACKAGES))) as archive:
            archive.extractall(folder, filter="data")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            sys.path.insert(0, folder)  # The new process starts with this path.
            try:
                source = process.submit(_source).result()
            finally:
                sys.path.remove(folder)
            if not source.is_relative_to(folder):
                raise RevisionError(f"the baseline imported {source}, not {commit}")
            yield lambda name, seconds: process.submit(_speed, name, seconds).result()


def _git(*arguments: str) -> bytes:
    try:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "stderr", b"").decode().strip() or error
        raise RevisionError(f"the baseline needs a revision of a git clone: {cause}") from None


def _source() -> Path:
    _racers()
    return Path(parlour.__file__)


def _speed(name: str, seconds: float) -> float:
    return _racers()[name].speed(seconds)


_racers = functools.cache(racers.ours)
