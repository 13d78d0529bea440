"""A redeal draws what nobody has seen from its true distribution, given all that was seen."""

import itertools

import numpy as np
import pytest
from hypothesis import given

import parlour
from tests import oracle
from tests.olympics.model import Olympics
from tests.olympics.test_rules import Lockstep, every_card, tables


@oracle.examples(40)
@given(tables(), oracle.habits, oracle.rngs)
def test_only_unseen_cards_move_and_no_seat_can_tell(table, habits, rng):
    deal, settings = table
    game = Lockstep(deal, **settings | {"view": "history"})
    model = game.play(habits, rng, steps=rng.randrange(30))
    copies = game.games.select([0] * 20)
    copies.redeal(seed=0)
    before, after = every_card(game.games)[0], every_card(copies)
    assert (np.sort(after) == np.sort(before)).all()
    fixed = np.isin(before, list(model.seen)) | model.over
    assert (after[:, fixed] == before[fixed]).all()
    assert (oracle.every_view(copies) == oracle.every_view(game.games)).all()
    assert (copies.observe().mask == game.turn.mask).all()


def course(deal, actions, settings):
    """All that the seats see as a deal is played, and where its cards then lie."""
    model, seen = Olympics(deal, view="history", **settings), []
    for action in actions:
        if model.over or action not in model.legal():
            return None, None
        model.step(action)
        seen.append((model.over, model.observation(0)))
    return seen, (*itertools.chain(*model.rows), model.hand, *model.stack)


@pytest.mark.parametrize(
    ("deal", "actions", "worlds"),
    [
        ([1, 2, 3, 4, 5, 6], [0], 24),
        ([1, 2, 3, 4, 5, 6], [0, 2, 2], 6),
        # The rows are `5 _` and `4 _`, the 1 is in hand and there is no draw: the stack is the 6.
        ([4, 2, 1, 3, 5, 6], [0, 0], 2),
    ],
)
def test_the_worlds_are_those_that_look_the_same_each_as_likely(deal, actions, worlds):
    settings = {"slots": 2, "cards": 6}
    seen, _ = course(deal, actions, settings)
    courses = (course(other, actions, settings) for other in itertools.permutations(deal))
    possible = [cards for other_seen, cards in courses if other_seen == seen]
    assert len(possible) == worlds
    game = Lockstep(deal, **settings)
    game.step(*actions)
    copies = game.games.select([0] * 3000)
    copies.redeal(seed=0)
    oracle.assert_uniform(every_card(copies), possible)


def test_the_result_follows_the_seed_and_not_where_the_cards_lay():
    def redealt(stack, seed):
        game = Lockstep([*range(1, 18), *stack])
        game.step(3)
        game.games.redeal(seed=seed)
        return every_card(game.games).tolist()

    stack = range(18, 40)
    assert redealt(stack, seed=0) == redealt(stack[::-1], seed=0) != redealt(stack, seed=1)


def test_a_redealt_game_goes_on_as_if_it_had_been_dealt_so():
    game = Lockstep(list(range(1, 40)), view="history")
    game.games.redeal(seed=0)
    deal = every_card(game.games)[0].tolist()
    assert deal != sorted(deal)
    game.model = Olympics(deal, view="history")
    while not game.model.over:
        game.step(game.model.proportional())


def test_a_game_without_a_redeal_says_so():
    games = parlour.batch("tropico_env:Tropico-v0", 1)
    games.reset()
    with pytest.raises(ValueError, match="tropico has no redeal"):
        games.redeal()
