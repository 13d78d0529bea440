"""What a user pays besides a step at 4,096 games: strong opponents, start-up and batch size."""

import os
import subprocess
import sys
import tempfile
from typing import Any

import numpy as np

from benchmarks.speed import racers
from benchmarks.speed.race import in_turns, spread

OPPONENTS = "proportional", "planner", "champion", "search"
OPPONENTS_ID, OPPONENTS_GAMES = "olympics_env:OlympicsThree-v0", 8192
GAME_IDS = racers.IDS[:2]  # One of each game.

TIMED = "import time; start = time.perf_counter(){}print(time.perf_counter() - start)"
FIRST_STEP = """
import sys, gymnasium
env = gymnasium.make_vec(sys.argv[1], num_envs=4096)
env.step(env.reset(seed=0)[1]["action_mask"].argmax(1))
"""
PGX_FIRST_STEP = """
import jax, pgx
from pgx.experimental import auto_reset
env = pgx.make("leduc_holdem")
keys = jax.random.split(jax.random.key(0), 4096)
state = jax.jit(jax.vmap(env.init))(keys)
step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
jax.block_until_ready(step(state, state.legal_action_mask.argmax(1), keys))
"""


def opponents(rounds: int) -> dict[str, Any]:
    """Each opponent's speed on one thread, its cost beside the first, and its gain from two."""
    timers = {}
    for opponent in OPPONENTS:
        for threads in 1, 2:
            racer = racers.vector(OPPONENTS_ID, OPPONENTS_GAMES, opponent=opponent, threads=threads)
            timers[opponent, threads] = racers.warmed(racer, 30).speed
    speeds = in_turns(timers, rounds)
    return {
        opponent: {
            "steps_per_second": spread(speeds[opponent, 1]),
            "cost": spread(np.divide(speeds[OPPONENTS[0], 1], speeds[opponent, 1])),
            "two_threads": spread(np.divide(speeds[opponent, 2], speeds[opponent, 1])),
        }
        for opponent in OPPONENTS
    }


def first_steps() -> dict[str, float]:
    """Seconds from import to the first step, in a new process.

    Each game starts with an empty cache and then with a full one, and pgx's Leduc starts too.
    """
    times = {"pgx": _seconds(PGX_FIRST_STEP)}
    for id in GAME_IDS:
        with tempfile.TemporaryDirectory() as cache:
            for start in "cold", "warm":
                times[f"{id} {start}"] = _seconds(FIRST_STEP, id, NUMBA_CACHE_DIR=cache)
    return times


def _seconds(script: str, *arguments: str, **variables: str) -> float:
    command = sys.executable, "-c", TIMED.format(script), *arguments
    return round(float(subprocess.check_output(command, env=os.environ | variables)), 2)


def by_games(id: str, rounds: int) -> dict[int, float]:
    """Nanoseconds a step through `gym.make_vec`, by the number of games."""
    sizes = 1, 16, 256, 4096, 65_536
    timers = {size: racers.warmed(racers.vector(id, size), 30).speed for size in sizes}
    speeds = in_turns(timers, rounds)
    return {size: round(1e9 / float(np.median(speeds[size]))) for size in sizes}
