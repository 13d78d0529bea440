"""The yardstick bots. test_rules.py also holds them to the plain model at every step."""

import pytest

import parlour
from tests import oracle
from tests.olympics.test_rules import Lockstep, laid_out

PASS, DISCARD = 8, 9


def test_proportional_opens_with_five_cards_to_a_slot():
    slots = [laid_out({}, then=card).games.bot_actions("proportional")[0] for card in range(1, 40)]
    assert slots == [slot for slot in range(8) for _ in range(5)][:39]


@pytest.mark.parametrize(
    ("card", "action"),
    [(2, PASS), (6, 1), (8, PASS), (11, 4), (19, 4), (20, 5), (28, 5), (30, 7), (39, 7)],
)
def test_proportional_in_the_rulebooks_row(card, action):
    game = laid_out({0: 3, 2: 7, 3: 10, 6: 29}, then=card)
    assert game.games.bot_actions("proportional")[0] == action


@pytest.mark.parametrize(("taken_out", "action"), [(30, DISCARD), (10, PASS)])
def test_proportional_discards_only_what_fits_the_next_row(taken_out, action):
    rest = [card for card in range(1, 40) if card not in (taken_out, 20)]
    game = Lockstep([*rest[:8], taken_out, *rest[8:15], 20, *rest[15:]], advanced=True)
    game.step(0, PASS, 0)  # Seat 0 has the 20 on the far left, and seat 1 trades.
    assert game.games.bot_actions("proportional")[0] == action


def test_random_is_uniform_over_the_legal_actions():
    games = laid_out({0: 3, 2: 7, 3: 10, 6: 29}, then=12).games.select([0] * 3000, seed=0)
    oracle.assert_uniform(games.bot_actions("random"), [4, 5, PASS])


def test_an_unknown_bot_is_named_with_the_known_ones():
    with pytest.raises(ValueError, match=r"'random', 'proportional'.* not 'recent'"):
        laid_out({}, then=1).games.bot_actions("recent")


@pytest.mark.parametrize(
    ("players", "advanced", "percent"),
    [(2, False, 61), (3, False, 49), (4, False, 41), (2, True, 54)],
)
def test_seat_0s_share_of_proportionals_games_against_itself(players, advanced, percent):
    bots = ["proportional"] * players
    result = parlour.match("Olympics-v0", bots, 40_000 * players, advanced=advanced)
    oracle.assert_about(result.seat_win_rate[0], percent)


def test_random_mostly_draws_with_itself_and_hardly_ever_beats_proportional():
    oracle.assert_about(parlour.match("Olympics-v0", ["random"] * 2, 40_000).draw_rate[0], 66)
    assert parlour.match("Olympics-v0", ["random", "proportional"], 40_000).win_rate[0].high < 0.01
