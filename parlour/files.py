"""Writing files safely: each has one writer, and is replaced in one step."""

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from parlour import checks

FilePath = str | os.PathLike[str]


def path(text: object, name: str = "path") -> Path:
    """A user's path, with `~` expanded. A shell leaves the one in `--out=~/runs` as it is."""
    if not isinstance(text, str | os.PathLike) or text == "":
        raise TypeError(f"{name} must be the path of a file, not {checks.shown(text)}")
    return Path(os.path.expanduser(text))


@contextlib.contextmanager
def replacing(file: FilePath) -> Iterator[Path]:
    """Give a temporary path to write, which takes the place of `file` if the block ends well.

    After an error, a full disk or Ctrl-C, the old file is as it was. The temporary path has the
    same suffix, since libraries choose a format by it.
    """
    given = path(file)
    if is_stream(given):
        yield given
        return
    check_writable(given)
    target = Path(os.path.realpath(given))  # A link stays, and its file is replaced.
    temporary = target.with_name(f".{target.stem[:40]}-{secrets.token_hex(4)}{given.suffix}")
    try:
        with blaming(given, temporary):
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())  # Some file systems report a full disk only now.
            with contextlib.suppress(OSError):
                shutil.copymode(target, temporary)
            os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


@contextlib.contextmanager
def claimed(file: FilePath) -> Iterator[None]:
    """Be the only writer of a file or folder, or raise `FileExistsError` at once.

    The path need not exist yet, but the folder that holds it must. The claim is a lock on a hidden
    file beside it, and ends with the process, however that ends.
    """
    given = path(file)
    if is_stream(given):
        yield
        return
    target = Path(os.path.realpath(given))
    lock = target.parent / f".{target.name[-60:]}.lock"
    if target.is_dir() and not os.access(target.parent, os.W_OK):
        lock = target / lock.name
    with blaming(given, lock):
        descriptor = _locked(lock)
    if descriptor is None:
        raise FileExistsError(f"another run is writing {given}: wait for it, or write elsewhere")
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            lock.unlink()
        os.close(descriptor)


def check_writable(file: Path) -> None:
    """Raise for a folder or a read-only file, which a rename would not respect."""
    if file.is_file() or file.is_dir():
        file.open("ab").close()


def is_stream(file: Path) -> bool:
    """A pipe or a device, such as /dev/null: it can be written, but not replaced or locked."""
    return file.exists() and not (file.is_file() or file.is_dir())


@contextlib.contextmanager
def blaming(given: Path, hidden: Path | None = None) -> Iterator[None]:
    """Make an error name the user's path, where it would name a hidden file or none."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename) == str(hidden)):
            raise OSError(error.errno, error.strerror, str(given)) from error
        raise


def _locked(lock: Path) -> int | None:
    """A descriptor that holds the lock, or None if another does."""
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        if not _take(descriptor):
            os.close(descriptor)
            return None
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        os.close(descriptor)  # Its last holder removed it after we opened it.


def _take(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # Some clusters' file systems have no locks, which must not stop every run.
    return True
