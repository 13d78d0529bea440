"""Jobs in several processes: their results, their errors, and how they are stopped."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time

import pytest

from parlour.support import jobs

pytestmark = pytest.mark.slow

SCRIPT = """
import functools, pathlib, time
from parlour.support import jobs

def learn(name):
    with jobs.signals_put_off() as signals:
        pathlib.Path(name).write_text("started")
        while not signals:
            time.sleep(0.01)
        time.sleep(0.5)
        pathlib.Path(name).write_text("saved")

def fail():
    while not pathlib.Path("a").exists():
        time.sleep(0.01)
    raise ValueError("my fault")

if __name__ == "__main__":
    jobs.run_all([functools.partial(learn, "a"), SECOND, functools.partial(learn, "c")], 2)
"""


@contextlib.contextmanager
def running(folder, second="functools.partial(learn, 'b')"):
    (folder / "main.py").write_text(SCRIPT.replace("SECOND", second))
    with subprocess.Popen(
        [sys.executable, "main.py"],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as parent:
        try:
            yield parent
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)


def test_results_keep_the_order_of_the_jobs():
    work = [lambda: time.sleep(2), *(functools.partial(pow, 2, n) for n in range(2))]
    assert jobs.run_all(work, 2) == [None, 1, 2]


def test_a_process_that_dies_is_an_error():
    with pytest.raises(ChildProcessError, match="died"):
        jobs.run_all([functools.partial(os._exit, 1), int], 2)


def test_an_error_that_cannot_be_pickled_keeps_its_message():
    class ShapeError(Exception):
        def __init__(self, wanted, found):
            super().__init__(f"wanted {wanted}, found {found}")

    def two_arguments():
        raise ShapeError(3, 4)

    def holds_a_generator():
        raise ValueError("my fault", (n for n in "ab"))

    for job, message in (two_arguments, "wanted 3, found 4"), (holds_a_generator, "my fault"):
        with pytest.raises(RuntimeError, match=message):
            jobs.run_all([job, int], 2)


def test_an_error_lets_the_other_job_save_and_starts_no_more(tmp_path):
    with running(tmp_path, "fail") as parent:
        assert "ValueError: my fault" in parent.communicate(timeout=60)[1]
    assert (tmp_path / "a").read_text() == "saved" and not (tmp_path / "c").exists()


@pytest.mark.parametrize(
    ("send", "numbers"),
    [
        (os.killpg, [signal.SIGINT, signal.SIGINT]),
        (os.killpg, [signal.SIGTERM]),
        (os.kill, [signal.SIGTERM]),
        (os.kill, [signal.SIGKILL]),
    ],
)
def test_after_a_signal_every_job_saves_and_no_process_is_left(send, numbers, tmp_path):
    with running(tmp_path) as parent:
        while not all((tmp_path / name).exists() for name in "ab") and parent.poll() is None:
            time.sleep(0.01)
        for number in numbers:
            send(parent.pid, number)
            time.sleep(0.2)
        parent.communicate(timeout=60)  # It ends once no process has that pipe open.
    assert [(tmp_path / name).read_text() for name in "ab"] == ["saved"] * 2
    assert not (tmp_path / "c").exists()
