"""The package as users install it: in clean environments, outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
USER = Path(__file__).with_name("user.py")
PACKAGES = "parlour", "olympics_env", "tropico_env"
# A range would fetch the newest torch, with gigabytes of CUDA.
TORCH = re.search(r"^torch==.*", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[0]


def run(*command, cwd, **variables):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NUMBA", "GIT_"))}
    done = subprocess.run(
        command, cwd=cwd, env=kept | variables, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Venv:
    def __init__(self, folder, *requirements):
        self.folder, self.python = folder, folder / "venv/bin/python"
        shutil.copy(USER, folder)
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
        self.install(*requirements)
        (self.packages,) = folder.glob("venv/lib/*/site-packages")

    def install(self, *requirements):
        pip = sys.executable, "-m", "pip", "--python", self.python
        run(*pip, "install", "--no-compile", *requirements, cwd=self.folder)

    def run(self, *arguments):
        return run(self.python, *arguments, cwd=self.folder)


@pytest.fixture
def folder():
    """Removed at once: pytest would keep each environment's gigabyte for three runs."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files here that git does not ignore, as they are now."""
    copy = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for arguments in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
        run(*git, *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source):
    """Built from the source distribution, so that both must be complete."""
    run(sys.executable, "-m", "build", cwd=source)
    (wheel,) = source.glob("dist/*.whl")
    return wheel


@pytest.fixture(scope="module")
def games():
    """The digest of the games that the checkout plays."""
    return run(sys.executable, USER, "play", cwd=ROOT, PYTHONPATH=str(ROOT))


def test_the_wheel_plays_without_torch_and_trains_with_the_extra(folder, source, wheel, games):
    venv = Venv(folder, wheel)
    for package in PACKAGES:
        assert files(venv.packages / package) == files(source / package)
    assert not any(venv.packages.glob("torch*"))
    assert venv.run("user.py", "play") == games
    match = "venv/bin/parlour", "match", "olympics", "proportional", "random", "--games", "100"
    assert "proportional" in run(*match, cwd=folder)
    with pytest.raises(AssertionError, match="ImportError: this needs Parlour's 'train' extra"):
        venv.run("-c", "import parlour; parlour.sb3_vec_env('Olympics-v0', 2)")
    venv.install(f"{wheel}[train]", TORCH)
    assert venv.run("user.py", "train").split() == ["20", "20"]


def test_a_git_url_installs_and_plays_where_nothing_can_be_written(folder, source, games):
    venv = Venv(folder, f"git+{source.as_uri()}")
    run("chmod", "-R", "a-w", ".", cwd=folder)
    # Root may write anywhere, unless it gives up that capability.
    humbly = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (os.geteuid() == 0)
    home = {"HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    with pytest.raises(AssertionError, match="PermissionError"):
        run(*humbly, venv.python, "-c", "open('probe', 'w')", cwd=folder)
    before = files(folder)
    assert run(*humbly, venv.python, "user.py", "play", cwd=folder, **home) == games
    assert files(folder) == before


def test_the_oldest_versions_that_are_allowed(folder, wheel, games):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    floors = {*project["dependencies"], *extras["train"], *extras["draw"]}
    assert all(re.fullmatch(r"[\w-]+>=[\d.]+", floor) for floor in floors)
    oldest = [TORCH if f.startswith("torch>") else f.replace(">=", "==") for f in sorted(floors)]
    venv = Venv(folder, f"{wheel}[train,draw]", *oldest)
    assert venv.run("user.py", "play") == games
    assert venv.run("user.py", "train").split() == ["20", "20"]
    assert venv.run("user.py", "draw").split() == ["3", "3"]


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}
