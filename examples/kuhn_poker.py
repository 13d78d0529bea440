"""Kuhn poker: a game for stakes, with a private card.

Each of two seats antes a chip and is dealt one card of three: the jack, the queen or the king. They
take turns to PASS, or to BET one more chip. A seat that passes after a bet has folded, and loses
its ante. If both pass or both bet, the higher card takes the pot.

In this file's folder:

    python kuhn_poker.py        # Stakes, CFR and exploitability. It needs the extra `openspiel`.
    parlour match kuhn_poker:Kuhn-v0 nash always_bet
"""

import sys
from dataclasses import dataclass

import numpy as np

import parlour
from parlour import kit
from parlour.kit import Array, Field, State, bits, checks, kernel

PASS, BET = range(2)
JACK, QUEEN, KING = range(3)
CARDS = "jack", "queen", "king"
MOVES = "pass", "bet"
LONGEST = 3  # A pass, a bet and the answer to it.


@dataclass(frozen=True)
class Settings(kit.Settings):
    actions = 2
    pass_action = PASS
    piles = (len(CARDS),)

    def __post_init__(self) -> None:
        self.keep(players=checks.integer("players", self.players, 2, 2))


STATE = kit.state_type(
    ("card", "i1", 2),
    ("staked", "i1", 2),  # Each seat's chips in the pot.
    ("history", "i1", LONGEST),
    ("moves", "i1"),  # How much of the history has been played.
)


def box(settings: Settings) -> Array:
    """The state before any deal, with the antes in the pot."""
    states = np.zeros(1, STATE)
    states["players"] = settings.players
    states["staked"] = 1
    return states


@kernel
def start(state: State, box: State, deal: Array) -> None:
    for seat in range(2):
        state.card[seat] = deal[seat]


@kernel
def legal(state: State) -> int:
    return bits.only(PASS) | bits.only(BET)


@kernel
def step(state: State, action: int) -> None:
    seat, other = state.seat, 1 - state.seat
    state.history[state.moves] = action
    state.moves += 1
    if action == BET:
        state.staked[seat] += 1

    if state.staked[seat] < state.staked[other]:  # A fold.
        take_pot(state, other)
    elif state.staked[seat] == state.staked[other] and state.moves > 1:  # A showdown.
        take_pot(state, seat if state.card[seat] > state.card[other] else other)
    else:
        state.seat = other


@kernel
def take_pot(state: State, winner: int) -> None:
    """The winner gains the loser's chips, in place of the usual reward of 1 for a win."""
    loser = 1 - winner
    state.rewards[winner] += state.staked[loser]
    state.rewards[loser] -= state.staked[loser]
    kit.finish(state, winner, False)


def layout(settings: Settings) -> kit.Layout:
    """A seat sees all that it has ever seen, so a player needs no memory."""
    return kit.Layout(
        Field("card", (len(CARDS),), "one-hot: your card"),
        Field("seat", (2,), "one-hot: your seat"),
        Field("history", (LONGEST, 2), "for each move so far, one-hot: pass, bet"),
    )


@kernel
def observe(state: State, seat: int, out: Array, at: State) -> None:
    out[at.card + state.card[seat]] = 1
    out[at.seat + seat] = 1
    for move in range(state.moves):
        out[at.history + 2 * move + state.history[move]] = 1


@kernel
def redeal(state: State, key: int) -> None:
    """Give the other seat either of the two cards that the seat to move does not hold."""
    unseen = bits.first_n(len(CARDS)) & ~bits.only(state.card[state.seat])
    state.card[1 - state.seat] = kit.any_of(key, unseen)


def hidden_state(settings: Settings, states: Array) -> Array:
    parts = [states["card"] / KING, states["staked"] / 2, states["moves"][:, None] / LONGEST]
    return np.hstack(parts, dtype=np.float32)


def text(settings: Settings, state: State, viewer: int | None) -> str:
    """`viewer` is a seat, or None for a spectator."""
    lines = []
    for seat in range(2):
        card = CARDS[state.card[seat]] if viewer in (seat, None) else "?"
        lines.append(f"seat {seat}: {card}, with {state.staked[seat]} in the pot")
    moves = [MOVES[action] for action in state.history[: state.moves]]
    lines.append(f"moves: {', '.join(moves) or 'none'}")
    return "\n".join(lines)


@kernel
def nash(state: State, key: int) -> int:
    """The equilibrium in which the first seat never opens with a bet.

    It loses 1/18 of a chip a game in the first seat, and wins as much in the second.
    """
    card = state.card[state.seat]
    one_time_in_three = kit.below(key, 3) == 0
    if state.moves == 0:
        return PASS
    if card == KING:
        return BET
    facing_a_bet = state.history[state.moves - 1] == BET
    if facing_a_bet:
        return BET if card == QUEEN and one_time_in_three else PASS  # A call, to catch a bluff.
    return BET if card == JACK and one_time_in_three else PASS  # The bluff.


@kernel
def always_bet(state: State, key: int) -> int:
    return BET


GAME = kit.Game(
    name="kuhn",
    address=f"{__name__}:GAME",
    settings=Settings,
    box=box,
    rules=sys.modules[__name__],
    layout=layout,
    observe=observe,
    hidden_state=hidden_state,
    text=text,
    bots={"nash": kit.Bot(kernel=nash), "always_bet": kit.Bot(kernel=always_bet)},
    redeal=redeal,
)
kit.register(GAME, "Kuhn-v0", opponent="nash")


def main() -> None:
    """Play for stakes, solve the game with CFR+, and see how far each player can be exploited."""
    from open_spiel.python.algorithms import cfr, expected_game_score, exploitability

    # The rules pay chips, so a match goes by the mean return and not by wins.
    print(parlour.match("Kuhn-v0", ["nash", "always_bet"], games=100_000, seed=0))

    game = parlour.openspiel_game("Kuhn-v0")
    solver = cfr.CFRPlusSolver(game)
    for _ in range(200):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value, _ = expected_game_score.policy_value(game.new_initial_state(), [policy, policy])
    print(f"After CFR+, the first seat expects {value:.4f} chips, and -1/18 is {-1 / 18:.4f}.")

    print("A best response wins these chips a game:")
    print(f"  against CFR+: {exploitability.exploitability(game, policy):.4f}")
    for bot in "random", "always_bet":
        print(f"  against {bot}: {parlour.exploitability('Kuhn-v0', bot):.4f}")


if __name__ == "__main__":
    main()
