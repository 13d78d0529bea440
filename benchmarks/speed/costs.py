"""What a user pays besides a step at 4,096 games: threads, start-up, training, memory and size."""

import cProfile
import os
import pstats
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

import parlour
from benchmarks.speed import racers
from benchmarks.speed.race import in_turns, spread
from parlour.engine.threads import sum_over_slices

MILLION = 1_000_000
FIRST_STEP = """
import sys, time
start = time.perf_counter()
import gymnasium
env = gymnasium.make_vec(sys.argv[1], num_envs=4096)
env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
print(time.perf_counter() - start)
"""
PGX_FIRST_STEP = """
import time
start = time.perf_counter()
import jax, pgx
from pgx.experimental import auto_reset
env = pgx.make("leduc_holdem")
keys = jax.random.split(jax.random.key(0), 4096)
state = jax.jit(jax.vmap(env.init))(keys)
step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
jax.block_until_ready(step(state, state.legal_action_mask.argmax(1), keys))
print(time.perf_counter() - start)
"""


def two_threads(id: str, games: int = 65_536, steps: int = 400) -> dict[str, dict[str, float]]:
    """How many times as fast `step` is on two threads, with the actions chosen apart. Plain
    arithmetic, split in the same way at the same moments, shows what the machine allows."""
    envs = [gymnasium.make_vec(id, num_envs=games, threads=threads) for threads in (1, 2)]
    results: list[Any] = [env.reset(seed=0) for env in envs]
    angles, sines = np.linspace(0, 1e3, 16 * games), np.empty(16 * games)
    clock = np.zeros((3, steps, 2))
    for step in range(steps):
        actions = racers.choose(results[0][-1]["action_mask"], step)
        for n, env in enumerate(envs):
            clock[0, step, n] = time.perf_counter()
            results[n] = env.step(actions)
            clock[1, step, n] = time.perf_counter()
            sum_over_slices(lambda part: np.sin(angles[part], sines[part]).size, len(sines), n + 1)
            clock[2, step, n] = time.perf_counter()
    if not np.array_equal(results[0][0], results[1][0]):
        raise RuntimeError(f"{id} plays other games on two threads")
    ours, arithmetic = (spread(one / two) for one, two in np.diff(clock, axis=0).swapaxes(1, 2))
    return {"two_threads": ours, "two_threads_of_arithmetic": arithmetic}


def profile(id: str) -> dict[int, dict[str, float]]:
    """The shares of a racer's time through `gym.make_vec`, by the number of games."""
    shares = {}
    for games, plays in (racers.GAMES, 1000), (65_536, 60):
        racer = racers.warmed(racers.vector(id, games))
        with cProfile.Profile() as profiler:
            racers.warmed(racer, plays)
        spent = {"play": 0.0, "step": 0.0, "advance": 0.0}
        for (_, _, name), (*_, cumulative, _) in vars(pstats.Stats(profiler))["stats"].items():
            if name in spent:  # Of several with one name, the outermost.
                spent[name] = max(spent[name], cumulative)
        play, step, loop = spent.values()
        parts = {"loop": loop, "around": step - loop, "choosing": play - step}
        shares[games] = {name: round(part / play, 3) for name, part in parts.items()}
    return shares


def first_step(id: str, rounds: int = 3) -> dict[str, float]:
    """Seconds from import to the first step in a new process: with an empty cache, with a full
    one, and for pgx's Leduc in between. Each is a median."""

    def seconds(script: str, cache: str) -> float:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache}
        return float(subprocess.check_output([sys.executable, "-c", script, id], env=settings))

    times = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            times.append([seconds(s, cache) for s in (FIRST_STEP, PGX_FIRST_STEP, FIRST_STEP)])
    return dict(zip(["cold", "pgx", "warm"], np.median(times, 0).round(2).tolist(), strict=True))


def share_of_training(id: str, games: int = 1024) -> float:
    """The share of training time inside the `VecEnv`, with MaskablePPO's default network, epochs
    and optimiser, on minibatches of 1,024. Smaller ones would slow the learner, and flatter us."""
    import torch
    from sb3_contrib import MaskablePPO

    torch.set_num_threads(1)
    env, inside = parlour.sb3_vec_env(id, games), []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = method(*arguments, **keywords)
            inside.append(time.perf_counter() - start)
            return result

        return call

    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=1024, seed=0, device="cpu")
    model.learn(1)
    for name in "step", "env_method":
        setattr(env, name, timed(getattr(env, name)))
    start = time.perf_counter()
    model.learn(10 * 16 * games, reset_num_timesteps=False)
    return round(sum(inside) / (time.perf_counter() - start), 4)


def state_bytes(id: str) -> int:
    """The memory that each of a million games holds between steps."""
    tracemalloc.start()
    games = parlour.batch(id, MILLION, seed=0)
    games.reset()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return round(held / len(games))


def by_games(id: str) -> dict[int, float]:
    """Nanoseconds a step through `gym.make_vec`, by the number of games."""
    sizes = 1, 16, 256, 4096, 65_536, MILLION
    return _nanoseconds({size: racers.vector(id, size) for size in sizes}, 30)


def by_setting() -> dict[str, dict[int, float]]:
    """Nanoseconds a step through `gym.make_vec`, as rows and rings grow."""
    olympics, tropico, _ = racers.IDS.values()
    rows = {n: racers.vector(olympics, slots=n, cards=5 * n - 1) for n in (2, 4, 8, 12, 16)}
    rings = {n: racers.vector(tropico, covers=n) for n in (6, 9, 16, 24, 32)}
    return {"slots": _nanoseconds(rows), "covers": _nanoseconds(rings)}


def _nanoseconds(field: dict[int, racers.Racer], warm_up: int = 100) -> dict[int, float]:
    timers = {n: racers.warmed(racer, warm_up).speed for n, racer in field.items()}
    return {n: round(1e9 / float(np.median(of))) for n, of in in_turns(timers, 11).items()}
