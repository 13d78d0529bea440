import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import parlour

EXAMPLE = Path(__file__).parents[2] / "examples/search.py"
THREE = "OlympicsThree-v0"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(EXAMPLE)


def test_copied_alone_it_improves_a_bot(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "copied_search.py")
    monkeypatch.syspath_prepend(tmp_path)
    players = ["copied_search:over_proportional", "proportional"]
    result = parlour.match("olympics", players, 600, seed=1, cards=8, slots=3)
    assert result.mean_return[0].low > 0.02


def test_with_no_margin_it_plays_as_its_agent_does(example):
    search = example["Search"](example["over_champion"].player, redeals=1, margin=0)
    games = parlour.batch(THREE, 8, seed=0, view="history")
    turn = games.reset()
    for _ in range(30):
        values = search.player.evaluate(turn.observation, turn.mask).action_values
        actions = games.bot_actions(search)
        assert (values[range(8), actions] == values.max(1)).all()
        turn = games.step(actions)


@pytest.mark.parametrize("steps", [1, 5, 1000])
def test_a_playout_ends_in_our_own_return_or_our_own_value(example, steps):
    champion = example["over_champion"].player
    games = parlour.batch(THREE, 6, seed=0, autoreset=False)
    turn = games.reset()
    for _ in range(36):
        turn = games.step(games.bot_actions(champion))
    games = games.select(np.flatnonzero(~turn.done))

    def one_by_one(game):
        seat, made = game.observe().seat[0], 0
        while True:
            turn, made = game.step(game.bot_actions(champion)), made + 1
            if turn.done[0]:
                return turn.rewards[0, seat]
            if made >= steps and turn.seat[0] == seat:
                return champion.evaluate(turn.observation, turn.mask).values[0]

    expected = [one_by_one(games.select([i])) for i in range(len(games))]
    search = example["Search"](champion, steps=steps)
    assert len(expected) > 3
    assert search.play_out(games, games.bot_actions(champion), True).tolist() == expected
