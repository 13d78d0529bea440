"""The package as users install it: in clean environments, outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.test_docs import PYTHON, TEXT, WITH_EXAMPLES

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
USER = Path(__file__).with_name("user.py")
PACKAGES = "parlour", "olympics_env", "tropico_env"
# It needs the libraries for locks and for JSON.
GATE = "match olympics proportional random --games 200 --at-least 50% --json --record games.jsonl"


def run(*command, cwd, **variables):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "NUMBA", "GIT_"))}
    done = subprocess.run(
        command, cwd=cwd, env=kept | variables, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Venv:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv/bin/python"
        shutil.copy(USER, folder)
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
        (self.packages,) = folder.glob("venv/lib/*/site-packages")

    def install(self, *requirements):
        pip = sys.executable, "-m", "pip", "--python", self.python
        run(*pip, "install", "--no-compile", *requirements, cwd=self.folder)

    def borrow_torch(self):
        """Link to the torch that runs these tests, since another may take gigabytes.

        It lies outside the environment, where pip counts it as installed and leaves it alone.
        """
        lent = self.folder / "lent"
        lent.mkdir()
        for distribution in with_requirements("torch"):
            for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
                if not (lent / name).exists():
                    (lent / name).symlink_to(distribution.locate_file(name))
        (self.packages / "lent.pth").write_text(str(lent))

    def run(self, *arguments, **variables):
        return run(self.python, *arguments, cwd=self.folder, **variables)


def with_requirements(name, extras=()):
    distribution = metadata.distribution(name)
    yield distribution
    for needed in map(Requirement, distribution.requires or []):
        if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield from with_requirements(needed.name, needed.extras)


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
def with_every_extra(wheel, tmp_path_factory):
    """The wheel, and the libraries that run these tests, but not their link to the checkout."""
    venv = Venv(tmp_path_factory.mktemp("extras"))
    venv.install("--no-deps", wheel)
    (venv.packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    for package in PACKAGES:
        source = venv.run("-c", f"import {package}; print({package}.__file__)")
        assert Path(source.strip()).is_relative_to(venv.packages)
    return venv


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """A cache that is kept from one install to the next, as between CI jobs."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or tmp_path_factory.mktemp("compiled")
    return {"NUMBA_CACHE_DIR": os.path.abspath(folder)}


@pytest.fixture(scope="module")
def games(kept):
    """The digest of the games that the checkout plays."""
    return run(sys.executable, USER, "play", cwd=ROOT, PYTHONPATH=str(ROOT), **kept)


def test_the_wheel_plays_without_torch_and_trains_with_the_extra(
    folder, source, wheel, games, kept
):
    venv = Venv(folder)
    venv.install(wheel)
    for package in PACKAGES:
        assert files(venv.packages / package) == files(source / package)
    assert not any(venv.packages.glob("torch*"))
    assert venv.run("user.py", "play", **kept) == games
    match = "venv/bin/parlour", "match", "olympics", "proportional", "random", "--games", "100"
    assert "proportional" in run(*match, cwd=folder, **kept)
    train = "venv/bin/parlour", "train", "olympics", "--steps", "2000", "--games", "100"
    sb3 = venv.python, "-c", "import parlour; parlour.sb3_vec_env('Olympics-v0', 2)"
    for command in train, sb3:
        with pytest.raises(AssertionError, match=r"'train' extra .* pip install \"parlour\[train]"):
            run(*command, cwd=folder, **kept)
    assert not (folder / "runs").exists()

    venv.borrow_torch()
    venv.install(f"{wheel}[train]")
    assert not any(venv.packages.glob("torch*"))
    assert venv.run("user.py", "train", **kept).split() == ["20", "20"]
    run(*train, "--out", "run", cwd=folder, **kept)
    assert (folder / "run/curve.png").is_file()
    assert "random" in run(*match[:3], "run", *match[4:], cwd=folder, **kept)
    assert "deltanet" in venv.run("-m", "tropico_env.memory", **kept)


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_manuals_examples_run_from_the_wheel(page, with_every_extra, tmp_path, kept):
    script = tmp_path / "example.py"
    script.write_text("\n".join(PYTHON.findall(TEXT[page])), encoding="utf-8")
    run(with_every_extra.python, script, cwd=tmp_path, **kept)


def test_a_git_url_installs_and_plays_where_nothing_can_be_written(folder, source, games):
    venv = Venv(folder)
    venv.install(f"git+{source.as_uri()}")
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
    oldest = set()
    for needed in map(Requirement, [*project["dependencies"], *extras["train"], *extras["draw"]]):
        (floor,) = (limit.version for limit in needed.specifier if limit.operator == ">=")
        if needed.name != "torch":
            oldest.add(f"{needed.name}=={floor}")
    venv = Venv(folder)
    venv.borrow_torch()
    venv.install(f"{wheel}[train,draw]", *sorted(oldest))
    assert not any(venv.packages.glob("torch*"))
    assert venv.run("user.py", "play") == games
    assert any(venv.packages.glob("parlour/engine/__pycache__/*.code"))
    assert venv.run("user.py", "train").split() == ["20", "20"]
    venv.run("-m", "parlour", "train", "olympics", "--steps", "2000", "--games", "100")
    assert "passed" in venv.run("-m", "parlour", *GATE.split()).lower()
    assert venv.run("user.py", "draw").split() == ["3", "3"]


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}
