"""Pig: two actions, a six-sided die, no deal and no picture. `fault` plants a mistake in it."""

import sys
from dataclasses import dataclass

import numpy as np

from parlour import kit
from parlour.kit import CHANCE, bits, kernel

HOLD, ROLL = range(2)
GOAL = 20
FAULTS = ["none", "range", "nan", "overrun", "empty", "dead_chance", "wide", "batch", "unseeded"]
FAULTS += ["endless", "seat", "bot"]
_, RANGE, NAN, OVERRUN, EMPTY, DEAD_CHANCE, WIDE, BATCH, UNSEEDED, ENDLESS, SEAT, BOT = range(12)


@dataclass(frozen=True)
class Settings(kit.Settings):
    fault: str = "none"
    actions = 2


STATE = kit.state_type(("banked", "i2", 2), ("pot", "i2"), ("roller", "i1"), ("fault", "i1"))


def box(settings):
    states = np.zeros(1, STATE)
    states["players"], states["fault"] = settings.players, FAULTS.index(settings.fault)
    return states


@kernel
def start(state, box, deal):
    if state.fault == UNSEEDED:
        state.banked[0] = np.random.randint(GOAL - 1)


@kernel
def legal(state):
    if state.seat == CHANCE:
        return 0 if state.fault == DEAD_CHANCE else bits.first_n(6)
    if state.fault == EMPTY and state.pot:
        return 0
    return bits.first_n(3 if state.fault == WIDE else 2)


@kernel
def step(state, action):
    if state.seat == CHANCE:
        state.seat = state.roller if action else 1 - state.roller
        state.pot = state.pot + action + 1 if action and state.fault != ENDLESS else 0
        if state.banked[state.seat] + state.pot >= GOAL:
            kit.finish(state, state.seat)
    elif action == ROLL:
        state.roller, state.seat = state.seat, CHANCE
    else:
        state.banked[state.seat] += state.pot
        state.pot, state.seat = 0, 2 if state.fault == SEAT else 1 - state.seat


@kernel
def observe(state, seat, out, at):
    out[at.banked] = state.banked[seat] / GOAL
    out[at.banked + 1] = state.banked[1 - seat] / GOAL
    out[at.pot] = np.nan if state.fault == NAN else state.pot / (1 if state.fault == RANGE else 30)
    if state.fault == OVERRUN:
        out[at.pot + 1] = 1


def hidden_state(settings, states):
    scale = GOAL * (len(states) if settings.fault == "batch" else 1)
    return (states["banked"] / scale).astype(np.float32)


@kernel
def steady(state, key):
    return 2 if state.fault == BOT else ROLL if state.pot < 10 else HOLD


GAME = kit.Game(
    name="pig",
    address=f"{__name__}:GAME",
    settings=Settings,
    box=box,
    rules=sys.modules[__name__],
    layout=lambda settings: kit.Layout(kit.Field("banked", (2,), ""), kit.Field("pot", (1,), "")),
    observe=observe,
    hidden_state=hidden_state,
    text=lambda settings, state, viewer: f"banked {state.banked.tolist()}, pot {state.pot}",
    bots={"steady": kit.Bot(kernel=steady)},
)
kit.register(GAME, "Pig-v0", opponent="steady")
