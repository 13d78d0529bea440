"""The search. test_planner.py has the tests that it shares with the planner."""

import numpy as np
import pytest

import olympics_env
import parlour
from parlour import Player


def after(steps, size=300, **settings):
    games = parlour.batch("Olympics-v0", size, seed=5, **settings)
    games.reset()
    for _ in range(steps):
        games.step(games.bot_actions("planner"))
    return games


def test_the_budget_changes_the_moves_and_the_batch_does_not():
    games, deep = after(12), Player("search", budget=100)
    actions = games.bot_actions(deep)
    assert (actions != games.bot_actions(Player("search", budget=1))).any()
    assert np.array_equal(games.select(range(299, -1, -2)).bot_actions(deep), actions[::-2])


@pytest.mark.parametrize("budget", [0, 1001, 2.5])
def test_a_budget_past_the_limits_is_refused(budget):
    with pytest.raises((ValueError, TypeError), match="budget"):
        after(0).bot_actions(Player("search", budget=budget))


def test_the_largest_budget_plays():
    players = [Player("search", budget=1000), "planner"]
    assert parlour.match("Olympics-v0", players, 20, slots=4, cards=14).games == 20


def test_only_the_search_reads_the_order_of_the_stack():
    games = after(20, players=4, cards=36)
    games = games.select(np.flatnonzero(games._games.states["unseen"] == 0))
    planned, searched = games.bot_actions("planner"), games.bot_actions("search")
    for game in games._games.states:
        places = (game["gap"] + np.arange(1, game["loose"])) % game["loose"]
        game["stack"][places] = game["stack"][places[::-1]]
    assert np.array_equal(games.bot_actions("planner"), planned)
    assert (games.bot_actions("search") != searched).any()


def test_the_search_beats_the_planner_clearly_with_a_small_deck():
    result = parlour.match("Olympics-v0", ["search", "planner"], 6000, seed=1, cards=21)
    assert result.win_rate[0].low > 0.5


@pytest.mark.slow
def test_the_search_beats_the_planner():
    result = parlour.match("Olympics-v0", ["search", "planner"], 200_000, seed=1)
    assert result.win_rate[0].low > 0.5


@pytest.mark.slow
def test_each_rung_is_harder_to_exploit():
    bots = "proportional", "planner", "search"
    gains = [olympics_env.exploitability(bot, cards=8, slots=3) for bot in bots]
    assert gains[0] > gains[1] > gains[2] > 0
