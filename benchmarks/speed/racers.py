"""What is timed. Every racer plays uniformly random legal actions, which it chooses inside the
timed loop, gets an observation and a mask at each step, and restarts finished games.

As a script, this times the Parlour on its path for the gate, so it uses public names alone.
"""

import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numba
import numpy as np

import parlour

GAMES = 4096
IDS = "olympics_env:Olympics-v0", "tropico_env:Tropico-v0", "tropico_env:TropicoNotebook-v0"
STRONG_OPPONENTS = "planner", "champion"


@dataclass
class Racer:
    observation_bytes: int
    play: Callable[[], int]  # Plays on for a moment, and counts the agent's steps.

    def speed(self, seconds: float) -> float:
        """Steps a second, over about that long."""
        steps, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < seconds or not steps:
            steps += self.play()
        return steps / spent


@numba.njit  # type: ignore[untyped-decorator]
def choose(masks: Any, seed: int) -> Any:
    """A uniformly random legal action for each game: compiled, as pgx's is."""
    actions, state = np.empty(len(masks), np.int64), np.uint64(seed)
    for i in range(len(masks)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        legal = action = seen = 0
        for j in range(masks.shape[1]):
            legal += masks[i, j]
        wanted = np.int64(state >> np.uint64(33)) * legal >> 31
        for j in range(masks.shape[1]):
            seen += masks[i, j]
            action += seen <= wanted
        actions[i] = action
    return actions


def choose_one(mask: Any) -> int:
    return int(random.choice(mask.nonzero()[0].tolist()))


def vector(id: str, games: int = GAMES, **keywords: Any) -> Racer:
    env = gymnasium.make_vec(id, num_envs=games, **keywords)
    observations, info = env.reset(seed=0)
    ended = 0

    def play() -> int:
        nonlocal info, ended
        steps = games - ended  # A step that only restarts a game is not the agent's.
        _, _, done, _, info = env.step(choose(info["action_mask"], random.getrandbits(63)))
        ended = int(np.count_nonzero(done))
        return steps

    return Racer(observations[0].nbytes, play)


def batch(id: str) -> Racer:
    env = parlour.batch(id, GAMES, seed=0)
    turn = env.reset()

    def play() -> int:
        nonlocal turn
        turn = env.step(choose(turn.mask, random.getrandbits(63)))
        return GAMES

    return Racer(turn.observation[0].nbytes, play)


def single(id: str) -> Racer:
    env = gymnasium.make(id)

    def play() -> int:
        (_, info), steps, done = env.reset(), 0, False
        while not done:
            _, _, done, _, info = env.step(choose_one(info["action_mask"]))
            steps += 1
        return steps

    return Racer(env.reset(seed=0)[0].nbytes, play)


def aec(env: Any) -> Racer:
    def play() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            seen, _, done, _, _ = env.last()
            env.step(None if done else choose_one(seen["action_mask"]))
            steps += not done
        return steps

    env.reset(seed=0)
    return Racer(env.last()[0]["observation"].nbytes, play)


def ours() -> dict[str, Racer]:
    """Each id through each interface, and Olympics against strong opponents, ready to time."""
    interfaces: dict[str, Callable[[str], Racer]] = {
        "gym.make_vec": vector,
        "parlour.batch": batch,
        "gym.make": single,
        "AEC": lambda id: aec(parlour.aec_env(id)),
    }
    field = {
        f"{id.split(':')[1]} {interface}": make(id)
        for interface, make in interfaces.items()
        for id in IDS
    }
    for opponent in STRONG_OPPONENTS:  # With fewer games, so that a turn still has many steps.
        field[f"Olympics-v0 against {opponent}"] = vector(IDS[0], GAMES // 8, opponent=opponent)
    return {name: warmed(racer) for name, racer in field.items()}


def warmed(racer: Racer, plays: int = 100) -> Racer:
    """Compile, and let the games of a batch drift out of step."""
    for _ in range(plays):
        racer.play()
    return racer


def slowed(racer: Racer, factor: float) -> Racer:
    """The racer made `factor` times as slow, to show that the gate trips."""

    def play() -> int:
        start = time.perf_counter()
        steps = racer.play()
        end = start + factor * (time.perf_counter() - start)
        while time.perf_counter() < end:
            pass
        return steps

    return Racer(racer.observation_bytes, play)


if __name__ == "__main__":
    field = ours()
    print(parlour.__file__)
    for line in sys.stdin:
        seconds, name = line.strip().split(maxsplit=1)
        print(field[name].speed(float(seconds)))
