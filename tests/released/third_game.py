"""Dare: a whole game in one file, to show all that the engine needs of a game.

Each seat is dealt one secret card. On its turn a seat may PASS, or ROLL a die, once a game, and add
it to its card. A seat that has rolled may CALL: the highest total wins, and a tie is a draw. So is
a game that nobody calls within three rounds.

    gymnasium.make("tests.third_game:Dare-v0")
"""

import sys
from dataclasses import dataclass

import numpy as np

from parlour import checks, registry
from parlour.engine import bits, game
from parlour.engine.compiler import kernel
from parlour.engine.layout import Field, Layout
from parlour.engine.record import MAX_PLAYERS, NOBODY, TABLE, finish, record_type, seat_after

PASS, ROLL, CALL = range(3)
CARDS, SIDES, ROUNDS = 8, 3, 3


@dataclass(frozen=True)
class Settings(game.Settings):
    actions, pass_action, piles = 3, PASS, (CARDS,)

    def __post_init__(self):
        self._keep(players=checks.integer("players", self.players, 2, MAX_PLAYERS))

    def read_deal(self, deal):
        return checks.permutation("deal", deal, CARDS)

    def write_deal(self, piles):
        return piles.tolist()


RECORD = record_type(
    ("card", "i1", MAX_PLAYERS),
    ("die", "i1", MAX_PLAYERS),  # 0 until the seat has rolled.
    ("roller", "i1"),
    ("passes", "i1"),
)


def box(settings):
    games = np.zeros(1, RECORD)
    games["players"] = settings.players
    return games


# The rules. Each is compiled, and plays one game.


@kernel
def start(game, box, deal):
    for seat in range(game.players):
        game.card[seat] = deal[seat]


@kernel
def legal(game):
    if game.seat == TABLE:  # The engine moves for the table, uniformly among its legal actions.
        return bits.first_n(SIDES)
    return bits.only(PASS) | bits.only(CALL if game.die[game.seat] else ROLL)


@kernel
def step(game, action):
    if game.seat == TABLE:
        game.die[game.roller], game.seat = action + 1, game.roller
    elif action == ROLL:
        game.roller, game.seat = game.seat, TABLE
    elif action == CALL:
        finish(game, leader(game))
    else:
        game.passes += 1
        game.seat = seat_after(game, game.seat)
        if game.passes == ROUNDS * game.players:
            finish(game, NOBODY)


@kernel
def leader(game):
    best, winner = -1, NOBODY
    for seat in range(game.players):
        total = game.card[seat] + game.die[seat]
        if total >= best:
            best, winner = total, seat if total > best else NOBODY
    return winner


# What a seat sees, and what is true.


def layout(settings):
    return Layout(
        Field("card", (CARDS,), "one-hot: your card"),
        Field("dice", (settings.players,), "your die, then in turn order; 0 if not rolled"),
        Field("passes", (1,), "passes towards the draw, which comes at 1"),
    )


@kernel
def observe(game, seat, out, at):
    out[at.card + game.card[seat]] = 1
    for steps in range(game.players):
        out[at.dice + steps] = game.die[seat_after(game, seat, steps)] / SIDES
    out[at.passes] = game.passes / (ROUNDS * game.players)


def hidden_state(settings, games):
    seats = np.s_[:, : settings.players]
    return np.hstack([games["card"][seats] / CARDS, games["die"][seats] / SIDES], dtype=np.float32)


def text(settings, game, viewer):
    """`viewer` is a seat, or None for a spectator."""
    return "\n".join(
        f"seat {seat}: {game.card[seat] if viewer in (seat, None) else '?'} + {game.die[seat]}"
        for seat in range(settings.players)
    )


def picture(settings, game, viewer):
    """A bar for each seat's die."""
    bars = np.arange(SIDES) < game.die[: settings.players, None]
    return np.kron(bars[..., None], np.full((16, 16, 3), 255, np.uint8))


@kernel
def bold(game, luck):
    """A bot. It rolls, and calls with a high total."""
    if not game.die[game.seat]:
        return ROLL
    return CALL if game.card[game.seat] + game.die[game.seat] >= CARDS - 1 else PASS


GAME = game.Game(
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
    bots={"bold": game.Bot(kernel=bold)},
)
registry.register(GAME, "Dare-v0", opponent="bold")
