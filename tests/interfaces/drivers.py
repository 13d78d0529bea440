"""Every interface behind one small API, so that a test is written once for them all."""

import dataclasses
from typing import Any

import gymnasium as gym
import numpy as np
import pytest

import parlour
from parlour import registry

OLYMPICS, TROPICO = "olympics_env:Olympics-v0", "tropico_env:TropicoNotebook-v0"
DARE = "examples.custom_game:Dare-v0"
GAMES = [OLYMPICS, TROPICO, DARE]
SHORT_GAMES = {OLYMPICS: {"slots": 2}, TROPICO: {"max_rounds": 2}, DARE: {}}
for _id in GAMES:
    registry.lookup(_id)
# With its module, an id works in another process too.
IDS = [
    f"{spec.kwargs['game'].split(':')[0].removesuffix('.game')}:{id}"
    for id, spec in gym.registry.items()
    if str(spec.entry_point).startswith("parlour.") and id != "Pig-v0"
]


def policy(observations, masks):
    """An arbitrary legal action that depends on the whole observation, and on nothing else."""
    numbers = (observations * 1009).astype(np.int64) @ np.arange(1, observations.shape[1] + 1)
    return (masks.cumsum(1) > (numbers % 101 % masks.sum(1))[:, None]).argmax(1)


@dataclasses.dataclass
class View:
    """Where the games stand, a row each. After a game's end, that is the next game."""

    observation: np.ndarray
    mask: np.ndarray
    seat: np.ndarray
    info: dict
    raw: Any  # What the interface itself returned.
    rewards: Any = None  # A column for each seat that the caller plays.
    done: Any = None
    illegal: Any = None
    won: Any = None


def stacked(infos, keys=None):
    return {key: np.array([info[key] for info in infos]) for key in keys or infos[0]}


def seat_view(observation, info, raw):
    observation = observation["observation"] if isinstance(observation, dict) else observation
    return View(np.atleast_2d(observation), info["action_mask"], info["seat"], info, raw)


def with_outcome(view, rewards, done, info):
    rewards = np.reshape(rewards, (len(view.seat), -1))
    won = np.reshape(info.get("is_success", np.zeros(rewards.shape, bool)), rewards.shape)
    done, illegal = np.atleast_1d(done), np.atleast_1d(info["illegal"])
    return dataclasses.replace(view, rewards=rewards, done=done, illegal=illegal, won=won)


class Driver:
    batched = True

    def step(self, actions):
        """Take an action for each game, whether or not the interface is batched."""
        return self.send(actions if self.batched else actions[0])


class Single(Driver):
    batched = False

    def __init__(self, id, size=1, **keywords):
        self.env = gym.make(id, **keywords)

    def reset(self, seed=None, options=None):
        raw = self.env.reset(seed=seed, options=options)
        return seat_view(raw[0], stacked([raw[1]]), raw)

    def send(self, action):
        raw = observation, reward, done, truncated, info = self.env.step(action)
        assert truncated is False
        view = self.reset() if done else seat_view(observation, stacked([info]), raw)
        return with_outcome(view, reward, done, info)


class NextStep(Driver):
    """`course` leaves out the step that this mode spends on each new deal."""

    mode = "NextStep"

    def __init__(self, id, size=3, **keywords):
        self.env = gym.make_vec(id, size, autoreset_mode=self.mode, **keywords)

    def reset(self, seed=None, options=None):
        raw = self.env.reset(seed=seed, options=options)
        return seat_view(*raw, raw)

    def send(self, actions):
        raw = observations, rewards, done, truncated, info = self.env.step(actions)
        assert not truncated.any()
        view, last = self.after(seat_view(observations, info, raw), done)
        return with_outcome(view, rewards, done, last)

    def after(self, view, done):
        return view, view.info


class SameStep(NextStep):
    mode = "SameStep"

    def after(self, view, done):
        final = view.info.get("final_info", view.info)
        view.info = {key: value for key, value in view.info.items() if "final_" not in key}
        flags = {"illegal", "is_success"} & set(view.info)
        return view, {key: np.where(done, final[key], view.info[key]) for key in flags}


class Disabled(NextStep):
    mode = "Disabled"

    def after(self, view, done):
        return self.reset(options={"reset_mask": done}) if done.any() else view, view.info


class SB3(Driver):
    def __init__(self, id, size=3, **keywords):
        self.env = parlour.sb3_vec_env(id, size, **keywords)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.env.seed(seed)
        self.env.set_options(options)
        observations = self.env.reset()
        infos = list(self.env.reset_infos)
        return seat_view(observations, stacked(infos), (observations, infos))

    def send(self, actions):
        raw = observations, rewards, done, infos = self.env.step(actions)
        now = [self.env.reset_infos[i] if done[i] else info for i, info in enumerate(infos)]
        now, last = (stacked(some, self.env.reset_infos[0]) for some in (now, infos))
        assert not any(info["TimeLimit.truncated"] for info in infos)
        return with_outcome(seat_view(observations, now, raw), rewards, done, last)


class Batch(Driver):
    def __init__(self, id, size=3, **keywords):
        self.env = parlour.batch(id, size, **keywords)

    def reset(self, seed=None, options=None):
        return self.view(self.env.reset(seed, options))

    def send(self, actions):
        return self.view(self.env.step(actions))

    def view(self, turn):
        raw = [getattr(turn, field.name) for field in dataclasses.fields(turn)]
        outcome = turn.rewards, turn.done, turn.illegal, turn.won
        return View(turn.observation, turn.mask, turn.seat, turn.info, raw, *outcome)


class AEC(Driver):
    batched = False

    def __init__(self, id, size=1, **keywords):
        self.env = parlour.aec_env(id, **keywords)

    def reset(self, seed=None, options=None):
        self.env.reset(seed, options)
        return self.view(self.env.last())

    def send(self, action):
        env, actor = self.env, self.env.agent_selection
        env.step(action)
        return self.after(env.last(), actor, env.rewards, env.terminations, env.infos)

    def after(self, raw, actor, rewards, terminations, infos):
        done, info = terminations[actor], stacked(list(infos.values()))
        info["illegal"] = infos[actor]["illegal"]
        view = self.reset() if done else self.view(raw)
        return with_outcome(view, list(rewards.values()), done, info)

    def view(self, raw):
        seen, info = raw[0], stacked([raw[-1]])
        return View(seen["observation"][None], seen["action_mask"][None], info["seat"], info, raw)


class Parallel(AEC):
    def __init__(self, id, size=1, **keywords):
        self.env = parlour.parallel_env(id, **keywords)

    def reset(self, seed=None, options=None):
        return self.view(self.env.reset(seed, options))

    def send(self, action):
        actor = self.env.agent_selection
        actions = dict.fromkeys(self.env.agents, 0) | {actor: action}
        raw = _, rewards, terminations, _, infos = self.env.step(actions)
        return self.after(raw, actor, rewards, terminations, infos)

    def view(self, raw):
        mover = self.env.agent_selection
        return dataclasses.replace(super().view((raw[0][mover], raw[-1][mover])), raw=raw)


ONE_SEAT = [Single, NextStep, SameStep, Disabled, SB3]
EVERY_SEAT = [Batch, AEC, Parallel]
INTERFACES = ONE_SEAT + EVERY_SEAT
BATCHED = [interface for interface in INTERFACES if interface.batched]


def over(name, values):
    """Parametrize, with short names for ids and interfaces."""
    short = [getattr(v, "__name__", None) or str(v).split(":")[-1][:30] for v in values]
    return pytest.mark.parametrize(name, values, ids=short)


def started(interface, id, seed=0, **keywords):
    driver = interface(id, **keywords)
    return driver, driver.reset(seed)


def plain(views):
    parts = "observation", "mask", "seat", "rewards", "done", "illegal", "won"
    return [[getattr(view, part).tolist() for part in parts] for view in views]


def a_deal(settings):
    rng = np.random.default_rng(0)
    return settings.write_deal(np.hstack([rng.permutation(size) for size in settings.piles]))


def play(driver, view, steps, choose=policy):
    """The views after each of so many steps."""
    return [view := driver.step(choose(view.observation, view.mask)) for _ in range(steps)]


def course(driver, view, episodes=1, game=0, choose=policy):
    """One game's next episodes, each a list of (seat, observation, mask, action, rewards)."""
    found, dealing = [[]], False
    while len(found) <= episodes:
        actions = choose(view.observation, view.mask)
        before, view = view, driver.step(actions)
        if not dealing:
            seen = before.seat, before.observation, before.mask, actions
            rewards = view.rewards.astype(np.float64).round(5)
            found[-1].append(tuple(part[game].tolist() for part in (*seen, rewards)))
        if view.done[game]:
            found.append([])
        dealing = view.done[game] and type(driver) is NextStep
    return found[:-1]


def from_one_seat(table, seat):
    """The course of a game with every seat played, as one seat lives it."""
    steps = []
    for *turn, rewards in table:
        if turn[0] == seat:
            steps.append((*turn, [0.0]))
        if steps:
            steps[-1][-1][0] += rewards[seat]
    return steps


def leaves(value):
    """Everything inside nested dicts, lists and object arrays."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]
