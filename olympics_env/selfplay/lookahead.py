"""Every way in which a move can turn out, for self-play's look at the next card."""

import numpy as np

from olympics_env.observe import mark_unseen
from olympics_env.rules import place_in_stack
from olympics_env.state import OFFERED
from parlour import Batch, Turn
from parlour.kit import Array, State, compiled, kernel


def play_each_card(games: Batch, which: Array, actions: Array) -> tuple[Array, Turn]:
    """Play each legal action in copies of its game: one for each card that it may turn up.

    Returns the index in `which` of each copy, and the copies' turn. Those of one action are equally
    likely, as far as the seats can tell.
    """
    states = games.states().take(which)
    unseen = np.zeros((len(which), states["cards"][0] + 1), np.bool_)
    compiled(_list_cards)(states, actions, unseen)
    origins, cards = np.nonzero(unseen)
    copies = games.select(which[origins])
    stacked = states.take(origins)
    compiled(_stack_the_deck)(stacked, actions[origins], cards.copy())
    copies.load(stacked)
    return origins, copies.step(actions[origins])


@kernel
def _list_cards(states: Array, actions: Array, unseen: Array) -> None:
    """Mark the cards that each action may turn up, or card 0 if it turns up no new one."""
    for i in range(len(states)):
        state, action = states[i], actions[i]
        draws = action > state.slots or state.phase == OFFERED
        if action < state.slots or (draws and state.unseen):
            mark_unseen(state, unseen[i])
        else:
            unseen[i, 0] = True


@kernel
def _stack_the_deck(states: Array, actions: Array, cards: Array) -> None:
    for i in range(len(states)):
        state, action, card = states[i], actions[i], cards[i]
        if action < state.slots:
            _replace(state, card, state.rows[state.seat, action])
            state.rows[state.seat, action] = card
        elif card:
            _replace(state, card, state.stack[place_in_stack(state, 1)])
            state.stack[place_in_stack(state, 1)] = card


@kernel
def _replace(state: State, card: int, other: int) -> None:
    """Put `other` where the unseen `card` lies."""
    for depth in range(1, state.unseen + 1):
        if state.stack[place_in_stack(state, depth)] == card:
            state.stack[place_in_stack(state, depth)] = other
    for seat in range(state.players):
        for slot in range(state.slots):
            if state.rows[seat, slot] == card:
                state.rows[seat, slot] = other
