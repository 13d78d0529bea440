"""Who sits where: the table of line-ups from which each deal draws."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from parlour.engine.game import Game, Settings
from parlour.engine.loop import CALLER, LINEUP, RANDOM
from parlour.engine.state import CHANCE, Array
from parlour.players.player import Player, Pool, as_players
from parlour.players.seated import Seated, ask_cheap_bot, seat_player

# By a pool's option, the agent's seat, then the seat. None is the caller.
Plan = Sequence[Sequence[Sequence[Seated | None]]]


def every_seat(settings: Settings) -> Plan:
    return [[[None] * settings.players] * settings.players]


def against(opponent: Any, game: Game, settings: Settings) -> tuple[Plan, Sequence[float]]:
    """The caller in one seat, and the opponents in the others, in seat order."""
    if len(set(map(settings.memory, range(settings.players)))) > 1:
        raise ValueError(
            f"{' and '.join(game.perception)} takes one value where you play one seat; "
            "give an opponent its own with parlour.Player"
        )
    pool = opponent if isinstance(opponent, Pool) else Pool([opponent])
    plan, count = [], settings.players - 1
    for entry in map(as_players, pool.players):
        if isinstance(entry, Player):
            others = [seat_player(entry, game, settings)] * count
        elif len(entry) == count:
            others = [seat_player(player, game, settings) for player in entry]
        else:
            raise ValueError(
                f"opponent must be one player, or one for each of the {count} other seats, "
                f"not {len(entry)}"
            )
        plan.append([[*others[:agent], None, *others[agent:]] for agent in range(count + 1)])
    return plan, pool.weights


def rotated(players: Sequence[Seated]) -> Plan:
    """The first player in the agent's seat, and the rest after it in order."""
    n = len(players)
    return [[[players[(seat - agent) % n] for seat in range(n)] for agent in range(n)]]


def lineups(
    plan: Plan,
    weights: Sequence[float],
    settings: Settings,
    roster: dict[int, Seated],
    all_in_waves: bool,
) -> Array:
    """Build the table, and add to `roster` the players that Python will call."""
    free = (number for number in itertools.count() if number not in roster)
    numbers: dict[Seated, int] = {}

    def number_of(player: Seated | None) -> int:
        if player is None:
            return CALLER
        if player.code is not None and not all_in_waves:
            return player.code
        if player not in numbers:
            numbers[player] = next(free)
            roster[numbers[player]] = player
        return numbers[player]

    table = np.zeros((len(plan), settings.players), LINEUP)
    table["player"] = CALLER  # At an empty seat, 0 would keep that player in the roster for ever.
    shares = np.cumsum(weights)
    table["share"] = (shares / shares[-1])[:, None]
    table["player"][..., CHANCE] = number_of(Seated("the table", settings, ask_cheap_bot, RANDOM))
    for option, agent, seat in np.ndindex(len(plan), settings.players, settings.players):
        player = plan[option][agent][seat]
        table["player"][option, agent, seat] = number_of(player)
        perceived = player.settings if player else settings
        table["memory"][option, agent, seat] = perceived.memory(seat)
    return table
