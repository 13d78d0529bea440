"""Every way in which a move can turn out, for self-play's look at the next card."""

import numpy as np

from olympics_env.rules import mark_unseen, place_in_stack
from olympics_env.state import OFFERED
from parlour.engine.compiler import compiled, kernel
from parlour.engine.core import Turn
from parlour.engine.record import Array, Record
from parlour.interfaces.batch import Batch


def outcomes(games: Batch, which: Array, actions: Array) -> tuple[Array, Turn]:
    """Play each legal action in copies of its game: one for each card that it may turn up.

    Returns the index in `which` of each copy, and the copies' turn. Those of one action are equally
    likely, as far as the seats can tell.
    """
    records = games._engine.games.take(which)
    unseen = np.zeros((len(which), records["cards"][0] + 1), np.bool_)
    compiled(_list_cards)(records, actions, unseen)
    origins, cards = np.nonzero(unseen)
    copies = games.select(which[origins], autoreset=False)
    compiled(_stack_the_deck)(copies._engine.games, actions[origins], cards.copy())
    return origins, copies.step(actions[origins])


@kernel
def _list_cards(games: Array, actions: Array, unseen: Array) -> None:
    """Mark the cards that each action may turn up, or card 0 if it turns up no new one."""
    for i in range(len(games)):
        game, action = games[i], actions[i]
        draws = action > game.slots or game.phase == OFFERED
        if action < game.slots or (draws and game.unseen):
            mark_unseen(game, unseen[i])
        else:
            unseen[i, 0] = True


@kernel
def _stack_the_deck(games: Array, actions: Array, cards: Array) -> None:
    for i in range(len(games)):
        game, action, card = games[i], actions[i], cards[i]
        if action < game.slots:
            _replace(game, card, game.rows[game.seat, action])
            game.rows[game.seat, action] = card
        elif card:
            _replace(game, card, game.stack[place_in_stack(game, 1)])
            game.stack[place_in_stack(game, 1)] = card


@kernel
def _replace(game: Record, card: int, other: int) -> None:
    """Put `other` where the unseen `card` lies."""
    for depth in range(1, game.unseen + 1):
        if game.stack[place_in_stack(game, depth)] == card:
            game.stack[place_in_stack(game, depth)] = other
    for seat in range(game.players):
        for slot in range(game.slots):
            if game.rows[seat, slot] == card:
                game.rows[seat, slot] = other
