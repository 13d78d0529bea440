"""Dare: a whole game in one file, to copy when you write your own.

Each seat is dealt one secret card. On its turn a seat may PASS, or ROLL a die, once a game, and add
it to its card. A seat that has rolled may CALL: the highest total wins, and a tie is a draw. So is
a game that nobody calls within three rounds.

In this file's folder:

    python custom_game.py                           # Runs the conformance suite.
    parlour match custom_game:Dare-v0 bold random
    parlour play custom_game:Dare-v0
"""

import sys
from dataclasses import dataclass

import numpy as np

from parlour import kit
from parlour.kit import CHANCE, MAX_PLAYERS, NOBODY, Array, Field, State, bits, checks, kernel

PASS, ROLL, CALL = range(3)
CARDS = 8
SIDES = 6
ROUNDS = 3


@dataclass(frozen=True)
class Settings(kit.Settings):
    actions = 3
    pass_action = PASS
    piles = (CARDS,)

    def __post_init__(self) -> None:
        self.keep(players=checks.integer("players", self.players, 2, MAX_PLAYERS))


STATE = kit.state_type(
    ("card", "i1", MAX_PLAYERS),
    ("die", "i1", MAX_PLAYERS),  # 0 until the seat has rolled.
    ("roller", "i1"),
    ("passes", "i1"),
)


def box(settings: Settings) -> Array:
    """The state before any deal."""
    states = np.zeros(1, STATE)
    states["players"] = settings.players
    return states


# The rules. Each is compiled, and plays one game.


@kernel
def start(state: State, box: State, deal: Array) -> None:
    for seat in range(state.players):
        state.card[seat] = deal[seat]


@kernel
def legal(state: State) -> int:
    if state.seat == CHANCE:  # The engine moves for chance, uniformly among its legal actions.
        return bits.first_n(SIDES)
    return bits.only(PASS) | bits.only(CALL if state.die[state.seat] else ROLL)


@kernel
def step(state: State, action: int) -> None:
    if state.seat == CHANCE:
        state.die[state.roller] = action + 1
        state.seat = state.roller
    elif action == ROLL:
        state.roller = state.seat
        state.seat = CHANCE
    elif action == CALL:
        kit.finish(state, leader(state))
    else:
        state.passes += 1
        state.seat = kit.seat_after(state, state.seat)
        if state.passes == ROUNDS * state.players:
            kit.finish(state, NOBODY)


@kernel
def leader(state: State) -> int:
    best = -1
    winner = NOBODY
    for seat in range(state.players):
        total = state.card[seat] + state.die[seat]
        if total >= best:
            winner = seat if total > best else NOBODY
            best = total
    return winner


# What a seat sees, and what is true.


def layout(settings: Settings) -> kit.Layout:
    return kit.Layout(
        Field("card", (CARDS,), "one-hot: your card"),
        Field("dice", (settings.players,), "your die, then in turn order; 0 if not rolled"),
        Field("passes", (1,), "passes towards the draw, which comes at 1"),
    )


@kernel
def observe(state: State, seat: int, out: Array, at: State) -> None:
    out[at.card + state.card[seat]] = 1
    for steps in range(state.players):
        out[at.dice + steps] = state.die[kit.seat_after(state, seat, steps)] / SIDES
    out[at.passes] = state.passes / (ROUNDS * state.players)


def hidden_state(settings: Settings, states: Array) -> Array:
    cards = states["card"][:, : settings.players]
    dice = states["die"][:, : settings.players]
    return np.hstack([cards / CARDS, dice / SIDES], dtype=np.float32)


def text(settings: Settings, state: State, viewer: int | None) -> str:
    """`viewer` is a seat, or None for a spectator."""
    return "\n".join(
        f"seat {seat}: {state.card[seat] if viewer in (seat, None) else '?'} + {state.die[seat]}"
        for seat in range(settings.players)
    )


def picture(settings: Settings, state: State, viewer: int | None) -> Array:
    """A bar for each seat's die."""
    bars = np.arange(SIDES) < state.die[: settings.players, None]
    return np.kron(bars[..., None], np.full((16, 16, 3), 255, np.uint8))


@kernel
def bold(state: State, key: int) -> int:
    """A bot. It rolls, and calls with a high total."""
    if not state.die[state.seat]:
        return ROLL
    return CALL if state.card[state.seat] + state.die[state.seat] >= CARDS else PASS


GAME = kit.Game(
    name="dare",
    address=f"{__name__}:GAME",
    settings=Settings,
    box=box,
    rules=sys.modules[__name__],
    layout=layout,
    observe=observe,
    hidden_state=hidden_state,
    text=text,
    picture=picture,
    bots={"bold": kit.Bot(kernel=bold)},
)
kit.register(GAME, "Dare-v0", opponent="bold")

if __name__ == "__main__":
    from parlour.testing import check_game

    check_game("Dare-v0")
    print("Dare-v0 passes.")
