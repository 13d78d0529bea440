"""What OpenSpiel is told of a whole game: its utilities, its rewards and its length."""

import math
from typing import NamedTuple

from parlour.engine import CHANCE, Game, Settings, scoring_of
from parlour.engine.game import pays_only_the_outcome
from parlour.interfaces.positions import OVER, Node

NO_LIMIT = 10**9  # OpenSpiel wants an integer, and adds two such lengths in 32 bits.


class Outline(NamedTuple):
    least: float  # The lowest return of a seat, or a bound on it.
    most: float
    zero_sum: bool
    paid_at_the_end: bool
    longest_game: int  # In the seats' moves.
    most_chance_moves: int  # With the cards of the deal.


def is_declared(game: Game, settings: Settings) -> bool:
    """Whether the game says enough of itself that a walk of its tree would add little."""
    return settings.longest_game is not None and pays_only_the_outcome(game, settings)


def declared(game: Game, settings: Settings) -> Outline:
    """What the game says of itself. Where it says nothing, this is the weakest claim."""
    scoring = scoring_of(game, settings)
    only_the_outcome = pays_only_the_outcome(game, settings)
    return Outline(
        least=scoring.least,
        most=scoring.most,
        zero_sum=only_the_outcome and settings.players > 1,
        paid_at_the_end=only_the_outcome,
        longest_game=min(settings.longest_game or NO_LIMIT, NO_LIMIT),
        most_chance_moves=NO_LIMIT,
    )


def measured(nodes: list[Node]) -> Outline:
    """What is true of a tree with these nodes, in which each comes after its parent."""
    ends = [node for node in nodes if node.position.seat == OVER]
    returns = [end.position.returns for end in ends]
    movers = {node.history: node.position.seat for node in nodes}
    chance_moves: dict[tuple[int, ...], int] = {(): 0}
    for node in nodes[1:]:
        parent = node.history[:-1]
        chance_moves[node.history] = chance_moves[parent] + (movers[parent] == CHANCE)
    return Outline(
        least=min(map(min, returns)),
        most=max(map(max, returns)),
        zero_sum=all(math.isclose(sum(each), 0, abs_tol=1e-9) for each in returns),
        paid_at_the_end=not any(any(n.position.rewards) for n in nodes if n.position.seat != OVER),
        longest_game=max(len(end.history) - chance_moves[end.history] for end in ends),
        most_chance_moves=max(chance_moves.values()),
    )
