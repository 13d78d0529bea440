"""The compiled rules against the plain model, and against the rulebook's examples."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olympics_env  # noqa: F401
import parlour
from tests import oracle
from tests.olympics.model import Olympics


class Lockstep(oracle.Lockstep):
    def __init__(self, deal, on_illegal="raise", **settings):
        super().__init__("Olympics-v0", deal, settings, on_illegal)

    def make_model(self, deal, settings):
        return Olympics(deal, **settings)

    def bots(self):
        return ["random", "proportional"]

    def compare_the_rest(self):
        assert np.abs(self.games.hidden_state()[0] - self.model.hidden_state()).max() < 1e-6


@st.composite
def tables(draw):
    """A deal, and its settings."""
    players, slots = draw(oracle.between(2, 6, usual=4)), draw(oracle.between(2, 16, usual=5))
    cards = draw(oracle.between(players * slots + 1, 127, usual=players * slots + 12))
    settings = {"players": players, "slots": slots, "cards": cards}
    settings |= {"advanced": draw(st.booleans())}
    settings |= {"view": draw(st.sampled_from(["history", "table"]))}
    return draw(oracle.rngs).sample(range(1, cards + 1), cards), settings


def laid_out(slots_and_cards, then):
    """Seat 0 lays these cards in these slots, while seat 1 passes, and is offered one more."""
    top = [*slots_and_cards.values(), then]
    rest = [card for card in range(1, 40) if card not in top]
    game = Lockstep(rest[:16] + top + rest[16:])
    for slot in slots_and_cards:
        game.step(slot, game.model.PASS, game.model.PASS)
    assert (game.model.seat, game.model.hand) == (0, then)
    return game


def legal_slots(game):
    return game.turn.mask[0, :8].nonzero()[0].tolist()


@oracle.examples(120)
@given(tables(), oracle.habits, oracle.rngs)
def test_agrees_with_the_model(table, habits, rng):
    deal, settings = table
    Lockstep(deal, **settings).play(habits, rng, steps=80)


@pytest.mark.parametrize("on_illegal", ["forfeit", "random", "raise"])
@oracle.examples(15)
@given(tables(), oracle.habits, oracle.rngs)
def test_agrees_with_the_model_on_illegal_actions(on_illegal, table, habits, rng):
    deal, settings = table
    Lockstep(deal, on_illegal, **settings).play(habits, rng, steps=30, illegal_share=0.25)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"advanced": True, "view": "history"},
        {"players": 2, "slots": 2, "cards": 5, "advanced": True, "view": "history"},
        {"players": 2, "slots": 16, "cards": 127, "view": "history"},
        {"players": 6, "slots": 16, "cards": 127, "advanced": True, "view": "history"},
        {"players": 6, "slots": 16, "cards": 97, "view": "history"},
    ],
    ids=str,
)
def test_agrees_with_the_model_to_the_end(settings):
    rng, cards = random.Random(0), settings.get("cards", 39)
    game = Lockstep(rng.sample(range(1, cards + 1), cards), **settings)
    assert game.play(["bot"], rng, steps=5000).over


@pytest.mark.parametrize(("card", "slots"), [(6, [1]), (12, [4, 5]), (8, [])])
def test_where_the_rulebooks_cards_fit(card, slots):
    assert legal_slots(laid_out({0: 3, 2: 7, 3: 10, 6: 29}, then=card)) == slots


def test_the_rulebooks_winning_row_wins():
    game = laid_out(dict(enumerate([1, 16, 19, 27, 28, 33, 35])), then=39)
    game.step(7)
    assert game.turn.done[0]
    assert game.turn.rewards[0].tolist() == [1, -1]


@pytest.mark.parametrize(("last", "slot"), [(11, 4), (15, 3)])
def test_the_rulebooks_wrong_row_cannot_be_built(last, slot):
    row = dict(enumerate([2, 4, 8, 15, 11, 22, 26, 34]))
    del row[slot]
    assert legal_slots(laid_out(row, then=last)) == []


def test_a_trade_that_ruins_the_row_is_legal():
    assert legal_slots(laid_out({0: 3}, then=39)) == [1, 2, 3, 4, 5, 6, 7]


def test_the_game_is_drawn_when_no_loose_card_fits():
    game = Lockstep([4, 1, 2, 3, 5], slots=2, cards=5)
    game.step(0)  # Seat 0 has `5 _`, and passes on the 4.
    assert not game.turn.done[0]
    game.step(0)  # Seat 1 has `4 _`, and the only loose card is the 2.
    assert game.turn.done[0]
    assert game.turn.rewards[0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("players", "loose", "passes"), [(2, 1, 4), (2, 4, 8), (3, 4, 24), (6, 9, 36), (5, 6, 60)]
)
@pytest.mark.parametrize("advanced", [False, True])
def test_the_game_is_drawn_when_the_position_has_come_round_twice(players, loose, passes, advanced):
    cards = 3 * players + loose
    settings = {"players": players, "slots": 3, "cards": cards, "advanced": advanced}
    game = Lockstep(list(range(1, cards + 1)), view="history", **settings)
    game.step(2, *[game.model.PASS] * (advanced + 2 * passes - 1))
    assert not game.turn.done[0]
    game.step(game.model.PASS)
    assert game.turn.done[0]
    assert not game.turn.rewards.any() and not game.turn.won.any()


def test_a_trade_starts_the_count_of_passes_afresh():
    game = Lockstep(list(range(1, 9)), slots=3, cards=8, view="history")
    game.step(2, *[game.model.PASS] * 7)  # One short of the draw.
    game.step(game.model.legal()[0], *[game.model.PASS] * 7)
    assert not game.turn.done[0]


def every_card(games):
    """The rows, the card in hand and the stack of each game."""
    cards, in_rows = games.settings.cards, games.settings.players * games.settings.slots
    state = np.delete(games.hidden_state(), np.s_[in_rows : 2 * in_rows], 1)
    return np.rint(state[:, :cards] * (cards + 1)).astype(int)


@pytest.mark.parametrize("settings", [{}, {"players": 4, "advanced": True}], ids=str)
def test_cards_are_conserved_and_rewards_sum_to_zero(settings):
    games, ended = parlour.batch("Olympics-v0", 64, seed=0, **settings), 0
    games.reset()
    for step in range(300):
        turn = games.step(games.bot_actions("proportional" if step % 4 else "random"))
        assert (np.sort(every_card(games)) == np.arange(1, 40)).all()
        assert np.abs(turn.rewards.sum(1)).max() < 1e-6
        ended += turn.done.sum()
    assert ended > 64


def test_every_deal_is_as_likely_as_any_other():
    games = parlour.batch("Olympics-v0", 12_000, seed=0, slots=2, cards=5)
    games.reset()
    oracle.assert_uniform(every_card(games), itertools.permutations(range(1, 6)))


def test_each_card_of_the_full_deck_is_as_likely_in_any_place():
    games = parlour.batch("Olympics-v0", 4000, seed=0)
    games.reset()
    for place in every_card(games).T:
        oracle.assert_uniform(place, range(1, 40))


def test_an_illegal_action_is_replaced_uniformly():
    games = parlour.batch("Olympics-v0", 4000, seed=0, on_illegal="random")
    games.reset()
    turn = games.step(np.full(4000, 8))  # PASS is not legal in the opening.
    assert turn.illegal.all()
    oracle.assert_uniform(games.layout.split(turn.observation)["face_up"][:, 1].argmax(1), range(8))
