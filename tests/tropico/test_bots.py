"""The yardstick bots. test_rules.py also holds them to the plain model at every step."""

import pytest

import parlour
from tests import oracle
from tests.tropico.test_rules import Lockstep, find

BOTS = ["recent", "card_counter"]


def five_covers(*deck, notebook):
    """Solitaire with animal `i` on place `i`, and these cards from the top."""
    deal = {"animals": [*range(5)], "covers": [*range(5)], "order": [*range(len(deck))]}
    return Lockstep(deal, players=1, covers=5, colours=2, deck=list(deck), notebook=notebook)


def drops(game):
    """The place that each of the two bots would drop."""
    return [game.games.bot_actions(bot)[0] for bot in BOTS]


def choices(game, bot):
    return game.games.select([0] * 3000, seed=0).bot_actions(bot)


def test_recent_drops_the_oldest_entry_and_card_counter_the_one_with_fewest_cards_to_come():
    game = five_covers(*map(find, [4, 0, 1, 1, 2, 2, 3]), notebook=2)
    assert drops(game) == [0, 0]  # All are as old, and animals 0, 3 and 4 have one card each.
    game.step(0)
    assert drops(game) == [1, 3]
    game.step(1, 4, 0)  # The notebook keeps 2 and 3, and a wrong guess adds 0.
    assert drops(game) == [2, 3]  # Animals 0 and 3 tie, and 3 is older.


def test_card_counter_spares_the_cards_animal_unless_it_is_the_only_entry():
    deck = ("lift", 0, 0, 0), find(1), find(1)
    game = five_covers(*deck, notebook=1)
    game.step(0, 2, 3, 4, 0)  # Keep place 1, and lift the card's animal, whose last card this is.
    assert drops(game) == [1, 1]
    game = five_covers(*deck, notebook=0)
    game.step(0, 1, 2, 3, 4, 0)
    assert drops(game) == [0, 0]


@pytest.mark.parametrize("bot", BOTS)
@pytest.mark.parametrize(("animal", "guesses"), [(3, [3]), (2, [0, 2, 4])])
def test_a_bot_guesses_from_its_notebook_or_else_uniformly_outside_it(bot, animal, guesses):
    game = five_covers(find(animal), notebook=2)
    game.step(0, 2, 4)
    oracle.assert_uniform(choices(game, bot), guesses)


@pytest.mark.parametrize("bot", ["random", *BOTS])
def test_a_bot_picks_uniformly(bot):
    game = five_covers(("swap_places", 0, 0, 0), notebook=2)
    game.step(0, 1, 3)
    oracle.assert_uniform(choices(game, bot), [0, 2, 4])
    game.step(2)
    oracle.assert_uniform(choices(game, bot), [0, 4])


@pytest.mark.parametrize("bot", BOTS)
def test_a_bot_refuses_a_seat_without_a_notebook(bot):
    with pytest.raises(ValueError, match="need a notebook, and seat 0 has notebook=None"):
        five_covers(find(0), notebook=None).games.bot_actions(bot)


def test_an_unknown_bot_is_named_with_the_known_ones():
    with pytest.raises(ValueError, match=r"'random', 'recent', 'card_counter'.* not 'latest'"):
        five_covers(find(0), notebook=2).games.bot_actions("latest")


def test_seat_0s_share_of_recents_games_against_itself():
    result = parlour.match("TropicoNotebook-v0", ["recent"] * 2, games=80_000)
    oracle.assert_about(result.seat_win_rate[0], 52.5, digits=1)


@pytest.mark.parametrize("id", ["Tropico-v0", "TropicoNotebook-v0"])
def test_card_counter_beats_recent_whatever_the_agents_memory(id):
    result = parlour.match(id, ["card_counter", "recent"], games=40_000)
    oracle.assert_about(result.win_rate[0], 66)


@pytest.mark.parametrize("bot", BOTS)
def test_seat_0_always_wins_when_nothing_is_forgotten(bot):
    result = parlour.match("Tropico-v0", [parlour.Player(bot, notebook=9)] * 2, games=4000)
    assert result.seat_win_rate[0].mean == 1
