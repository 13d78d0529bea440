"""The rules of Mémo Tropico, for one game at a time."""

from parlour.kit import CHANCE, NOBODY, Array, State, bits, finish, kernel, seat_after
from tropico_env.deck import ANIMAL, GUESSED, LIFT, STUDY, SWAP_PLACES
from tropico_env.settings import NO_NOTEBOOK
from tropico_env.state import DROP, FIRST_PICK, GUESS, MISTAKE, ROLL, SECOND_PICK, WATCH


@kernel
def start(state: State, box: State, deal: Array) -> None:
    for place in range(state.covers):
        state.animal[place] = deal[place]
        state.colour[place] = deal[state.covers + place] % state.colours
    for depth in range(state.deck_size):
        state.stack[depth] = box.stack[deal[2 * state.covers + depth]]
    happen(state, STUDY, NOBODY, bits.first_n(state.covers))
    if state.studies_each:
        state.event_places = bits.only(0)
    go_on(state, 0)


@kernel
def legal(state: State) -> int:
    if state.step == WATCH:
        return bits.only(state.covers)
    if state.step == DROP:
        return int(state.notebooks[state.seat])
    if state.step == GUESS:
        return possible_places(state) if state.notebook_guesses else bits.first_n(state.covers)
    if state.step == FIRST_PICK:
        return places_of_colour(state, state.card.first_colour)
    if state.step == SECOND_PICK:
        return places_of_colour(state, state.card.second_colour) & ~bits.only(state.picked)
    if state.step == ROLL:
        return bits.first_n(10)
    return bits.without_lowest(bits.first_n(state.covers))  # A mistake, by 1 or more.


@kernel
def step(state: State, action: int) -> None:
    taking_in = 0  # The first seat that has yet to take the last event in.
    if state.step == WATCH:
        taking_in = state.seat + 1
        if state.studies_each and state.event == STUDY:
            taking_in = study_next_place(state)
    elif state.step == DROP:
        state.notebooks[state.seat] &= ~bits.only(action)
        taking_in = state.seat
    elif state.step == GUESS:
        guess(state, action)
        if state.over:
            return
        if not state.show_guesses:
            taking_in = state.players
    elif state.step in (ROLL, MISTAKE):
        deceive(state, action)
        return
    elif state.card.kind == LIFT:
        happen(state, LIFT, picker(state), bits.only(action))
    elif state.step == FIRST_PICK:
        state.picked, state.step = action, SECOND_PICK
        return
    else:
        swap(state, state.picked, action)
    go_on(state, taking_in)


@kernel
def study_next_place(state: State) -> int:
    """Move the study on, and return the seat that takes it in: the next, after the last place."""
    place = bits.lowest(state.event_places) + 1
    if place < state.covers:
        state.event_places = bits.only(place)
        return int(state.seat)
    state.event_places = bits.only(0)
    return int(state.seat + 1)


@kernel
def go_on(state: State, taking_in: int) -> None:
    """Let the seats from `taking_in` up take the last event in; then go on with the round."""
    for seat in range(taking_in, state.players):
        if state.memory[seat] == NO_NOTEBOOK:
            state.seat, state.step = seat, WATCH
            return
        if bits.count(state.notebooks[seat]) > state.memory[seat]:
            state.seat, state.step = seat, DROP
            return
    if not state.card_up:
        turn_card(state)
        if state.card.kind != ANIMAL:
            begin_action(state)
            return
    state.seat, state.step = CHANCE if state.notebook_guesses else guesser(state), GUESS


@kernel
def turn_card(state: State) -> None:
    state.card = state.stack[state.top]
    state.top = state.top + 1 if state.top + 1 < state.deck_size else 0
    state.in_stack -= 1
    if state.turned < state.deck_size:  # Cards that were put back come after all the others.
        state.unturned[state.card.named] -= 1
    if state.turned:
        state.turner = seat_after(state, state.turner)
    state.turned += 1
    state.card_up, state.misses = True, 0


@kernel
def begin_action(state: State) -> None:
    """If the card's action may deceive, chance settles that before the picks."""
    state.feint, state.mistake, state.chance = False, 0, 0
    if state.card.kind == SWAP_PLACES:
        state.chance = state.feints
    elif state.card.kind == LIFT:
        state.chance = state.mistakes
    if state.chance > 0:
        state.seat, state.step = CHANCE, ROLL
    else:
        begin_picks(state)


@kernel
def deceive(state: State, move: int) -> None:
    """Chance rolls the decimal digits of a number in [0, 1), until it is known to be under the
    chance of a deceit or not. Then, for a mistake, it chooses the animal."""
    if state.step == MISTAKE:
        state.mistake = move
    else:
        state.chance = 10 * state.chance - move
        if 0 < state.chance < 1:
            return
        if state.chance >= 1 and state.card.kind == LIFT:
            state.step = MISTAKE
            return
        state.feint = state.chance >= 1
    begin_picks(state)


@kernel
def begin_picks(state: State) -> None:
    state.seat, state.step = CHANCE if state.random_picks else state.turner, FIRST_PICK


@kernel
def swap(state: State, a: int, b: int) -> None:
    both = bits.only(a) | bits.only(b)
    state.colour[a], state.colour[b] = state.colour[b], state.colour[a]
    if state.card.kind == SWAP_PLACES and not state.feint:
        state.animal[a], state.animal[b] = state.animal[b], state.animal[a]
        state.shown_at[a], state.shown_at[b] = state.shown_at[b], state.shown_at[a]
        state.moves[a], state.moves[b] = state.moves[b] + 1, state.moves[a] + 1
        for seat in range(state.players):  # Entries follow their counters.
            if bits.count(state.notebooks[seat] & both) == 1:
                state.notebooks[seat] ^= both
    happen(state, state.card.kind, picker(state), both)


@kernel
def guess(state: State, answer: int) -> None:
    state.seat = guesser(state)  # A guess that chance makes for a seat is the seat's own.
    if state.asks_what:
        right = state.animal[state.card.named] == answer
    else:
        right = state.animal[answer] == state.card.named
    if state.reward_guesses:
        state.rewards[state.seat] += 1.0 if right else -1.0 / (state.covers - 1)
    state.scores[state.seat] += right
    state.misses += not right
    if state.misses == state.players:
        state.stack[(state.top + state.in_stack) % state.deck_size] = state.card
        state.in_stack += 1
    if right or state.misses == state.players:
        end_round(state)
    if state.show_guesses:
        happen(state, GUESSED, state.seat, bits.only(answer))


@kernel
def end_round(state: State) -> None:
    state.card_up = False
    won = state.scores[state.seat] == state.cards_to_win
    if won or state.in_stack == 0 or state.turned == state.max_rounds:
        finish(state, leader(state) if state.players > 1 else NOBODY, not state.reward_guesses)


@kernel
def leader(state: State) -> int:
    """The seat with the most cards, or NOBODY in a tie."""
    best, most = NOBODY, -1
    for seat in range(state.players):
        if state.scores[seat] >= most:
            best, most = seat if state.scores[seat] > most else NOBODY, state.scores[seat]
    return best


@kernel
def happen(state: State, event: int, actor: int, places: int) -> None:
    """An event. All but a swap of places show their counters, and the notebooks get those."""
    state.event, state.actor, state.event_places = event, actor, places
    if state.over:  # Nobody takes in the event that ends the game.
        return
    state.events += 1
    if event != SWAP_PLACES and not state.mistake:
        for seat in range(state.players):
            if state.memory[seat] != NO_NOTEBOOK:
                state.notebooks[seat] |= places
        while places:
            place, places = bits.lowest(places), bits.without_lowest(places)
            state.shown_at[place], state.moves[place] = state.events, 0


@kernel
def shown_animal(state: State, place: int) -> int:
    """The animal that the last event showed on one of its places, which may be a mistake."""
    animal = state.animal[place] + state.mistake
    return int(animal - state.covers if animal >= state.covers else animal)


@kernel
def remembering(state: State) -> bool:
    return state.step in (WATCH, DROP)


@kernel
def picker(state: State) -> int:
    return int(NOBODY if state.random_picks else state.turner)


@kernel
def guesser(state: State) -> int:
    return seat_after(state, state.turner, state.misses)


@kernel
def possible_places(state: State) -> int:
    """Where the card's animal may be, going by the guesser's notebook."""
    notebook = entries = state.notebooks[guesser(state)]
    while entries:
        place, entries = bits.lowest(entries), bits.without_lowest(entries)
        if state.animal[place] == state.card.named:
            return bits.only(place)
    return int(bits.first_n(state.covers) & ~notebook)


@kernel
def places_of_colour(state: State, colour: int) -> int:
    places = 0
    for place in range(len(state.colour)):  # A fixed length, so that this is unrolled.
        places |= (state.colour[place] == colour) << place
    return places & bits.first_n(state.covers)
