"""The compiled rules against the plain model, and against games worked out from the rulebook."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parlour
from parlour.engine import bits
from tests import oracle
from tests.tropico.model import COPIES, KINDS, Tropico, make_deck
from tropico_env.state import SIZE_CLASSES


class Lockstep(oracle.Lockstep):
    def __init__(self, deal, on_illegal="raise", **settings):
        super().__init__("Tropico-v0", deal, settings, on_illegal, diagnostics=True)

    def make_model(self, deal, settings):
        return Tropico(deal, self.table_pick, **settings)

    def table_pick(self, allowed, first):
        """What the compiled game's table has just picked. A step holds one such event at most."""
        game = self.games._games.states[0]
        places = [place for place in bits.listed(game["event_places"]) if place != first]
        place = int(game["picked"]) if len(places) == 2 else places[0]
        assert place in allowed
        return place

    def bots(self):
        has_notebook = self.model.limits[self.model.seat] is not None
        return ["random", "recent", "card_counter"] if has_notebook else ["random"]

    def compare_the_rest(self):
        assert {k: v[0].tolist() for k, v in self.turn.info.items()} == self.model.diagnostics()


@st.composite
def cards(draw, covers, colours):
    kind, animal = draw(st.sampled_from(KINDS)), draw(st.integers(0, covers - 1))
    first, second = draw(st.integers(0, colours - 1)), draw(st.integers(0, colours - 1))
    if first == second and first + colours >= covers:  # Only one cover has this colour.
        second = (first + 1) % colours
    return kind, animal, first, second


@st.composite
def tables(draw):
    """A deal, and its settings."""
    players, covers = draw(oracle.between(1, 6, usual=3)), draw(oracle.between(2, 32, usual=7))
    colours = draw(oracle.between(1, covers, usual=3))
    copies = st.dictionaries(st.sampled_from(KINDS), oracle.between(0, 32, usual=2), min_size=1)
    listed = st.lists(cards(covers, colours), min_size=1, max_size=8)
    notebook = st.none() | oracle.between(0, covers, usual=4)
    settings = {
        "players": players,
        "covers": covers,
        "colours": colours,
        "deck": draw(copies.filter(lambda deck: any(deck.values())) | listed | st.just(COPIES)),
        "cards_to_win": draw(st.none() | oracle.between(1, 10**6, usual=4)),
        "max_rounds": draw(oracle.between(1, 30_000, usual=20)),
        "notebook": draw(notebook | st.lists(notebook, min_size=players, max_size=players)),
        "picks": draw(st.sampled_from(["player", "random"])),
        "show_guesses": draw(st.booleans()),
        "reward": draw(st.sampled_from(["win", "guess"] if players > 1 else ["guess"])),
    }
    if settings["notebook"] is None:
        settings["study"] = draw(st.sampled_from(["each", "all"]))
    return shuffled(draw(oracle.rngs), **settings), settings


def shuffled(rng, covers=9, colours=3, deck=COPIES, **others):
    sizes = {"animals": covers, "covers": covers, "order": len(make_deck(deck, covers, colours))}
    return {pile: rng.sample(range(size), size) for pile, size in sizes.items()}


def in_order(*deck, **settings):
    """Three covers of three colours, with animal and colour `i` on place `i`, and these cards."""
    deal = {"animals": [0, 1, 2], "covers": [0, 1, 2], "order": list(range(len(deck)))}
    return Lockstep(deal, covers=3, deck=list(deck), **{"notebook": 3} | settings)


def seen(game, field):
    return game.games.layout.split(game.turn.observation[0])[field].tolist()


def find(animal):
    return "animal", animal, 0, 0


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
    Lockstep(deal, on_illegal, **settings).play(habits, rng, steps=30, illegal_share=0.2)


SOLITAIRE = {"players": 1, "picks": "random", "cards_to_win": None, "max_rounds": 54}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"notebook": 3},
        {"players": 3, "notebook": [2, None, 9], "picks": "random"},
        SOLITAIRE,
        SOLITAIRE | {"colours": 1, "deck": {"swap_places": 6}, "show_guesses": False},
        {"covers": 2, "colours": 2, "notebook": 0, "cards_to_win": None},
        {"players": 6, "covers": 32, "colours": 32, "notebook": 30, "max_rounds": 8},
    ],
    ids=str,
)
def test_agrees_with_the_model_to_the_end(settings):
    rng = random.Random(0)
    game = Lockstep(shuffled(rng, **settings), **settings)
    assert game.play(["bot", "bot", "any"], rng, steps=5000).over


@pytest.mark.parametrize(("covers", "size"), SIZE_CLASSES)
def test_agrees_with_the_model_in_a_full_record_whose_stack_comes_round(covers, size):
    rng = random.Random(0)
    deck = [(KINDS[i % 4], rng.randrange(covers), i % 3, i % 2) for i in range(size)]
    settings = SOLITAIRE | {"covers": covers, "deck": deck, "notebook": covers}
    settings["max_rounds"] = size + 30
    game = Lockstep(shuffled(rng, **settings), **settings)
    while game.model.rounds < size - 10:  # Unchecked, for speed: a fault here would show later.
        action = rng.choice([game.turn.info["right_place"][0], 0])
        game.turn = game.games.step([action])
        game.model.step(action)
    assert game.play(["bot", "any"], rng, steps=100).rounds == size + 30


def test_swapped_places_carry_their_counters_and_swapped_covers_do_not():
    for kind, animals in ("swap_places", [2, 1, 0]), ("swap_covers", [0, 1, 2]):
        game = in_order((kind, 0, 0, 2))
        game.step(0, 2)
        assert np.argmax(seen(game, "colour"), 1).tolist() == [2, 1, 0]
        assert np.argmax(seen(game, "counter"), 1).tolist() == animals


def test_the_next_turner_follows_the_last_whoever_won_the_card():
    game = in_order(find(0), find(1), players=3)
    game.step(1, 1, 0)  # The same wrong place twice; then seat 2 is right.
    assert (game.turn.seat[0], seen(game, "scores")) == (1, [0, 0.5, 0])


def test_a_card_that_everyone_misses_goes_under_the_stack():
    game = in_order(find(0), find(1), find(2))
    game.step(2, 2, 1, 2)
    assert seen(game, "card_animal") == [1, 0, 0]
    assert seen(game, "unturned") == [0, 0, 0]


@pytest.mark.parametrize(
    ("settings", "guesses", "rewards"),
    [
        ({"cards_to_win": 1}, [1, 0], [-1, 1]),
        ({}, [0, 0, 0], [1, -1]),  # The stack is empty, at 2 to 1.
        ({"max_rounds": 2}, [0, 0], [0, 0]),
        ({"max_rounds": 1}, [1, 1], [0, 0]),
        ({"max_rounds": 2, "players": 3}, [0, 0], [0, 0, 0]),  # A tie for most draws for all.
        ({"max_rounds": 1, "players": 3}, [1, 0], [-0.5, 1, -0.5]),
        ({"max_rounds": 1, "reward": "guess"}, [1, 2], [0, -0.5]),
        ({"cards_to_win": 2, "players": 1}, [0, 0], [1]),
    ],
)
def test_the_end(settings, guesses, rewards):
    game = in_order(find(0), find(0), find(0), **settings)
    for guess in guesses:
        if game.turn.done[0]:
            pytest.fail("the game ended early")
        game.step(guess)
    assert game.turn.done[0]
    assert game.turn.rewards[0].tolist() == rewards


def test_a_rounds_last_guess_is_taken_in_before_the_next_card_is_turned():
    game = in_order(find(0), find(1), notebook=None)
    game.step(3, 3, 0)  # Both seats watch the study, and seat 0 is right.
    assert (game.turn.seat[0], seen(game, "counter")[0]) == (0, [1, 0, 0])
    assert not any(seen(game, "card_kind"))
    assert (seen(game, "scores"), seen(game, "turner")) == ([0.5, 0], [1, 0])


def test_counters_covers_and_cards_are_conserved():
    games, ended = parlour.batch("TropicoNotebook-v0", 64, seed=0, players=3), 0
    games.reset()
    for _ in range(400):
        ended += games.step(games.bot_actions("recent")).done.sum()
        state = games._games.states
        assert (np.sort(state["animal"][:, :9]) == np.arange(9)).all()
        assert (np.sort(state["colour"][:, :9]) == np.arange(9) // 3).all()
        assert (state["in_stack"] + state["card_up"] + state["scores"].sum(1) == 54).all()
    assert ended > 64


def test_the_three_piles_are_shuffled_uniformly_and_independently():
    settings = {"covers": 3, "deck": {"animal": 1}, "notebook": 3, "diagnostics": True}
    games = parlour.batch("Tropico-v0", 12_000, seed=0, **settings)
    turn = games.reset()
    first = games.layout.split(turn.observation)
    second = games.layout.split(games.step(turn.info["right_place"]).observation)
    cards = [view["card_animal"].argmax(1) for view in (first, second)]
    deals = np.column_stack([first["counter"].argmax(2), first["colour"].argmax(2), *cards])
    piles = itertools.product(itertools.permutations(range(3)), repeat=3)
    oracle.assert_uniform(deals, [(*a, *b, *order[:2]) for a, b, order in piles])


@pytest.mark.parametrize(
    ("second", "pairs"),
    [(1, itertools.product([0, 2, 4], [1, 3])), (0, itertools.combinations([0, 2, 4], 2))],
)
def test_the_table_picks_uniformly(second, pairs):
    settings = SOLITAIRE | {"covers": 5, "colours": 2, "deck": [("swap_places", 0, 0, second)]}
    games = parlour.batch("Tropico-v0", 3000, seed=0, **settings)
    games.reset(options={"deal": {"animals": range(5), "covers": range(5), "order": [0]}})
    moved = games.layout.split(games.step(np.full(3000, 5)).observation)["in_event"]
    oracle.assert_uniform(moved.nonzero()[1].reshape(-1, 2), map(sorted, pairs))
