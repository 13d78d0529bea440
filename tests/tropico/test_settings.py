"""Settings, decks and fixed deals: what is allowed works, and the rest is named in an error."""

import dataclasses
import json
import pickle

import numpy as np
import pytest

import parlour
from tropico_env.settings import Settings

DEAL = {"animals": list(range(9)), "covers": list(range(8, -1, -1)), "order": list(range(54))}
FIND = "animal", 0, 0, 0


def checked(**settings):
    return parlour.batch("Tropico-v0", 1, **settings).settings


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"players": 0}, ValueError, "players .* 1 to 6, not 0"),
        ({"players": 7}, ValueError, "players .* 1 to 6, not 7"),
        ({"players": True}, TypeError, "players .* 1 to 6, not True"),
        ({"covers": 1}, ValueError, "covers .* 2 to 32, not 1"),
        ({"covers": 33}, ValueError, "covers .* 2 to 32, not 33"),
        ({"covers": 9.0}, TypeError, "covers .* 2 to 32, not 9.0"),
        ({"covers": 2}, ValueError, "colours .*with 2 covers.* 1 to 2, not 3"),
        ({"colours": 0}, ValueError, "colours .* 1 to 9, not 0"),
        ({"colours": 10}, ValueError, "colours .* 1 to 9, not 10"),
        ({"colors": 3}, TypeError, "'colors' .*did you mean 'colours'"),
        ({"cards_to_win": 0}, ValueError, "cards_to_win .* 1 or more, or None, not 0"),
        ({"cards_to_win": np.inf}, TypeError, "cards_to_win .* 1 or more, or None, not inf"),
        ({"max_rounds": 0}, ValueError, "max_rounds .* 1 to 30000, not 0"),
        ({"max_rounds": 30_001}, ValueError, "max_rounds .* 1 to 30000, not 30001"),
        ({"max_rounds": None}, TypeError, "max_rounds .* 1 to 30000, not None"),
        ({"notebook": -1}, ValueError, "notebook .* 0 to 9, or None, not -1"),
        ({"notebook": 10}, ValueError, "notebook .* 0 to 9, or None, not 10"),
        ({"notebook": False}, TypeError, "notebook .* 0 to 9, or None, not False"),
        ({"notebook": "33"}, TypeError, "notebook .* 0 to 9, or None, not '33'"),
        ({"notebook": [3, 10]}, ValueError, "notebook .* 0 to 9, or None, not 10"),
        ({"notebook": [3]}, ValueError, "notebook .* each of the 2 seats"),
        ({"picks": "table"}, ValueError, "picks .* 'player', 'random', not 'table'"),
        ({"show_guesses": 0}, TypeError, "show_guesses must be True or False, not 0"),
        ({"reward": "score"}, ValueError, "reward .* 'win', 'guess', not 'score'"),
        ({"reward": "win", "players": 1}, ValueError, "reward .*players=1.* 'guess', not 'win'"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_with_what_is_allowed(settings, error, message):
    with pytest.raises(error, match=message):
        checked(**settings)


@pytest.mark.parametrize(
    ("deck", "error", "message"),
    [
        (None, TypeError, "deck must be a dict of copies by kind, or a list of cards"),
        ("rulebook", TypeError, "deck must be a dict of copies by kind, or a list of cards"),
        ({}, ValueError, "cards in deck .* 1 to 4096, not 0"),
        ([], ValueError, "cards in deck .* 1 to 4096, not 0"),
        ({"lift": 456}, ValueError, "cards in deck .* 1 to 4096, not 4104"),
        ({"lift": 10**15}, ValueError, "cards in deck .* 1 to 4096"),
        ({"lift": np.int64(2**62)}, ValueError, "cards in deck .* 1 to 4096"),
        ([FIND] * 4097, ValueError, "cards in deck .* 1 to 4096, not 4097"),
        ({"lift": 2, "animal": -1}, ValueError, r"deck\['animal'\] .* 0 or more, not -1"),
        ({"lift": 1.5}, TypeError, r"deck\['lift'\] .* not 1.5"),
        ({"lifts": 1}, TypeError, "'lifts' .*did you mean 'lift'.* animal, swap_places"),
        ([FIND, ("lift", 0, 0)], TypeError, r"deck\[1\] must be \(kind, animal, first_colour, "),
        (["lift"], TypeError, r"deck\[0\] must be \(kind, "),
        ([(0, 0, 0, 0)], TypeError, r"kind of deck\[0\] .* 'animal', 'swap_places'"),
        ([("animal", 9, 0, 0)], ValueError, r"animal of deck\[0\] .* 0 to 8, not 9"),
        ([("lift", 0, 3, 0)], ValueError, r"first colour of deck\[0\] .* 0 to 2, not 3"),
        ([("swap_covers", 0, 0, -1)], ValueError, r"second colour of deck\[0\] .* 0 to 2, not -1"),
    ],
)
def test_a_bad_deck_is_named_with_what_is_allowed(deck, error, message):
    with pytest.raises(error, match=message):
        checked(deck=deck)


@pytest.mark.parametrize("kind", ["swap_places", "swap_covers"])
def test_a_swap_within_one_colour_needs_two_covers_of_it(kind):
    assert checked(covers=4, deck=[(kind, 0, 0, 0)]).cards == ((kind, 0, 0, 0),)
    with pytest.raises(ValueError, match=r"deck\[0\] swaps two covers of colour 1, but only one"):
        checked(covers=4, deck=[(kind, 0, 1, 1)])


def test_colours_that_a_kind_does_not_use_are_ignored():
    deck = [("animal", 1, None, "any"), ("lift", 1, 2, 99)]
    assert checked(deck=deck).cards == (("animal", 1, 0, 0), ("lift", 1, 2, 0))


def test_copies_are_listed_by_kind_and_then_by_animal():
    cards = checked(covers=3, colours=2, deck={"lift": 1, "swap_places": 2}).cards
    faces = (0, 0, 1), (1, 1, 0), (2, 0, 1)
    swaps = [("swap_places", *face) for face in faces for _ in range(2)]
    assert list(cards) == swaps + [("lift", *face) for face in faces]


def test_the_rulebooks_deck_has_27_animal_cards_and_9_of_each_action():
    kinds = [kind for kind, *_ in checked().cards]
    assert kinds == ["animal"] * 27 + ["swap_places"] * 9 + ["lift"] * 9 + ["swap_covers"] * 9


def test_settings_keep_nothing_that_the_caller_may_change():
    deck, notebook = [["lift", 0, 1, 0]], [1, 2]
    settings = checked(deck=deck, notebook=notebook)
    deck[0][1] = notebook[0] = 99
    assert (settings.cards, settings.notebook) == ((("lift", 0, 1, 0),), (1, 2))


@pytest.mark.parametrize("deck", [{"lift": np.int8(100)}, [("lift", np.int8(1), np.int8(2), 0)]])
def test_settings_survive_json_and_pickle(deck):
    settings = checked(deck=deck, covers=np.int8(32), notebook=np.array([1, 2]))
    as_json = json.loads(json.dumps(dataclasses.asdict(settings)))
    assert len({settings, checked(**as_json), pickle.loads(pickle.dumps(settings))}) == 1


@pytest.mark.parametrize(
    ("deal", "error", "message"),
    [
        (list(range(9)), TypeError, "deal must be a dict with the keys animals, covers, order"),
        ({"animals": range(9)}, ValueError, r"keys animals, covers, order, not \['animals'\]"),
        (DEAL | {"stack": []}, ValueError, "keys animals, covers, order, not .*'stack'"),
        (DEAL | {"animals": range(1, 10)}, ValueError, r"deal\['animals'\] .* 0\.\.8: it lacks 0"),
        (DEAL | {"covers": [0, 1, 2] * 3}, ValueError, r"deal\['covers'\] .* 0\.\.8: it lacks 3"),
        (DEAL | {"order": range(9)}, ValueError, r"deal\['order'\] .* 0\.\.53: it has 9 items"),
        (DEAL | {"order": None}, TypeError, r"deal\['order'\] .* 0\.\.53, not None"),
    ],
)
def test_a_bad_deal_is_refused_and_the_game_goes_on(deal, error, message):
    games = parlour.batch("Tropico-v0", 1)
    games.reset()
    before = games.hidden_state()
    with pytest.raises(error, match=message):
        games.reset(options={"deal": deal})
    assert (games.hidden_state() == before).all()


def test_a_deal_is_written_back_the_same():
    assert checked().write_deal(checked().read_deal(DEAL)) == DEAL


def test_a_deck_that_settings_share_cannot_be_edited():
    deck = Settings().deck
    with pytest.raises(TypeError, match="edit a copy"):
        deck["animal"] = 1
    with pytest.raises(TypeError, match="edit a copy"):
        deck.update(animal=1)
    assert Settings(deck=deck | {"animal": 1}).deck["animal"] == 1
    assert hash(pickle.loads(pickle.dumps(deck))) == hash(deck)
