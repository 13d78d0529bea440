"""What `parlour.batch` offers to a search: no autoreset, `select` and `redeal`."""

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import parlour
from tests.interfaces.drivers import (
    GAMES,
    OLYMPICS,
    TROPICO,
    Batch,
    course,
    over,
    plain,
    play,
    policy,
    started,
)

every_game = over("id", GAMES)


def random_play(games, steps):
    turns = [games.step(games.bot_actions("random")) for _ in range(steps)]
    return np.stack([turn.observation for turn in turns], 1)


def distinct(rows):
    return len(set(map(bytes, rows)))


@every_game
def test_without_autoreset_a_game_stays_done_and_pays_once(id):
    games = parlour.batch(id, 8, seed=0, autoreset=False, on_illegal="raise")
    turn, returns = games.reset(), 0
    while not turn.done.all():
        before, idle = turn, turn.done
        turn = games.step(np.where(idle, 1, policy(turn.observation, turn.mask)))
        returns += turn.rewards
        assert turn.done[idle].all() and not turn.rewards[idle].any()
        assert (turn.observation[idle] == before.observation[idle]).all()
    assert (turn.mask == np.eye(games.settings.actions)[games.settings.pass_action]).all()
    assert (turn.won == (returns > 0)).all()
    for game in range(3):
        (steps,) = course(*started(Batch, id, size=8), game=game)
        assert returns[game].tolist() == steps[-1][-1]
    assert not games.reset().done.any()


@every_game
def test_copies_go_on_as_their_originals_and_leave_them_alone(id):
    driver, view = started(Batch, id, size=4)
    view, indices = play(driver, view, 3)[-1], [3, 0, 3]
    copies = driver.env.select(indices)
    assert len(copies) == 3 and (copies.observe().observation == view.observation[indices]).all()
    ahead = random_play(copies, 150)
    assert (driver.env.observe().observation == view.observation).all()
    assert (random_play(driver.env, 150)[indices] == ahead).all()


def test_a_seed_gives_each_copy_its_own_luck():
    games = parlour.batch(TROPICO, 2, seed=0)
    games.reset()
    first, again, other = (random_play(games.select([1] * 20, seed=s), 30) for s in (5, 5, 6))
    assert (first == again).all() and distinct([*first, *other]) == 40


def test_copies_may_stop_at_their_ends():
    games = parlour.batch(OLYMPICS, 1, seed=0, slots=2)
    games.reset()
    copies = games.select([0] * 5, autoreset=False)
    random_play(copies, 100)
    assert games.autoreset and copies.observe().done.all()


@over("indices", [[], [2], [-1], [[0]], 0, [0.0], [True, False], "0", None, range(10**12)])
def test_bad_indices_are_refused(indices):
    games = parlour.batch(OLYMPICS, 2)
    games.reset()
    with pytest.raises(ValueError, match=r"indices must be|the number of games"):
        games.select(indices)


def passed_cards(games, steps):
    """The card in hand after each of so many passes: the stack, from the top."""
    hands = []
    for _ in range(steps):
        games.step(np.full(len(games), games.settings.pass_action))
        hands.append(games._games.states["hand"].copy())
    return np.stack(hands, 1)


def test_a_redeal_changes_what_is_hidden_and_nothing_that_is_seen():
    games = parlour.batch(OLYMPICS, 200, seed=0, view="history", autoreset=False)
    games.reset()
    for seed in range(8):
        random_play(games, 5)
        before, hidden = games.observe(), games.hidden_state()
        games.redeal(seed)
        after = games.observe()
        assert (after.observation == before.observation).all() and (after.mask == before.mask).all()
        changed = (games.hidden_state() != hidden).any(1)
        assert not changed[before.done].any()
        assert changed[~before.done].mean() > 0.5


def test_a_redeal_keeps_the_known_order_and_shuffles_the_rest_evenly():
    # Rows 1 2 and 3 4; seat 0 lays the 5; the 1 and the 6 go under 8 9; the 7 is in hand.
    games = parlour.batch(OLYMPICS, 1, cards=9, slots=2)
    games.reset(options={"deal": list(range(1, 10))})
    games.step([0])
    assert passed_cards(games, 3).tolist() == [[6, 6, 7]]
    copies = games.select([0] * 5000)
    copies.redeal(seed=0)
    drawn = passed_cards(copies, 10)[:, 1::2]
    assert (drawn[:, 2:] == [1, 6, 7]).all() and (drawn[:, 0] != drawn[:, 1]).all()
    for place in 0, 1:
        cards, counts = np.unique(drawn[:, place], return_counts=True)
        assert cards.tolist() == [2, 3, 4, 8, 9] and counts == pytest.approx([1000] * 5, abs=110)
    assert passed_cards(games, 10)[0, 1::2].tolist() == [8, 9, 1, 6, 7]


def test_a_redeal_follows_its_seed():
    states = []
    for seed in 0, 0, 1, None:
        driver, _ = started(Batch, OLYMPICS)
        driver.env.redeal(seed)
        states.append(driver.env.hidden_state())
    assert (states[0] == states[1]).all() and distinct(states) == 3


def test_a_refused_search_call_changes_nothing():
    for call in lambda games: games.select([0]), parlour.Batch.redeal, parlour.Batch.observe:
        with pytest.raises(ResetNeeded):
            call(parlour.batch(OLYMPICS, 1))
    for id, message in (TROPICO, "tropico has no redeal"), (OLYMPICS, "seed must be"):
        driver, view = started(Batch, id)
        with pytest.raises(ValueError, match=message):
            driver.env.redeal(-1)
        assert plain(play(driver, view, 150)) == plain(play(*started(Batch, id), 150))
