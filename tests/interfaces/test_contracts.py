"""The small print of each library's contract, and errors that name their real cause."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import parlour
from olympics_env.bots import champion
from olympics_env.settings import Settings
from parlour import Player, Pool, kit, registry
from parlour.engine import loop
from parlour.engine.games import Games
from parlour.interfaces.base import options_of
from parlour.interfaces.batch import OPTIONS as BATCH_OPTIONS
from parlour.players import seating
from parlour.players.runner import Runner
from parlour.players.seated import seat_player
from tests.interfaces.drivers import (
    INTERFACES,
    OLYMPICS,
    ONE_SEAT,
    TROPICO,
    NextStep,
    Single,
    course,
    over,
    plain,
    play,
    policy,
    started,
)


def deals(driver):
    driver.reset()
    return driver.env.hidden_state().tobytes()


@over("interface", INTERFACES)
def test_copies_of_an_environment_that_was_never_reset_get_their_own_deals(interface):
    driver = interface(OLYMPICS)
    twins = copy.deepcopy(driver), copy.deepcopy(driver), pickle.loads(pickle.dumps(driver))
    assert len({deals(each) for each in (driver, *twins)}) == 4


@over("interface", [Single, NextStep])
@over("ask_first", [False, True])
def test_np_random_seed_replays_an_unseeded_game(interface, ask_first):
    driver = interface(OLYMPICS)
    before = driver.env.np_random_seed if ask_first else None
    played = course(driver, driver.reset(), 2)
    assert before in (None, driver.env.np_random_seed)
    assert played == course(*started(interface, OLYMPICS, driver.env.np_random_seed), 2)


@over("interface", [Single, NextStep])
def test_the_deals_follow_the_users_own_generator(interface):
    drivers = [started(interface, OLYMPICS, seed)[0] for seed in range(3)]
    for driver, seed in zip(drivers, (7, 7, 8), strict=True):
        driver.env.np_random = np.random.default_rng(seed)
    assert deals(drivers[0]) == deals(drivers[1]) != deals(drivers[2])


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
@pytest.mark.parametrize("limit", [1, 3, 4])
def test_make_vec_truncates_as_gymnasiums_own_wrappers_do(mode, limit):
    keywords = {"max_episode_steps": limit, "slots": 3}
    ours = gym.make_vec(OLYMPICS, 5, autoreset_mode=mode, **keywords)
    theirs = gym.make_vec(OLYMPICS, 5, "sync", {"autoreset_mode": mode}, **keywords)
    for env in ours, theirs:
        observations, info = env.reset(seed=list(range(5)))
    truncations = 0
    for _ in range(30):
        actions = policy(observations, info["action_mask"])
        *mine, my_info = ours.step(actions)
        *expected, info = theirs.step(actions)
        assert all(map(np.array_equal, mine, expected))
        assert np.array_equal(my_info.get("_final_obs"), info.get("_final_obs"))
        observations, _, terminated, truncated = expected
        truncations += (truncated & ~terminated).sum()
        if mode.name == "DISABLED" and (over := terminated | truncated).any():
            ours.reset(options={"reset_mask": over})
            observations, _ = theirs.reset(options={"reset_mask": over})
            info = {"action_mask": ours.action_masks()}
    assert truncations > 5


@pytest.mark.filterwarnings("error")
def test_the_action_sent_to_a_truncated_game_is_never_illegal():
    env = gym.make_vec(OLYMPICS, 8, max_episode_steps=1, on_illegal="raise")
    _, info = env.reset(seed=0)
    *_, truncated, info = env.step(info["action_mask"].argmax(1))
    assert truncated.all() and not env.step(info["action_mask"].argmin(1))[-1]["illegal"].any()


def test_sb3_truncates():
    env = parlour.sb3_vec_env(OLYMPICS, 4, seed=0, max_episode_steps=2)
    env.reset()
    for ends in False, True, False, True:
        _, _, done, infos = env.step(env.bot_actions("random"))
        assert done.tolist() == [info["TimeLimit.truncated"] for info in infos] == [ends] * 4
        assert all(info["episode"]["l"] == 2 for info in infos if ends)


@pytest.mark.parametrize("truncated", [["player_0", "player_1"], ["player_0"], ["player_1"]])
def test_aec_agents_leave_when_a_wrapper_truncates_them(truncated):
    env = parlour.aec_env(OLYMPICS)
    env.reset(0)
    env.step(env.bot_actions("random"))
    env.truncations.update(dict.fromkeys(truncated, True))
    left = []
    for agent in env.agent_iter(10):
        observation, _, terminated, truncation, _ = env.last()
        assert not terminated
        left += [agent] * truncation
        env.step(None if truncation else observation["action_mask"].argmax())
    assert sorted(left) == env.possible_agents and not env.agents


def test_set_attr_takes_effect_or_raises():
    env, asked = parlour.sb3_vec_env(OLYMPICS, 4, seat=1), []
    env.set_attr("opponent", lambda *seen: asked.append(1) or policy(*seen))
    env.set_attr("render_mode", "ansi")
    env.set_attr("note", 5)
    env.reset()
    assert asked and isinstance(env.render()[0], str) and env.get_attr("note") == [5] * 4
    for name in "seat", "on_illegal", "slots", "settings", "max_episode_steps":
        with pytest.raises(ValueError, match=f"{name} is fixed"):
            env.set_attr(name, 1)


@pytest.mark.parametrize(
    "opponent",
    [
        Player("recent", notebook=5, name="five"),
        [Player("recent", notebook=1), "random"],
        Pool([Player("recent", notebook=5), ["random", "recent"]], [1, 3]),
    ],
)
@over("interface", [Single, NextStep])
def test_a_spec_with_bots_survives_json(interface, opponent):
    driver, view = started(interface, TROPICO, players=np.int64(3), opponent=opponent)
    spec = EnvSpec.from_json(json.dumps(json.loads(driver.env.spec.to_json())))
    twin = copy.copy(driver)
    twin.env = gym.make(spec) if interface is Single else gym.make_vec(spec)
    assert plain(play(twin, twin.reset(0), 60)) == plain(play(driver, view, 60))


@over("interface", ONE_SEAT)
@pytest.mark.parametrize("call", ["bot_actions('random')", "action_masks()", "reset()"])
def test_an_opponent_that_calls_the_environment_is_told_so(interface, call):
    driver = interface(OLYMPICS, seat=1)
    driver.env.set_opponent(lambda *seen: eval(f"env.{call}", {"env": driver.env}))
    with pytest.raises(parlour.PlayerError, match="an opponent cannot call the environment"):
        driver.reset(0)


def test_an_option_of_another_interface_says_where_it_belongs():
    with pytest.raises(TypeError, match=r"pass vector_kwargs=\{'autoreset_mode'"):
        gym.make_vec(OLYMPICS, 2, "sync", autoreset_mode="SameStep")
    with pytest.raises(TypeError, match=r"seed .* pass it to reset"):
        gym.make(OLYMPICS, seed=1)
    with pytest.raises(TypeError, match=r"opponent .* in which you play one seat"):
        parlour.batch(OLYMPICS, 1, opponent="random")


def test_an_ids_options_reach_the_interfaces_that_take_them(monkeypatch):
    monkeypatch.setattr(gym.envs.registration, "registry", dict(gym.registry))
    monkeypatch.setattr(gym, "registry", gym.envs.registration.registry)
    kit.register(registry.game_named("olympics"), "Strict-v0", on_illegal="raise", seat=1)
    games = parlour.batch(id="Strict-v0", games=1)
    with pytest.raises(parlour.IllegalActionError):
        games.step(games.reset(0).mask.argmin(1))
    games = parlour.batch("Strict-v0", 1, on_illegal="random")
    assert games.step(games.reset(0).mask.argmin(1)).illegal.all()


def test_help_names_every_option():
    for make, *size in (parlour.batch, 1), (parlour.aec_env,), (parlour.sb3_vec_env, 1):
        made = type(make(OLYMPICS, *size))
        options = set(BATCH_OPTIONS if make is parlour.batch else options_of(made))
        options -= {"dict_observations"} if make is parlour.aec_env else set()  # Always True.
        assert "on_illegal" in options and all(f"`{name}`" in make.__doc__ for name in options)


def test_bots_in_a_long_game_come_back_to_python_where_ctrl_c_is_heard():
    keywords = registry.lookup_for(TROPICO) | {"cards_to_win": None, "max_rounds": 30_000}
    game, settings = registry.configure(keywords.pop("game"), keywords)
    games = Games(game, settings, 2)
    bot = seat_player(Player("random"), game, settings)
    Runner(games, seating.rotated([bot, bot]))
    games.seed(0)
    assert games.advance(games.everyone, np.full(2, loop.DEAL), games.blank_turn()) == 2
    assert games.episodes["moves"].sum(1).tolist() == [loop.MOVES_AT_ONCE] * 2


@pytest.mark.parametrize("limit", [None, 50])  # With a wrapper, and without.
def test_set_attr_changes_the_opponent_in_gymnasiums_own_vector_environment(limit):
    envs, asked = gym.make_vec(OLYMPICS, 2, "sync", seat=1, max_episode_steps=limit), []
    assert envs.get_attr("opponent") == ("proportional", "proportional")
    envs.set_attr("opponent", lambda *seen: asked.append(1) or policy(*seen))
    envs.reset(seed=0)
    assert len(asked) == 2


def test_set_attr_keeps_a_users_attribute_that_is_named_like_a_helper_of_the_settings():
    env = parlour.sb3_vec_env(OLYMPICS, 2)
    env.set_attr("memory", 5)
    assert env.get_attr("memory") == [5, 5]


def test_a_spec_with_a_path_for_its_opponent_survives_json():
    env = gym.make(OLYMPICS, opponent=champion.file(Settings()), seat=1)
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    assert np.array_equal(twin.reset(seed=0)[0], env.reset(seed=0)[0])


def test_no_keyword_changes_the_game_of_an_id():
    with pytest.raises(TypeError, match="the id chooses the game"):
        parlour.batch(OLYMPICS, 2, game="tropico_env.game:GAME")
