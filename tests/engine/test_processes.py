"""Games in other processes."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from tests.interfaces.drivers import (
    AEC,
    DARE,
    GAMES,
    OLYMPICS,
    Batch,
    SameStep,
    Single,
    plain,
    play,
    started,
)

ROOT = Path(__file__).parents[2]


def python(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE)


def output(process):
    text, _ = process.communicate(timeout=600)
    assert process.returncode == 0
    return text


def test_another_process_plays_the_same_from_a_seed_or_a_pickle(tmp_path):
    cases = [(interface, id) for interface in (Single, SameStep, Batch, AEC) for id in GAMES]
    drivers = [started(*case) for case in cases]
    drivers = [(driver, play(driver, view, 5)[-1]) for driver, view in drivers]
    (tmp_path / "games").write_bytes(pickle.dumps((cases, drivers)))
    script = """if True:
        import pickle, sys
        from tests.interfaces.drivers import plain, play, started
        cases, drivers = pickle.load(open(sys.argv[1], "rb"))
        resumed = [plain(play(*driver, 30)) for driver in drivers]
        seeded = [plain(play(*started(*case), 35))[5:] for case in cases]
        pickle.dump((resumed, seeded), sys.stdout.buffer)
    """
    resumed, seeded = pickle.loads(output(python(script, tmp_path / "games", PYTHONHASHSEED="1")))
    assert resumed == seeded == [plain(play(*driver, 30)) for driver in drivers]


def test_playing_loads_no_trainer_and_no_drawing_library():
    script = """if True:
        import sys, gymnasium, parlour
        for id in sys.argv[1:]:
            env = gymnasium.make(id, render_mode="rgb_array")  # As SB3's make_vec_env does.
            env.reset(seed=0)
            env.step(env.bot_actions("random"))
        print(*sys.modules)
    """
    loaded = set(output(python(script, *GAMES[:2])).decode().split())
    assert "tropico_env" in loaded
    assert not loaded & {"torch", "stable_baselines3", "PIL", "pygame", "matplotlib"}


def on_threads(_):
    env = gym.make_vec(OLYMPICS, num_envs=2048, opponent="planner", threads=2)
    env.reset(seed=0)
    return env.step(env.bot_actions("planner"))[0]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_work_in_a_worker_forked_after_they_were_used():
    expected = on_threads(None)
    with multiprocessing.get_context("fork").Pool(1) as workers:
        assert (workers.apply_async(on_threads, [None]).get(120) == expected).all()


@pytest.mark.slow
def test_processes_that_compile_at_once_leave_a_cache_that_works(tmp_path):
    script = """if True:
        import sys
        from tests.interfaces.drivers import SameStep, plain, play, started
        for id in sys.argv[1:]:
            driver, view = started(SameStep, id)
            print(id, plain(play(driver, view, 30)))
            print(id, "compiled", len(driver.env._games._loops.advance.stats.cache_misses))
    """
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    orders = [DARE, OLYMPICS], [DARE, OLYMPICS], [OLYMPICS, DARE]
    together = [python(script, *ids, **cache) for ids in orders]
    cold = [set(output(process).decode().splitlines()) for process in together]
    warm = set(output(python(script, DARE, OLYMPICS, **cache)).decode().splitlines())
    games = {f"{id} {plain(play(*started(SameStep, id), 30))}" for id in (DARE, OLYMPICS)}
    assert all(games < lines for lines in cold)
    assert sum(f"{DARE} compiled 1" in lines for lines in cold) > 1
    assert warm == games | {f"{DARE} compiled 0", f"{OLYMPICS} compiled 0"}
