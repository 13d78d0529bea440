"""What is timed. Every racer plays uniformly random legal actions, which it chooses inside the
timed loop, gets an observation and a mask at each step, and restarts finished games."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numba
import numpy as np

import parlour

GAMES = 4096
IDS = {
    "Olympics-v0": "olympics_env:Olympics-v0",
    "Tropico-v0": "tropico_env:Tropico-v0",
    "TropicoNotebook-v0": "tropico_env:TropicoNotebook-v0",
}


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


def _choose(masks: Any, seed: int) -> Any:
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


choose = numba.njit(_choose)


def _choose_one(mask: Any) -> int:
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


def batch(id: str, games: int = GAMES, **keywords: Any) -> Racer:
    env = parlour.batch(id, games, seed=0, **keywords)
    turn = env.reset()

    def play() -> int:
        nonlocal turn
        turn = env.step(choose(turn.mask, random.getrandbits(63)))
        return games

    return Racer(turn.observation[0].nbytes, play)


def floor(id: str, games: int = GAMES) -> Racer:
    """Only writing a fresh array of observations."""
    size = 4 * parlour.batch(id, 1).layout.size

    def play() -> int:
        np.empty((games, size), np.uint8).fill(1)
        return games

    return Racer(size, play)


def single(id: str) -> Racer:
    env = gymnasium.make(id)

    def play() -> int:
        (_, info), steps, done = env.reset(), 0, False
        while not done:
            _, _, done, _, info = env.step(_choose_one(info["action_mask"]))
            steps += 1
        return steps

    return Racer(env.reset(seed=0)[0].nbytes, play)


def aec(id: str) -> Racer:
    return _aec(parlour.aec_env(id))


def _aec(env: Any) -> Racer:
    def play() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            seen, _, done, _, _ = env.last()
            env.step(None if done else _choose_one(seen["action_mask"]))
            steps += not done
        return steps

    env.reset(seed=0)
    return Racer(env.last()[0]["observation"].nbytes, play)


def pettingzoo_tic_tac_toe() -> Racer:
    from pettingzoo.classic import tictactoe_v3

    return _aec(tictactoe_v3.env())  # type: ignore[no-untyped-call]


def pgx_scan(name: str) -> Racer:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), GAMES))
    step = jax.vmap(auto_reset(env.step, env.init))
    return Racer(state.observation[0].nbytes, _scan(step, lambda s: s.legal_action_mask, state))


def jax_scan(id: str) -> Racer:
    import jax

    import tropico_env.jax

    env, _ = tropico_env.jax.make(id)

    def step(last: Any, actions: Any, keys: Any) -> Any:
        return jax.vmap(env.step)(keys, last[1], actions)[:4]  # All but `info`.

    keys = jax.random.split(jax.random.key(0), GAMES)
    observations, state = jax.vmap(env.reset)(keys)
    first = observations, state, np.zeros(GAMES, np.float32), np.zeros(GAMES, bool)
    return Racer(observations[0].nbytes, _scan(step, lambda last: env.action_mask(last[1]), first))


def _scan(step: Any, masks: Any, state: Any, steps: int = 16) -> Callable[[], int]:
    """Jitted, vmapped and in a scan. The scan carries the observations, so they are computed."""
    import jax

    def body(state: Any, key: Any) -> tuple[Any, None]:
        choosing, stepping = jax.random.split(key)
        seen = masks(state).cumsum(1)
        wanted = (jax.random.uniform(choosing, (GAMES,)) * seen[:, -1]).astype(int)
        actions = (seen <= wanted[:, None]).sum(1)
        return step(state, actions, jax.random.split(stepping, GAMES)), None

    def scan(state: Any, seed: int) -> Any:
        return jax.lax.scan(body, state, jax.random.split(jax.random.key(seed), steps))[0]

    jitted = jax.jit(scan, donate_argnums=0)

    def play() -> int:
        nonlocal state
        state = jax.block_until_ready(jitted(state, random.getrandbits(31)))
        return steps * GAMES

    return play


def pyspiel_leduc() -> Racer:
    """OpenSpiel's C++ game, with no wrapper, and with the smaller of its two observations."""
    import pyspiel

    game = pyspiel.load_game("leduc_poker")
    terminal = int(pyspiel.PlayerId.TERMINAL)

    def play() -> int:
        state, steps = game.new_initial_state(), 0
        while (player := state.current_player()) != terminal:
            if player < 0:  # Leduc's cards are equally likely.
                state.apply_action(random.choice(state.legal_actions()))
                continue
            np.array(state.observation_tensor(), np.float32)
            state.apply_action(_choose_one(np.array(state.legal_actions_mask(), np.int8)))
            steps += 1
        return steps

    return Racer(4 * game.observation_tensor_size(), play)


def open_spiel_wrapper() -> Racer:
    from open_spiel.python import rl_environment

    env = rl_environment.Environment("leduc_poker")

    def play() -> int:
        now, steps = env.reset(), 0
        while not now.last():
            legal = now.observations["legal_actions"][now.current_player()]
            now = env.step([random.choice(legal)])
            steps += 1
        return steps

    return Racer(4 * env.observation_spec()["info_state"][0], play)


def popgym_concentration() -> Racer:
    """It has no masks: every action is legal."""
    from popgym.envs.concentration import ConcentrationEasy

    env = ConcentrationEasy()
    actions = int(env.action_space.n)

    def play() -> int:
        env.reset()
        steps = 1
        while not any(env.step(random.randrange(actions))[2:4]):
            steps += 1
        return steps

    return Racer(env.reset(seed=0)[0].nbytes, play)


LEDUC, TIC_TAC_TOE = "pgx Leduc hold'em", "pgx tic-tac-toe"
OPEN_SPIEL, PETTINGZOO = "OpenSpiel Leduc in C++", "PettingZoo tic-tac-toe"
PEERS: dict[str, Callable[[], Racer]] = {
    LEDUC: lambda: pgx_scan("leduc_holdem"),
    TIC_TAC_TOE: lambda: pgx_scan("tic_tac_toe"),
    OPEN_SPIEL: pyspiel_leduc,
    "OpenSpiel Leduc in its Python wrapper": open_spiel_wrapper,
    PETTINGZOO: pettingzoo_tic_tac_toe,
    "POPGym Concentration": popgym_concentration,
}
# Apart from `ours`, since a baseline may be older than this interface.
JITTED: dict[str, Callable[[], Racer]] = {
    "TropicoShuffle-v0 jax.make": lambda: jax_scan("TropicoShuffle-v0")
}
INTERFACES: dict[str, Callable[[str], Racer]] = {
    "gym.make_vec": vector,
    "parlour.batch": batch,
    "gym.make": single,
    "AEC": aec,
}
# For each interface: a peer, and how many times its speed to reach.
TARGETS = {
    "gym.make_vec": (LEDUC, 3),
    "parlour.batch": (LEDUC, 4),
    "jax.make": (LEDUC, 1),
    "gym.make": (OPEN_SPIEL, 1.5),
    "AEC": (PETTINGZOO, 6),
}


def ours() -> dict[str, Racer]:
    """Each id through each interface, ready to time."""
    return {
        f"{name} {interface}": warmed(make(id))
        for interface, make in INTERFACES.items()
        for name, id in IDS.items()
    }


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
