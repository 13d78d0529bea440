"""The planner and its table, and what it has in common with the search."""

import functools
import math

import numpy as np
import pytest

import parlour
from olympics_env.bots import finish_odds
from olympics_env.bots.finish_odds import DRAWING, STARTING, WAITING
from tests.olympics.test_rules import laid_out

PASS, DISCARD = 8, 9
SETTINGS = [
    {},
    {"advanced": True},
    {"players": 4},
    {"cards": 17},
    {"slots": 2, "cards": 5},
    {"slots": 3, "cards": 127},
    {"slots": 16, "cards": 33, "advanced": True},
    {"slots": 16, "cards": 127},
    {"slots": 16, "cards": 127, "players": 6},
]
both_bots = pytest.mark.parametrize("bot", ["planner", "search"])


@functools.cache
def chance(runs, pool, misses, when):
    """The table's model, played out card by card. A run is (slots, cards that fit)."""
    if not runs or misses < 0 or any(cards < slots for slots, cards in runs):
        return float(not runs)
    face_down, fitting = map(sum, zip(*runs, strict=True))
    if when == WAITING and pool <= 3 * face_down + finish_odds.SPARE:
        return chance(runs, pool, misses, STARTING)

    def with_card(trades, refused):
        if when == WAITING:
            return chance(refused, pool - 1, misses, STARTING)
        then = (misses, DRAWING) if when == STARTING else (misses - 1, WAITING)
        traded = (chance(tuple(sorted(after)), pool - 1, misses, WAITING) for after in trades)
        return max([chance(refused, pool - 1, *then), *traded])

    total = (pool - fitting) * with_card([], runs) if pool > fitting else 0
    for k, (slots, cards) in enumerate(runs):
        rest = runs[:k] + runs[k + 1 :]
        for lower in range(cards):
            splits = [((n, lower), (slots - 1 - n, cards - 1 - lower)) for n in range(slots)]
            trades = [rest + tuple(run for run in split if run[0]) for split in splits]
            total += with_card(trades, tuple(sorted((*rest, (slots, cards - 1)))))
    return total / pool


def tabled(runs, pool):
    table = finish_odds.odds(False)
    with np.errstate(over="ignore"):
        key = sum(finish_odds._key(*run) for run in runs)
    return table.chances[finish_odds._start(table, key) + pool]


@pytest.mark.parametrize(
    "runs", [((1, 3),), ((3, 7),), ((2, 5), (1, 2)), ((1, 1), (1, 2), (1, 2), (2, 3)), ((3, 2),)]
)
def test_the_table_agrees_with_a_plain_recursion(runs):
    expected = [[chance(runs, 22, n, when) for n in range(8)] for when in range(3)]
    assert np.allclose(tabled(runs, 22), expected, atol=1e-5)


def test_the_last_slot_is_filled_at_once_unless_both_cards_miss():
    expected = 1 - math.comb(15, 2) / math.comb(20, 2)
    assert tabled([(1, 5)], 20)[STARTING, 0] == pytest.approx(expected)


def test_every_shape_has_a_key_of_its_own():
    shapes = sum(1 for _ in finish_odds._shapes(finish_odds.LENGTH, finish_odds.POOL))
    assert np.count_nonzero(finish_odds.odds(False).starts[:, 1]) == shapes


@both_bots
@pytest.mark.parametrize(("card", "action"), [(4, 1), (10, PASS), (15, 2)])
def test_an_offer_is_refused_if_it_would_halve_a_gap(bot, card, action):
    games = laid_out({0: 3, 3: 16}, then=card).games
    assert games.observe().mask[0, [1, 2]].all()
    assert games.bot_actions(bot)[0] == action


@both_bots
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_moves_are_legal_and_blind_to_hidden_cards(bot, settings):
    games = parlour.batch("Olympics-v0", 12, seed=3, on_illegal="raise", **settings)
    games.reset()
    done = 0
    for step in range(2000):
        actions, shuffled = games.bot_actions(bot), games.select(range(12))
        shuffled.redeal(step)
        assert np.array_equal(shuffled.bot_actions(bot), actions)
        if (done := done + games.step(actions).done.sum()) >= 12:
            break
    assert done >= 12


@both_bots
def test_the_last_slot_is_always_filled_and_a_traded_card_discarded(bot):
    games = parlour.batch("OlympicsAdvanced-v0", 100, seed=4)
    turn, finishes = games.reset(), 0
    for _ in range(60):
        actions = games.bot_actions(bot)
        assert np.array_equal(actions == DISCARD, turn.mask[:, DISCARD])
        face_up = games.layout.split(turn.observation)["face_up"][:, 0].sum(1)
        finishing = (face_up == 7) & turn.mask[:, :PASS].any(1)
        turn = games.step(actions)
        assert turn.done[finishing].all()
        finishes += finishing.sum()
    assert finishes >= 100


def test_the_planner_wins_53_and_a_half_percent():
    result = parlour.match("Olympics-v0", ["planner", "proportional"], 100_000, seed=1)
    assert result.win_rate[0].low > 0.535


@pytest.mark.parametrize(
    "settings", [{"slots": 14}, {"cards": 127}, {"cards": 21}, {"advanced": True}], ids=str
)
def test_the_planner_leads_with_other_settings(settings):
    result = parlour.match("Olympics-v0", ["planner", "proportional"], 16_000, seed=1, **settings)
    assert result.mean_return[0].low > 0
