"""Who is asked for moves on several threads, and what happens when one of them fails."""

import contextlib
import dataclasses
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

import parlour
from olympics_env.game import GAME
from olympics_env.settings import Settings
from parlour.agents import Agent, Prediction
from parlour.engine import Bot, Games, threads
from parlour.players import seating
from parlour.players.runner import Runner

ID, GAMES = "olympics_env:OlympicsThree-v0", 48
SETTINGS = Settings(3, advanced=True, view="history")


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(threads, "SMALLEST_SLICE", 4)


@pytest.fixture
def askers(monkeypatch):
    """The threads on which each player has been asked, by its name."""
    found, ask = {}, Runner._answers_on_this_thread

    def noting(runner, player, which):
        found.setdefault(player.name, set()).add(threading.current_thread())
        return ask(runner, player, which)

    monkeypatch.setattr(Runner, "_answers_on_this_thread", noting)
    return found


def course(opponent, threads, steps=25):
    env = gym.make_vec(ID, num_envs=GAMES, opponent=opponent, threads=threads)
    seen = [env.reset(seed=0)[0]]
    for _ in range(steps):
        observations, rewards, *_ = env.step(env.bot_actions("proportional"))
        seen += observations, rewards
    return np.concatenate(seen, axis=None)


def first_legal(observations, masks):
    return masks.argmax(1)


class FirstLegal(Agent):
    def __init__(self, **attributes):
        super().__init__(GAME, SETTINGS)
        vars(self).update(attributes)

    def predict(self, observations, masks, ids, starts):
        return Prediction(masks / masks.sum(1, keepdims=True))


@pytest.mark.parametrize("bot", ["planner", "search", "champion"])
def test_strong_opponents_play_the_same_games_on_several_threads(bot, askers):
    assert (course(bot, 1) == course(bot, 3)).all()
    assert len(askers[bot]) > 1


@pytest.mark.parametrize("bot", ["random", "planner", "champion"])
def test_bot_actions_are_the_same_on_several_threads(bot, askers):
    one, three = (parlour.batch(ID, GAMES, seed=0, threads=n) for n in (1, 3))
    one.reset(), three.reset()
    for _ in range(10):
        actions = one.bot_actions(bot)
        assert (three.bot_actions(bot) == actions).all()
        one.step(actions), three.step(actions)
    assert len(askers[bot]) > 1


@pytest.mark.parametrize(
    ("policy", "is_shared"),
    [
        (first_legal, False),
        (FirstLegal(), False),
        (FirstLegal(thread_safe=True), True),
        (FirstLegal(thread_safe=True, has_memory=True), False),
    ],
)
def test_a_users_player_stays_on_the_callers_thread_unless_it_allows_more(
    policy, is_shared, askers
):
    opponents = [parlour.Player(policy, name="own"), "planner"]
    assert (course(opponents, 1, 5) == course(opponents, 3, 5)).all()
    assert (askers["own"] != {threading.current_thread()}) == is_shared
    assert len(askers["planner"]) > 1


def runner_against(bot, watch=None):
    game = dataclasses.replace(GAME, bots={"own": bot})
    games = Games(GAME, SETTINGS, GAMES, threads=2, one_seat=True)
    games.seat_agent(2)
    return Runner(games, seating.against("own", game, SETTINGS), watch)


@pytest.mark.parametrize("thread_safe", [False, True])
def test_a_users_bot_stays_on_the_callers_thread_unless_it_allows_more(thread_safe, askers):
    runner_against(Bot(play=lambda r: r.masks.argmax(1), thread_safe=thread_safe)).reset(0)
    assert (askers["own"] != {threading.current_thread()}) == thread_safe


def test_a_watcher_stays_on_the_callers_thread():
    watchers = set()

    def watch(games, which):
        watchers.add(threading.current_thread())
        return contextlib.nullcontext()

    runner_against(Bot(play=lambda r: r.masks.argmax(1), thread_safe=True), watch).reset(0)
    assert watchers == {threading.current_thread()}


def test_an_error_on_another_thread_reaches_the_caller_and_a_reset_recovers():
    caller, is_broken = threading.current_thread(), True

    def play(request):
        if is_broken and threading.current_thread() is not caller:
            raise KeyError("lost")
        return request.masks.argmax(1)

    runner = runner_against(Bot(play=play, thread_safe=True))
    with pytest.raises(parlour.PlayerError, match="own raised KeyError: 'lost'"):
        runner.reset(0)
    with pytest.raises(gym.error.ResetNeeded):
        runner.current()
    is_broken = False
    expected = runner_against(Bot(play=play)).reset(0)
    assert (runner.reset(0).observation == expected.observation).all()


def test_ctrl_c_stops_the_other_slices_and_waits_for_them():
    started, ends = threading.Event(), []

    def work(part):
        if part.start == 0:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        end = "stopped"
        try:
            for _ in range(10_000):
                threads.over_slices(lambda part: time.sleep(0.001), 8, 2)
            end = "ran on"
        finally:
            ends.append(end)

    with pytest.raises(KeyboardInterrupt):
        threads.over_slices(work, 8, 2)
    assert ends == ["stopped"]
    assert threads.over_slices(lambda part: part, 8, 2) == [slice(0, 4), slice(4, 8)]


def test_threads_that_want_the_same_table_wait_for_one():
    @threads.cache_once
    def table(key):
        time.sleep(0.02)
        return object()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(table, [0, 0, 0, 1]))) == 2
