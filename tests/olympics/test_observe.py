"""What a seat sees: a position worked out from the rules, and nothing that is hidden."""

import pytest
from hypothesis import given

import parlour
from tests import oracle
from tests.olympics.test_rules import Lockstep, tables


def test_every_field_of_one_position():
    games = parlour.batch("Olympics-v0", 1, slots=3, cards=9, view="history")
    games.reset(options={"deal": [9, 2, 1, 8, 3, 7, 5, 4, 6]})
    # Seat 0 lays the 5 in the middle. Seat 1 puts the 2 under the stack, and passes on the 4.
    for action in 1, 3, 3:
        turn = games.step([action])
    expected = {
        "face_up": [[0, 1, 0], [0, 0, 0]],
        "low": [[0, 0.5, 0.5], [0, 0, 0]],
        "high": [[0.5, 0.5, 1], [1, 1, 1]],
        "fits": [[1, 0, 0], [1, 1, 1]],
        "hand": [0.4],
        "phase": [0, 1, 0, 0],
        "to_move": [1, 0],
        "unseen": [1, 0, 1, 0, 0, 1, 1, 1, 1],
        "depth": [0, 2 / 3, 0, 0, 0, 0, 0, 0, 0],
        "passes": [1 / 12],
    }
    oracle.assert_fields(games, turn.observation[0], expected, besides="rows")
    waiting = {name: expected[name][::-1] for name in ["face_up", "low", "high", "fits", "to_move"]}
    oracle.assert_fields(games, oracle.every_view(games)[0, 1], expected | waiting, besides="rows")


def test_the_table_view_is_the_start_of_the_history_view():
    table, history = (
        parlour.batch("Olympics-v0", 16, seed=0, view=v) for v in ["table", "history"]
    )
    table.reset(), history.reset()
    for _ in range(60):
        actions = table.bot_actions("proportional")
        short, long = table.step(actions).observation, history.step(actions).observation
        assert (short == long[:, : short.shape[1]]).all()


@oracle.examples(40)
@given(tables(), oracle.habits, oracle.rngs)
def test_where_the_unseen_cards_lie_changes_nothing_that_a_seat_is_given(table, habits, rng):
    deal, settings = table
    settings = settings | {"view": "history"}
    game = Lockstep(deal, **settings)
    model = game.play(habits, rng, steps=rng.randrange(20))
    unseen = [card for card in deal if card not in model.seen]
    moved = dict(zip(unseen, unseen[1:] + unseen[:1], strict=True))
    deals = deal, [moved.get(card, card) for card in deal]
    twins = oracle.Twins("Olympics-v0", deals, ["random", "proportional"], **settings)
    twins.assert_alike()
    assert twins.differ_in_truth() or len(unseen) < 2
    for action in game.actions:
        twins.step(action)
        if any(turn.done[0] for turn in twins.turns):  # A draw tells that no loose card fits.
            break
        twins.assert_alike()


@pytest.mark.parametrize("settings", [{}, {"players": 6, "slots": 16, "cards": 127}], ids=str)
def test_observations_and_hidden_states_are_float32_within_0_and_1(settings):
    games = parlour.batch("OlympicsAdvanced-v0", 16, seed=0, view="history", **settings)
    oracle.assert_float32_within_0_and_1(games)


def test_the_manual_has_the_layout_the_settings_and_the_ids():
    oracle.assert_documented("olympics", parlour.batch("Olympics-v0", 1, view="history").layout)
