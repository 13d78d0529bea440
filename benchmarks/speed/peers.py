"""The other libraries' games, and ours in JAX, which a baseline may be too old to have."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.speed.racers import GAMES, Racer, aec, choose_one


def pettingzoo_tic_tac_toe() -> Racer:
    from pettingzoo.classic import tictactoe_v3

    return aec(tictactoe_v3.env())  # type: ignore[no-untyped-call]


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

    return pyspiel_racer(pyspiel.load_game("leduc_poker"))


def pyspiel_racer(game: Any) -> Racer:
    """Any OpenSpiel game in which the outcomes of a chance node are equally likely."""
    import pyspiel

    terminal = int(pyspiel.PlayerId.TERMINAL)

    def play() -> int:
        state, steps = game.new_initial_state(), 0
        while (player := state.current_player()) != terminal:
            if player < 0:
                state.apply_action(random.choice(state.legal_actions()))
                continue
            np.array(state.observation_tensor(), np.float32)
            state.apply_action(choose_one(np.array(state.legal_actions_mask(), np.int8)))
            steps += 1
        return steps

    return Racer(4 * game.observation_tensor_size(), play)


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
RACERS: dict[str, Callable[[], Racer]] = {
    "TropicoShuffle-v0 jax.make": lambda: jax_scan("TropicoShuffle-v0"),
    LEDUC: lambda: pgx_scan("leduc_holdem"),
    TIC_TAC_TOE: lambda: pgx_scan("tic_tac_toe"),
    OPEN_SPIEL: pyspiel_leduc,
    PETTINGZOO: pettingzoo_tic_tac_toe,
    "POPGym Concentration": popgym_concentration,
}
# For each interface: a peer, and how many times its speed to reach.
TARGETS = {
    "gym.make_vec": (LEDUC, 3),
    "parlour.batch": (LEDUC, 4),
    "jax.make": (LEDUC, 1),
    "gym.make": (OPEN_SPIEL, 1.5),
    "AEC": (PETTINGZOO, 6),
}
