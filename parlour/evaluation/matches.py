"""Matches: every deal is played once for each rotation of the seats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from parlour import checks, registry
from parlour.engine import roster, seating
from parlour.engine.core import Engine
from parlour.engine.players import Player
from parlour.evaluation.intervals import Estimate, estimate

DEALS_AT_ONCE = 2048


@dataclass(frozen=True)
class MatchResult:
    players: tuple[str, ...]
    games: int
    win_rate: tuple[Estimate, ...]
    draw_rate: tuple[Estimate, ...]
    loss_rate: tuple[Estimate, ...]
    mean_return: tuple[Estimate, ...]
    seat_win_rate: tuple[Estimate, ...]


def match(
    id: str,
    players: Sequence[Any],
    games: int = 10_000,
    *,
    seed: int = 0,
    on_illegal: str = "raise",
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> MatchResult:
    keywords = registry.every_seat(id, {"players": len(players)} | settings)
    game, checked = registry.configure(keywords.pop("game"), keywords)
    seats = checked.players
    deals = -(-checks.integer("games", games, 1) // seats)
    seated = [roster.seated(Player(player), game, checked) for player in players]
    engine = Engine(game, checked, min(deals, DEALS_AT_ONCE) * seats, on_illegal=on_illegal)
    engine.lenient = on_illegal != "raise"
    engine.sit(seating.rotated(seated))
    engine.seat_agent(engine.everyone % seats)
    returns, winners = [], []
    for first in range(0, deals, DEALS_AT_ONCE):
        which = engine.everyone[: (deals - first) * seats]
        engine.seed(seed, first + engine.everyone // seats)
        engine.deal_again(which, engine.blank_turn())
        returns.append(engine.games["rewards"][which, :seats])
        winners.append(engine.games["winners"][which])
        if progress:
            progress(len(which))
    n = np.arange(seats)
    by_player = np.s_[:, n[:, None], (n[:, None] + n) % seats]  # Deal, rotation, player.
    won = (np.concatenate(winners)[:, None] >> n & 1).reshape(deals, seats, seats) == 1
    drawn = np.broadcast_to(~won.any(2, keepdims=True), won.shape)
    paid = np.concatenate(returns).reshape(won.shape)[by_player].mean(1)

    def rates(events: Any) -> tuple[Estimate, ...]:
        return tuple(map(estimate, events.mean(1).T))

    return MatchResult(
        tuple(player.name for player in seated),
        deals * seats,
        rates(won[by_player]),
        rates(drawn),
        rates((~won & ~drawn)[by_player]),
        tuple(estimate(own, min(-1, own.min()), max(1, own.max())) for own in paid.T),
        rates(won),
    )
