"""The rules of Mémo Tropico, for one game at a time."""

from parlour.engine import bits
from parlour.engine.compiler import kernel
from parlour.engine.record import NOBODY, TABLE, Array, Record, finish, seat_after
from tropico_env.deck import ANIMAL, LIFT, SWAP_PLACES
from tropico_env.settings import NO_NOTEBOOK
from tropico_env.state import (
    DROP,
    FIRST_COLOUR,
    FIRST_PICK,
    GUESS,
    GUESSED,
    KIND,
    NAMED,
    SECOND_COLOUR,
    SECOND_PICK,
    STUDY,
    WATCH,
)


@kernel
def start(game: Record, box: Record, deal: Array) -> None:
    for place in range(game.covers):
        game.animal[place] = deal[place]
        game.colour[place] = deal[game.covers + place] % game.colours
    for depth in range(game.deck_size):
        copy_card(box.stack[deal[2 * game.covers + depth]], game.stack[depth])
    happen(game, STUDY, NOBODY, bits.first_n(game.covers))
    go_on(game, 0)


@kernel
def legal(game: Record) -> int:
    if game.step == WATCH:
        return bits.only(game.covers)
    if game.step == DROP:
        return int(game.notebooks[game.seat])
    if game.step == GUESS:
        return bits.first_n(game.covers)
    if game.step == FIRST_PICK:
        return places_of_colour(game, game.card[FIRST_COLOUR])
    return places_of_colour(game, game.card[SECOND_COLOUR]) & ~bits.only(game.picked)


@kernel
def step(game: Record, place: int) -> None:
    taking_in = 0  # The first seat that has yet to take the last event in.
    if game.step == WATCH:
        taking_in = game.seat + 1
    elif game.step == DROP:
        game.notebooks[game.seat] &= ~bits.only(place)
        taking_in = game.seat
    elif game.step == GUESS:
        guess(game, place)
        if game.over:
            return
        if not game.show_guesses:
            taking_in = game.players
    elif game.card[KIND] == LIFT:
        happen(game, LIFT, picker(game), bits.only(place))
    elif game.step == FIRST_PICK:
        game.picked, game.step = place, SECOND_PICK
        return
    else:
        swap(game, game.picked, place)
    go_on(game, taking_in)


@kernel
def go_on(game: Record, taking_in: int) -> None:
    """Let the seats from `taking_in` up take the last event in; then go on with the round."""
    for seat in range(taking_in, game.players):
        if game.memory[seat] == NO_NOTEBOOK:
            game.seat, game.step = seat, WATCH
            return
        if bits.count(game.notebooks[seat]) > game.memory[seat]:
            game.seat, game.step = seat, DROP
            return
    if not game.card_up:
        turn_card(game)
        if game.card[KIND] != ANIMAL:
            game.seat, game.step = TABLE if game.random_picks else game.turner, FIRST_PICK
            return
    game.seat, game.step = seat_after(game, game.turner, game.misses), GUESS


@kernel
def turn_card(game: Record) -> None:
    copy_card(game.stack[game.top], game.card)
    game.top = game.top + 1 if game.top + 1 < game.deck_size else 0
    game.in_stack -= 1
    if game.turned < game.deck_size:  # Cards that were put back come after all the others.
        game.unturned[game.card[NAMED]] -= 1
    if game.turned:
        game.turner = seat_after(game, game.turner)
    game.turned += 1
    game.card_up, game.misses = True, 0


@kernel
def swap(game: Record, a: int, b: int) -> None:
    both = bits.only(a) | bits.only(b)
    game.colour[a], game.colour[b] = game.colour[b], game.colour[a]
    if game.card[KIND] == SWAP_PLACES:
        game.animal[a], game.animal[b] = game.animal[b], game.animal[a]
        game.shown_at[a], game.shown_at[b] = game.shown_at[b], game.shown_at[a]
        game.moves[a], game.moves[b] = game.moves[b] + 1, game.moves[a] + 1
        for seat in range(game.players):  # Entries follow their counters.
            if bits.count(game.notebooks[seat] & both) == 1:
                game.notebooks[seat] ^= both
    happen(game, game.card[KIND], picker(game), both)


@kernel
def guess(game: Record, place: int) -> None:
    right = game.animal[place] == game.card[NAMED]
    if game.reward_guesses:
        game.rewards[game.seat] += 1.0 if right else -1.0 / (game.covers - 1)
    game.scores[game.seat] += right
    game.misses += not right
    if game.misses == game.players:
        copy_card(game.card, game.stack[(game.top + game.in_stack) % game.deck_size])
        game.in_stack += 1
    if right or game.misses == game.players:
        end_round(game)
    if game.show_guesses:
        happen(game, GUESSED, game.seat, bits.only(place))


@kernel
def end_round(game: Record) -> None:
    game.card_up = False
    won = game.scores[game.seat] == game.cards_to_win
    if won or game.in_stack == 0 or game.turned == game.max_rounds:
        finish(game, leader(game) if game.players > 1 else NOBODY, not game.reward_guesses)


@kernel
def leader(game: Record) -> int:
    """The seat with the most cards, or NOBODY in a tie."""
    best, most = NOBODY, -1
    for seat in range(game.players):
        if game.scores[seat] >= most:
            best, most = seat if game.scores[seat] > most else NOBODY, game.scores[seat]
    return best


@kernel
def happen(game: Record, event: int, actor: int, places: int) -> None:
    """An event. All but a swap of places show their counters, and the notebooks get those."""
    game.event, game.actor, game.event_places = event, actor, places
    if game.over:  # Nobody takes in the event that ends the game.
        return
    game.events += 1
    if event != SWAP_PLACES:
        for seat in range(game.players):
            if game.memory[seat] != NO_NOTEBOOK:
                game.notebooks[seat] |= places
        while places:
            place, places = bits.lowest(places), bits.without_lowest(places)
            game.shown_at[place], game.moves[place] = game.events, 0


@kernel
def picker(game: Record) -> int:
    return int(NOBODY if game.random_picks else game.turner)


@kernel
def places_of_colour(game: Record, colour: int) -> int:
    places = 0
    for place in range(len(game.colour)):  # A fixed length, so that this is unrolled.
        places |= (game.colour[place] == colour) << place
    return places & bits.first_n(game.covers)


@kernel
def copy_card(source: Array, target: Array) -> None:
    target[0], target[1], target[2], target[3] = source[0], source[1], source[2], source[3]
