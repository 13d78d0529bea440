"""Who sits where: the table of seatings from which each deal draws."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parlour.engine import CHANCE, Array, Game, Settings
from parlour.engine.loop import CALLER, SEATING_TYPE
from parlour.players.player import Player, PlayerLike, Pool
from parlour.players.seated import Seated, chance, seat_player

ALL, ROTATED = "all", "rotated"
SEATINGS = ALL, ROTATED  # How a match may seat its players.


class Plan(NamedTuple):
    # By a pool's opponent, the agent's seat, then the seat. None is the caller.
    seats: Sequence[Sequence[Sequence[Seated | None]]]
    weights: Sequence[float] = (1.0,)


def against(
    opponent: PlayerLike, game: Game, settings: Settings, agent: Seated | None = None
) -> Plan:
    """The caller, or `agent`, in one seat, and the opponents in the others, in seat order."""
    if len(set(map(settings.memory, range(settings.players)))) > 1:
        raise ValueError(
            f"{' and '.join(game.perception)} takes one value where you play one seat; "
            "give an opponent its own with parlour.Player"
        )
    pool = opponent if isinstance(opponent, Pool) else Pool([opponent])
    count = settings.players - 1
    seats = []
    for entry in pool.players:
        if isinstance(entry, Player):
            others = [seat_player(entry, game, settings)] * count
        elif len(entry) == count:
            others = [seat_player(player, game, settings) for player in entry]
        else:
            raise ValueError(
                f"opponent must be one player, or one for each of the {count} other seats, "
                f"not {len(entry)}"
            )
        seats.append([[*others[:seat], agent, *others[seat:]] for seat in range(count + 1)])
    return Plan(seats, pool.weights)


def orders(players: int, seating: str) -> list[tuple[int, ...]]:
    """The orders in which a match's players may follow each other, each from the first player."""
    others = range(1, players)
    if seating == ROTATED:
        return [(0, *others)]
    return [(0, *order) for order in itertools.permutations(others)]


def rotated(players: Sequence[Seated], seating: str = ROTATED) -> Plan:
    """The first player in the agent's seat, and the rest after it in one of the `orders`.

    Each deal draws its order, as it would a pool's opponent.
    """
    n = len(players)
    seats = [
        [[players[order[(seat - agent) % n]] for seat in range(n)] for agent in range(n)]
        for order in orders(n, seating)
    ]
    return Plan(seats, [1.0] * len(seats))


def seatings(plan: Plan, settings: Settings, called: dict[int, Seated], watched: bool) -> Array:
    """Build the table, and add to `called` the players that Python calls: all, if `watched`."""
    free = (number for number in itertools.count() if number not in called)
    numbers: dict[Seated, int] = {}

    def number_of(player: Seated | None) -> int:
        if player is None:
            return CALLER
        if player.code is not None and not watched:
            return player.code
        if player not in numbers:
            numbers[player] = next(free)
            called[numbers[player]] = player
        return numbers[player]

    table = np.zeros((len(plan.seats), settings.players), SEATING_TYPE)
    table["player"] = CALLER  # At an empty seat, 0 would keep that player in `called` for ever.
    shares = np.cumsum(plan.weights)
    table["share"] = (shares / shares[-1])[:, None]
    table["player"][..., CHANCE] = number_of(chance(settings))
    for opponent, agent, seat in np.ndindex(*table.shape, settings.players):
        player = plan.seats[opponent][agent][seat]
        table["player"][opponent, agent, seat] = number_of(player)
        perceived = player.settings if player else settings
        table["memory"][opponent, agent, seat] = perceived.memory(seat)
    return table
