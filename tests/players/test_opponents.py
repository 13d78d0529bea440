"""Bots, functions and policies with state as opponents, and pools of them."""

import collections
import copy
import gc
import pickle
import weakref

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import parlour
from parlour import Player, PlayerError, Pool
from tests.interfaces.drivers import (
    DARE,
    GAMES,
    OLYMPICS,
    ONE_SEAT,
    TROPICO,
    Batch,
    Disabled,
    NextStep,
    SameStep,
    Single,
    course,
    from_one_seat,
    over,
    plain,
    play,
    policy,
    started,
)

every_game, every_interface = over("id", GAMES), over("interface", ONE_SEAT)
BOTS = {OLYMPICS: "proportional", TROPICO: "recent", DARE: "bold"}


class Counter:
    """A policy with state: its move depends on how many it has made in this game."""

    def __init__(self):
        self.moves, self.requests = {}, []

    def act(self, observations, masks, ids, starts):
        assert len(set(ids.tolist())) == len(ids)
        self.requests.append((ids, starts, observations))
        for id, start in zip(ids.tolist(), starts, strict=True):
            self.moves[id] = 0 if start else self.moves[id] + 1
        return nth_legal(masks, [self.moves[id] for id in ids.tolist()])


def nth_legal(masks, n):
    return (masks.cumsum(1) > (n % masks.sum(1))[:, None]).argmax(1)


def first_legal(observations, masks):
    return masks.argmax(1)


@every_game
@every_interface
def test_a_bot_plays_in_the_loop_as_it_would_if_asked(interface, id):
    table = Batch(id, 1)

    def choose(observations, masks):
        ours = table.env.observe().seat == 0
        return np.where(ours, policy(observations, masks), table.env.bot_actions(BOTS[id]))

    expected = [from_one_seat(game, 0) for game in course(table, table.reset(0), 2, 0, choose)]
    assert course(*started(interface, id, seat=0, opponent=BOTS[id]), 2) == expected


@over("bot", ["planner", Player("search", budget=8), "champion"])
def test_a_bot_that_plays_in_waves_is_the_same_in_every_interface(bot):
    first, *rest = (course(*started(one, OLYMPICS, opponent=bot)) for one in ONE_SEAT)
    assert all(game == first for game in rest)
    assert first != course(*started(Single, OLYMPICS, opponent="random"))


@every_game
@every_interface
def test_a_policy_with_state_keeps_each_game_and_seat_apart(interface, id):
    table, expected = Batch(id, 1, players=3), []

    def choose(observations, masks):
        seat = table.env.observe().seat[0]
        moves[seat] += 1
        return policy(observations, masks) if seat == 0 else nth_legal(masks, moves[seat] - 1)

    view = table.reset(0)
    for _ in range(2):
        moves = collections.Counter()
        expected.append(from_one_seat(course(table, view, 1, 0, choose)[0], 0))
        view = table.view(table.env.observe())
    driver, view = started(interface, id, seed=5, players=3, seat=0, opponent=Counter())
    play(driver, view, 5)  # The reset below must clear what these steps leave.
    assert course(driver, driver.reset(0), 2) == expected


def test_a_policy_is_called_once_for_a_whole_wave():
    counter = Counter()
    gym.make_vec(OLYMPICS, 100, seat=1, opponent=counter).reset(seed=0)
    ((ids, starts, observations),) = counter.requests
    assert ids.tolist() == list(range(0, 200, 2)) and starts.all()
    assert observations.dtype == np.float32


def test_environments_that_share_a_policy_give_it_different_ids():
    def courses(opponents):
        drivers = [started(Single, OLYMPICS, i, opponent=o) for i, o in enumerate(opponents)]
        views, seen = [view for _, view in drivers], []
        for _ in range(30):
            views = [play(d, view, 1)[0] for (d, _), view in zip(drivers, views, strict=True)]
            seen.append(plain(views))
        return seen

    shared = Counter()
    assert courses([shared] * 3) == courses([Counter() for _ in range(3)])
    assert set(shared.moves) <= set(range(6))


def test_a_copy_holds_its_ids_before_it_plays_again():
    class Noting:
        def act(self, observations, masks, ids, starts):
            self.last = ids.item()
            return masks.argmax(1)

    policy = Noting()
    envs = [gym.make("olympics_env:Olympics-v0", opponent=policy, seat=1) for _ in range(2)]
    envs[1].reset()
    envs, policy = copy.deepcopy((envs, policy))
    assert len({env.reset() and policy.last for env in envs}) == 2


def test_a_closed_environment_frees_its_ids():
    counter = Counter()
    for env in [gym.make(OLYMPICS, seat=1, opponent=counter) for _ in range(2)]:
        env.reset(seed=0)
        env.close()
    assert set(counter.moves) == {0}


@every_interface
def test_a_copy_takes_the_opponents_state_along(interface):
    driver, view = started(interface, OLYMPICS, opponent=Counter())
    view = play(driver, view, 4)[-1]
    twins = copy.deepcopy(driver), pickle.loads(pickle.dumps(driver))
    expected = plain(play(driver, view, 20))
    assert all(plain(play(twin, view, 20)) == expected for twin in twins)


@over("seat", [0, 1, 2])
def test_a_sequence_of_opponents_fills_the_other_seats_in_order(seat):
    first, second = Counter(), Counter()
    play(*started(Single, OLYMPICS, players=3, seat=seat, opponent=[first, second]), 5)
    assert [*first.moves, *second.moves] == [other for other in range(3) if other != seat]


def test_the_seat_is_drawn_for_each_deal_or_holds_through_resets():
    env = gym.make_vec(DARE, 3000, players=3)
    first, second = env.reset(seed=0)[1]["seat"], env.reset()[1]["seat"]
    assert np.bincount(3 * first + second) == pytest.approx([333] * 9, abs=70)
    fixed = play(*started(SameStep, DARE, players=3, seat=2), 20)
    assert {seat for view in fixed for seat in view.seat} == {2}


@every_interface
def test_a_game_that_ends_before_the_agents_turn_gets_one_idle_step(interface):
    def caller(observations, masks):
        return 2 - masks[:, ::-1].argmax(1)

    driver = interface(DARE, seat=1, opponent=caller, on_illegal="raise")
    view = driver.reset(0, {"deal": [7, 0, 1, 2, 3, 4, 5, 6]})
    assert (view.mask == [1, 0, 0]).all() and not view.info["is_success"].any()
    view = driver.step(np.full(len(view.seat), 2))
    assert view.done.all() and (view.rewards == -1).all() and not view.illegal.any()


def test_perception_travels_with_the_player():
    table, history = (parlour.batch(OLYMPICS, 50, seed=0, view=v) for v in ("table", "history"))
    counter = Counter()
    env = gym.make_vec(OLYMPICS, 50, opponent=Player(counter, view="history"), seat=1)
    assert env.reset(seed=0)[0].shape[1] == table.layout.size < history.layout.size
    assert (counter.requests[0][2] == history.reset().observation).all()


@pytest.mark.parametrize(("ours", "theirs"), [(None, 2), (2, None), (1, 9)])
def test_an_opponent_has_a_notebook_of_its_own(ours, theirs):
    table = course(*started(Batch, TROPICO, size=1, notebook=[ours, theirs]))
    keywords = {"notebook": ours, "seat": 0, "opponent": Player(policy, notebook=theirs)}
    assert course(*started(Single, TROPICO, **keywords)) == [from_one_seat(table[0], 0)]


def test_a_pool_is_drawn_by_its_weights_for_each_deal():
    env = gym.make_vec(DARE, 4000, opponent=Pool(["bold", policy, "random", policy], [3, 0, 1, 0]))
    first, second = env.reset(seed=0)[1]["opponent"], env.reset()[1]["opponent"]
    assert set(first) == set(second) == {0, 2}
    assert np.bincount(first + second // 2) == pytest.approx([2250, 750, 750, 250], abs=100)


@every_interface
def test_info_names_the_pools_entry_that_plays(interface):
    entries = ["proportional", first_legal, ["random", Counter()]]
    keywords = {"players": 3, "slots": 3, "seat": 0}
    alone = [course(*started(interface, OLYMPICS, opponent=e, **keywords), 8) for e in entries]
    driver, view = started(interface, OLYMPICS, opponent=Pool(entries), **keywords)
    drawn = []
    for episode in range(8):
        drawn.append(view.info["opponent"][0])
        for _, observation, *_ in alone[drawn[-1]][episode]:
            assert view.observation[0].tolist() == observation
            assert view.info["opponent"][0] == drawn[-1]
            (view,) = play(driver, view, 1)
        assert view.done[0]
        if interface is NextStep:
            (view,) = play(driver, view, 1)
    assert set(drawn) == {0, 1, 2}


@every_interface
@pytest.mark.parametrize(("old", "new"), [("proportional", Counter()), (Counter(), "random")])
def test_set_opponent_waits_for_each_games_next_deal(interface, old, new):
    before, after = (
        course(*started(interface, OLYMPICS, opponent=copy.deepcopy(one)), 2) for one in (old, new)
    )
    driver, view = started(interface, OLYMPICS, opponent=old)
    driver.env.set_opponent(first_legal)
    driver.env.set_opponent(new)
    assert course(driver, view, 2) == [before[0], after[1]] and before[1] != after[1]
    assert course(driver, driver.reset(0), 2) == after


def test_a_league_lets_go_of_opponents_that_play_no_more():
    (driver, view), generations = started(Disabled, DARE), []
    for _ in range(20):
        driver.env.set_opponent(opponent := Counter())
        generations.append(weakref.ref(opponent))
        view = play(driver, view, 10)[-1]
    gc.collect()
    assert [alive() is not None for alive in generations] == [False] * 18 + [True] * 2


@every_interface
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda masks: 1 / 0, "raised ZeroDivisionError"),
        (lambda masks: masks @ np.ones((99, 3)), "raised ValueError.*99"),
        (lambda masks: None, "must be integers"),
        (lambda masks: masks.argmax(1) * 1.0, "must be integers"),
        (lambda masks: masks.argmax(1)[:, None], "must have shape"),
        (lambda masks: 0, "must have shape"),
        (lambda masks: masks.argmax(1) + 10, "is outside the action space"),
        (lambda masks: masks.argmax(1) * 0 - 1, "is outside the action space"),
        (lambda masks: masks.argmin(1), "is illegal; the legal actions are"),
    ],
)
def test_a_faulty_opponent_is_named_and_a_reset_recovers(interface, answer, message):
    def rival(observations, masks):
        return answer(masks) if broken else policy(observations, masks)

    broken = False
    driver, view = started(interface, OLYMPICS, seat=0, opponent=rival, on_illegal="random")
    broken = True
    with pytest.raises(PlayerError, match=f"player rival.*{message}"):
        play(driver, view, 1)
    broken = False
    with pytest.raises(ResetNeeded):
        play(driver, view, 1)
    expected = course(*started(interface, OLYMPICS, seat=0, opponent=policy))
    assert course(driver, driver.reset(0)) == expected


def test_an_opponent_that_scribbles_on_its_arguments_changes_no_game():
    def vandal(observations, masks):
        actions = policy(observations, masks)
        observations[:] = masks[:] = 1
        return actions

    clean, dirty = (course(*started(SameStep, OLYMPICS, opponent=o)) for o in (policy, vandal))
    assert clean == dirty


@pytest.mark.parametrize(
    ("opponent", "error", "message"),
    [
        (None, TypeError, "a player must be a bot's name"),
        ({"random": 1}, TypeError, "a player must be a bot's name"),
        ("recent", ValueError, "a bot of olympics must be one of 'random', 'proportional'"),
        ("model.zip", ValueError, "not a bot's name, an existing file"),
        (["random"] * 2, ValueError, "one for each of the 1 other seats, not 2"),
        ([], ValueError, "one for each of the 1 other seats, not 0"),
        (Pool(["random", "nobody"]), ValueError, "not 'nobody'"),
        (Player(policy, notebook=3), TypeError, "'notebook'; allowed: view"),
        (Player(policy, view="all"), ValueError, "view must be one of"),
        (Player(policy, budget=3), PlayerError, "takes no budget"),
        (Player("proportional", budget=3), PlayerError, "takes no budget"),
        (Player("random", sample=True), PlayerError, "cannot sample"),
    ],
)
def test_a_bad_opponent_is_refused_and_the_old_one_stays(opponent, error, message):
    driver, view = started(Single, OLYMPICS, opponent=policy)
    with pytest.raises(error, match=message):
        driver.env.set_opponent(opponent)
    assert course(driver, view, 2) == course(*started(Single, OLYMPICS, opponent=policy), 2)


def test_a_bot_that_needs_a_notebook_says_so():
    env = gym.make(TROPICO, notebook=None)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="notebook"):
        env.bot_actions("recent")
    with pytest.raises(ValueError, match="notebook"):
        env.set_opponent(Player("recent", notebook=None))
    with pytest.raises(ValueError, match="notebook takes one value"):
        gym.make(TROPICO, notebook=[1, 2])


@over("weights", [[1], [1, -1], [0, 0], [1, np.nan], [1, np.inf], [1, "2"], [1, 10**400], 1, "12"])
def test_bad_weights_are_refused(weights):
    with pytest.raises((TypeError, ValueError), match="weights must be"):
        Pool(["random", "random"], weights)


@over("players", ["random", [], range(10**12), [Pool(["random"])], [3]])
def test_bad_pools_are_refused(players):
    with pytest.raises((TypeError, ValueError), match="player"):
        Pool(players)


def test_players_have_names():
    players = ["random", policy, Counter(), Player("recent", notebook=2), Player(policy, name="v2")]
    names = ["random", "policy", "Counter", "recent(notebook=2)", "v2"]
    assert [Player(player).name for player in players] == names


def test_a_users_own_check_settings_is_left_alone():
    class Policy:
        __call__ = staticmethod(policy)

        def check_settings(self):
            raise AssertionError("this is the user's to call")

    assert parlour.match(OLYMPICS, [Policy(), "random"], 2).games == 2
