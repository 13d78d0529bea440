import dataclasses
import math
import types

import numpy as np
import pytest

import parlour
from examples import custom_game
from parlour import kit, registry
from parlour.engine import Scoring, scoring_of


@kit.kernel
def pay_a_rare_bonus(state):
    if state.passes == 5:
        state["rewards"][0] += 3


@kit.kernel
def step_with_a_bonus(state, action):
    pay_a_rare_bonus(state)
    custom_game.step(state, action)


def test_a_game_that_only_finishes_goes_by_wins():
    assert scoring_of(custom_game.GAME, custom_game.Settings()) == Scoring("win_rate", -1, 1)


def test_a_stake_anywhere_in_the_rules_makes_it_go_by_return():
    rules = types.SimpleNamespace(start=custom_game.start, step=step_with_a_bonus)
    game = dataclasses.replace(custom_game.GAME, rules=rules)
    assert scoring_of(game, custom_game.Settings()) == Scoring("mean_return", -math.inf, math.inf)


@pytest.mark.parametrize(
    ("id", "settings", "expected"),
    [
        ("Olympics-v0", {"players": 3}, Scoring("win_rate", -1, 1)),
        ("Tropico-v0", {}, Scoring("win_rate", -1, 1)),
        ("Tropico-v0", {"reward": "guess"}, Scoring("win_rate", -25, 5)),
        ("TropicoBlind-v0", {}, Scoring("mean_return", -54 / 8, 54)),
    ],
)
def test_our_games_keep_their_measures(id, settings, expected):
    assert scoring_of(*registry.configure_id(id, settings)) == expected


@pytest.mark.parametrize(("right", "end"), [(True, "most"), (False, "least")])
def test_tropicos_bounds_are_reached(right, end):
    games = parlour.batch("TropicoBlind-v0", 1, seed=0, diagnostics=True)
    turn, total = games.reset(), 0.0
    while not turn.done.all():
        answer = turn.info["right_place"]
        turn = games.step(np.where(answer < 0, 9, answer if right else (answer + 1) % 9))
        total += turn.rewards.item()
    assert total == getattr(scoring_of(*registry.configure_id("TropicoBlind-v0", {})), end)


def test_a_declaration_is_checked():
    with pytest.raises(ValueError, match="measure must be one of"):
        Scoring("chips")
    with pytest.raises(ValueError, match="least must be below most"):
        Scoring("mean_return", 2, -2)
