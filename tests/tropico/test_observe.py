"""What a seat sees: positions worked out from the rules, and nothing that is hidden."""

import numpy as np
import pytest
from hypothesis import given

import parlour
from tests import oracle
from tests.tropico.test_rules import Lockstep, tables

SMALL = {
    "covers": 3,
    "colours": 2,
    "deck": [("animal", 2, 0, 0), ("swap_places", 0, 1, 0), ("lift", 0, 0, 0)],
    "max_rounds": 10,
}
DEAL = {"animals": [2, 0, 1], "covers": [0, 1, 2], "order": [0, 1, 2]}
NOTHING = [0, 0, 0]
SECOND_ROUND = {  # As seat 1 sees it. Seat 0 won the first card.
    "card_kind": [0, 1, 0, 0],
    "card_animal": [1, 0, 0],
    "card_colours": [[0, 1], [1, 0]],
    "rounds_left": [0.8],
    "scores": [0, 1 / 3],
    "turner": [1, 0],
}


def assert_seen_after(actions, expected, **settings):
    games = parlour.batch("Tropico-v0", 1, on_illegal="raise", **SMALL, **settings)
    games.reset(options={"deal": DEAL})
    for action in actions:
        turn = games.step([action])
    oracle.assert_fields(games, turn.observation[0], expected, besides="places")


def test_every_field_as_the_counters_are_studied():
    expected = {
        "colour": [[1, 0], [0, 1], [1, 0]],
        "in_event": [1, 1, 1],
        "known": [1, 1, 1],
        "counter": [[0, 0, 1], [1, 0, 0], [0, 1, 0]],
        "step": [1, 0, 0, 0, 0, 0],
        "event": [1, 0, 0, 0, 0],
        "rounds_left": [1],
        "turner": [0, 1],
    }
    assert_seen_after([3], expected)


def test_every_field_as_a_swap_of_places_is_watched():
    expected = SECOND_ROUND | {
        "colour": [[1, 0], [1, 0], [0, 1]],
        "in_event": [0, 1, 1],
        "step": [1, 0, 0, 0, 0, 0],
        "event": [0, 1, 0, 0, 0],
        "actor": [1, 0],
    }
    assert_seen_after([3, 3, 0, 3, 3, 1, 2, 3], expected)


def test_every_field_of_a_notebook_during_the_second_pick():
    expected = SECOND_ROUND | {
        "colour": [[1, 0], [0, 1], [1, 0]],
        "picked": [0, 1, 0],
        "known": [1, 1, 0],
        "counter": [[0, 0, 1], [1, 0, 0], NOTHING],
        "wanted": [0, 1, 0],
        "age": [0, 1 / 4, 0],
        "to_come": [0, 1 / 2, 0],
        "step": [0, 0, 0, 1, 0, 0],
        "unturned": [1 / 2, 0, 0],
    }
    assert_seen_after([2, 2, 0, 1], expected, notebook=2)


def twins_of(deals, **settings):
    notebooks = np.ravel(settings.get("notebook"))
    bots = ["random"] if None in notebooks else ["random", "recent", "card_counter"]
    return oracle.Twins("Tropico-v0", deals, bots, **settings)


@oracle.examples(30)
@given(tables(), oracle.habits, oracle.rngs)
def test_the_order_of_the_unturned_cards_is_hidden(table, habits, rng):
    deal, settings = table
    game = Lockstep(deal, **settings)
    turned = game.play(habits, rng, steps=40).rounds
    order = deal["order"][:turned] + deal["order"][turned:][::-1]
    twins = twins_of([deal, deal | {"order": order}], **settings)
    twins.assert_alike()
    for action in game.actions:
        twins.step(action)
        twins.assert_alike()


@pytest.mark.parametrize("notebook", [None, 0, 3, 7, (None, 2)], ids=str)
@pytest.mark.parametrize("picks", ["player", "random"])
def test_counters_that_are_neither_shown_nor_in_a_notebook_are_hidden(notebook, picks):
    """Animals 0 and 1 change places between the deals. The seats forget them, and leave them be."""
    deck = {"animal": 1, "swap_places": 2}
    if picks == "player":  # Else the table might lift one of the two.
        deck |= {"lift": 1, "swap_covers": 1}
    deal = {
        "covers": range(9),
        "order": np.random.default_rng(0).permutation(9 * sum(deck.values())),
    }
    deals = [deal | {"animals": [*first, *range(2, 9)]} for first in [(0, 1), (1, 0)]]
    twins = twins_of(deals, deck=deck, notebook=notebook, picks=picks, colours=2, diagnostics=True)
    assert (twins.turns[0].observation != twins.turns[1].observation).any()  # The study shows it.
    rng, studying, compared = np.random.default_rng(0), True, 0
    while not (turn := twins.turns[0]).done[0]:
        fields = twins.games[0].layout.split(turn.observation[0])
        studying &= not fields["card_kind"].any()
        if not studying:
            twins.assert_alike()
            compared += 1
        legal, secret = turn.mask[0] == 1, np.append(turn.info["animals"][0] < 2, False)
        wish = legal & (secret if studying else ~secret)
        twins.step(rng.choice(np.flatnonzero(wish if wish.any() else legal)))
    assert compared > 20 and twins.differ_in_truth()


def test_covers_of_one_colour_look_the_same():
    deal = {"animals": range(9), "order": range(53, -1, -1)}
    twins = twins_of([deal | {"covers": np.roll(range(9), n)} for n in (0, 3)], notebook=3)
    while not twins.turns[0].done[0]:
        twins.assert_alike()
        twins.step(twins.games[0].bot_actions("recent")[0])


def test_a_solitaire_seat_does_not_see_its_score():
    games = parlour.batch("TropicoBlind-v0", 1, seed=0, autoreset=False, diagnostics=True)
    games.reset()
    games = games.select([0, 0])
    turn, returns = games.observe(), 0
    while not turn.done.all():
        right = turn.info["right_place"][0]
        turn = games.step([right, (right + 1) % 9] if right >= 0 else [9, 9])
        returns += turn.rewards[:, 0]
        assert (turn.observation[0] == turn.observation[1]).all()
    assert returns.tolist() == [54, -54 / 8]


@pytest.mark.parametrize(
    "settings", [{}, {"players": 6, "covers": 32, "notebook": 30}, {"players": 1}], ids=str
)
def test_observations_and_hidden_states_are_float32_within_0_and_1(settings):
    games = parlour.batch("Tropico-v0", 16, seed=0, **settings)
    oracle.assert_float32_within_0_and_1(games)


def test_the_hidden_state_starts_with_each_places_animal_and_colour():
    games = parlour.batch("Tropico-v0", 1, **SMALL)
    games.reset(options={"deal": DEAL})
    for action in 3, 3, 0, 3, 3, 1, 2:
        games.step([action])
    state = games.hidden_state()[0]
    assert state[:9].reshape(3, 3).argmax(1).tolist() == [2, 1, 0]
    assert state[9:15].reshape(3, 2).argmax(1).tolist() == [0, 0, 1]


def test_the_manual_has_the_layout_the_settings_and_the_ids():
    oracle.assert_documented("tropico", parlour.batch("Tropico-v0", 1).layout)
