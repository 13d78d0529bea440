"""Kernels, and the cache of their compiled code."""

import errno
import gc
import inspect
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from parlour.engine import bits, cache
from parlour.engine.compiler import allocating_kernel, compiled, kernel
from parlour.engine.fingerprint import name_of

ROOT = Path(__file__).parents[2]

SOURCE = """
import enum, types
import numpy as np
from parlour.engine.compiler import kernel

class Suit(enum.Enum):
    HEARTS = 1

STEP = 2
TABLE = np.arange(6, dtype=np.int8).reshape(2, 3)
WIDE = np.int64
outer = types.ModuleType("outer")
outer.inner = types.ModuleType("inner")
outer.inner.BONUS = 10

@kernel
def difference(a, b, scale=1):
    return (a - b) * scale

def make(offset):
    @kernel
    def entry(values):
        def stepped(x):
            return x + STEP
        total = values[1:3].sum() + TABLE[1, 0] + outer.inner.BONUS + Suit.HEARTS.value
        return WIDE(stepped(total) + difference(a=7, b=offset) + (offset in {4, 5}))
    return entry

entry = make(3)
"""


def defined(source=SOURCE, file="rules.py", module=__name__):
    namespace = {"__name__": module}
    exec(compile(source, file, "exec"), namespace)
    return namespace["entry"]


@kernel
def doubled(number):
    return 2 * number


def call_afresh():
    """Call `doubled` as a new process would, and say whether it had to compile."""
    entry = inspect.unwrap(compiled)(doubled)
    assert entry(21) == 42
    return bool(entry.stats.cache_misses)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    numba.config.reload_config()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "parlour"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[1:3]", "[1:4]"),
        ("STEP = 2", "STEP = 3"),
        ("STEP = 2", "STEP = 2.0"),
        ("reshape(2, 3)", "reshape(3, 2)"),
        ("np.int8", "np.uint8"),
        ("np.int64", "np.int8"),
        ("BONUS = 10", "BONUS = 11"),
        ("HEARTS = 1", "HEARTS = 2"),
        ("(a - b)", "(a + b)"),
        ("scale=1", "scale=2"),
        ("(a, b, scale=1):\n    return (a - b)", "(b, a, scale=1):\n    return (b - a)"),
        ("make(3)", "make(4)"),
        ("{4, 5}", "{3, 5}"),
    ],
)
def test_an_edit_within_a_kernels_reach_gives_it_another_name(old, new):
    assert name_of(defined(SOURCE.replace(old, new)), ()) != name_of(defined(), ())


def test_the_path_the_lines_and_the_comments_do_not_matter():
    moved = defined("# A comment.\n" + SOURCE, "elsewhere/rules.py")
    assert name_of(moved, ()) == name_of(defined(), ())


def test_a_copy_in_another_module_does_not_load_the_code_of_the_first():
    assert name_of(defined(module="__main__"), ()) != name_of(defined(), ())


def test_a_kernel_gives_the_same_compiled_as_in_python():
    entry = defined(SOURCE.replace("{4, 5}", "(4, 5)"))  # A kernel makes no set.
    values = np.arange(5)
    assert compiled(entry)(values) == entry(values) == 23
    assert gc.isenabled()


@pytest.mark.parametrize("damage", ["empty", "cut", "one bit", "other code", "folder"])
def test_a_damaged_file_means_a_compilation(folder, damage):
    assert call_afresh()
    assert not call_afresh()
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    if damage == "folder":
        path.unlink()
        path.mkdir()
    elif damage == "other code":
        inspect.unwrap(compiled)(doubled)(1.5)
        (other,) = set(folder.iterdir()) - {path}
        other.replace(path)
    else:
        flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
        path.write_bytes({"empty": b"", "cut": whole[:-9], "one bit": flipped}[damage])
    assert call_afresh()
    assert call_afresh() == (damage == "folder")
    assert list(folder.iterdir()) == [path]


def test_a_full_disk_means_a_compilation_and_leaves_nothing(folder, monkeypatch):
    def write_half(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert call_afresh()
    assert not list(folder.iterdir())


def test_code_goes_to_the_first_folder_that_takes_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "folders", lambda: [tmp_path / "file/cache", tmp_path / "user"])
    assert call_afresh()
    assert not call_afresh()


def test_bounds_checks_reach_a_callee_and_are_cached_apart(monkeypatch):
    source = "from parlour.engine.compiler import kernel\n"
    source += "item = kernel(lambda row, i: row[i])\nentry = kernel(lambda row: item(row, 2))"
    short = np.arange(5)[:2]
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    assert compiled(defined(source))(short) == 2
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        compiled(defined(source))(short)


def test_a_switch_of_numbas_compiles_again_but_its_threads_do_not(monkeypatch):
    call_afresh()
    monkeypatch.setattr(numba.config, "NUMBA_DEFAULT_NUM_THREADS", 99)
    assert not call_afresh()
    monkeypatch.setattr(numba.config, "DUMP_IR", 1)
    monkeypatch.setattr(numba.config, "reload_config", lambda: None)
    assert call_afresh()


def test_running_without_compilation_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ValueError, match="unset NUMBA_DISABLE_JIT"):
        inspect.unwrap(compiled)(doubled)


def test_a_callee_may_print_raise_and_make_arrays(capsys):
    @allocating_kernel
    def ones(size):
        if size < 0:
            raise ValueError("too few")
        print("size", size)
        return np.ones(size)

    @allocating_kernel
    def entry(size):
        return ones(doubled(size))

    for _ in range(2):  # Compiled, and then loaded.
        call = inspect.unwrap(compiled)(entry)
        assert call(1).tolist() == [1, 1]
        assert capsys.readouterr().out == "size 2\n"
        with pytest.raises(ValueError, match="too few"):
            call(-1)


def test_a_fault_in_a_callee_is_shown_at_its_line():
    @kernel
    def misspelt(row):
        return row.lenght

    with pytest.raises(numba.TypingError, match=r"return row\.lenght"):
        compiled(kernel(lambda row: misspelt(row)))(np.arange(2))


def test_the_bits_written_in_llvm_agree_with_their_python():
    both = compiled(kernel(lambda row, limit, n: (bits.under(row, limit), bits.lowest(n))))
    rng = np.random.default_rng(0)
    for limit in range(256):
        row, members = rng.integers(0, 256, 16, np.uint8), (2 * limit + 1) << limit % 54
        expected = int((row < limit) @ (1 << np.arange(16))), limit % 54
        assert both(row, limit, members) == expected
        assert (bits.under(row, limit), bits.lowest(members)) == expected


@pytest.mark.slow
def test_one_compilation_serves_the_bytecode_and_another_install(tmp_path):
    script = """if True:
        import pickle, sys, gymnasium
        env = gymnasium.make("olympics_env:Olympics-v0")
        pickle.dump(env.reset(seed=0)[0].tolist(), open("seen", "wb"))
    """
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "kept"), "NUMBA_DEBUG_CACHE": "1"}
    variables |= {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    for install in "first", "second":
        for package in "parlour", "olympics_env", "tropico_env":
            fresh = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / package, tmp_path / install / package, ignore=fresh)
    logs, seen = [], []
    for install in "first", "first", "second":
        command, folder = [sys.executable, "-c", script], tmp_path / install
        logs.append(subprocess.check_output(command, cwd=folder, env=os.environ | variables))
        seen.append(pickle.loads((folder / "seen").read_bytes()))
    assert [b"saved" in log for log in logs] == [True, False, False]
    assert [b"loaded" in log for log in logs] == [False, True, True]
    assert seen[0] == seen[1] == seen[2]
