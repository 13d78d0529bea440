"""A player is known by how it plays, and a folder only by what its runs recorded."""

import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import parlour
from parlour import cli, registry
from parlour.players import identity
from tests.agents.test_agents import MINE, TRAINED
from tests.training.runs import SMALL

GAME, SETTINGS = registry.configure_id("olympics", {})


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def slipping(chance, seed=0, whole_call=False):
    """Plays its first legal move, but for a random one with this chance."""
    rng = np.random.default_rng(seed)

    def policy(observations, masks):
        at_random = (masks * (1 + rng.random(masks.shape))).argmax(1)
        slips = rng.random(1 if whole_call else len(masks)) < chance
        return np.where(slips, at_random, masks.argmax(1))

    return policy


def last_legal(observations, masks):
    return masks.cumsum(1).argmax(1)


def known(policy):
    return identity.identify(parlour.Player(policy), GAME, SETTINGS)


def test_other_moves_or_other_chances_are_a_change():
    steady, noisy = known(slipping(0)), known(slipping(0.3))
    assert "another move in" in identity.change_in_play(steady, known(last_legal))
    assert "other chances" in identity.change_in_play(steady, known(slipping(0.1)))
    assert "other chances" in identity.change_in_play(noisy, steady)
    assert "other chances" in identity.change_in_play(noisy, known(slipping(0.6)))


@pytest.mark.parametrize(("chance", "whole_call"), [(0, False), (0.3, False), (0.3, True)])
def test_the_same_chances_are_no_change_whatever_is_drawn(chance, whole_call):
    one, other = (known(slipping(chance, seed, whole_call)) for seed in (1, 2))
    assert identity.change_in_play(one, other) is None


def test_a_move_or_two_may_round_the_other_way_and_an_old_record_says_nothing():
    then = known(last_legal)
    rounded = parlour.players.Source("", behaviour=["00" + then.behaviour[0][2:]])
    assert rounded.behaviour != then.behaviour
    assert identity.change_in_play(then, rounded) is None
    assert identity.change_in_play(parlour.players.Source(""), then) is None


def play(player):
    return parlour.match("olympics", [player, "random"], 20, **SMALL)


def test_a_name_that_is_both_a_bot_and_a_run_is_refused_with_each_spelling():
    shutil.copytree(TRAINED / "ppo", "proportional")
    with pytest.raises(ValueError, match=r"ambiguous.*\./proportional .* proportional,bot"):
        play("proportional")
    assert play("./proportional").score == play(TRAINED / "ppo").score
    assert play("proportional,bot").score != play("./proportional").score
    gym.make("olympics_env:Olympics-v0")  # An id's own opponent is never a folder.
    Path("planner").mkdir()  # Nor is a folder that holds no run a player.
    play("planner")


def test_a_folder_with_a_bare_name_finds_the_users_modules(monkeypatch):
    shutil.copytree(TRAINED / "own", "own")
    Path("mine.py").write_text(MINE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    small = "-s", "cards=8", "-s", "slots=3", "--games", "2"
    assert cli.main(["match", "olympics", "own,network=mine:Mine", "random", *small]) == 0
    sys.modules.pop("mine")


def test_an_unfinished_run_is_refused_and_its_agent_still_plays():
    shutil.copytree(TRAINED / "stopped", "cut")
    with pytest.raises(ValueError, match=r"not finished.*--resume --out cut.*cut/agent\.npz"):
        parlour.match("olympics", ["random"] * 2, 20, baseline="cut", **SMALL)
    play("cut/agent.npz")


def test_a_folder_of_seeds_is_those_that_it_recorded():
    shutil.copytree(TRAINED / "seeds", "run")
    whole = play("run")
    shutil.copytree(TRAINED / "ppo", "run/seed-7")
    assert play("run") == whole and len(whole.seeds) == 2
    shutil.rmtree("run/seed-1")
    with pytest.raises(ValueError, match=r"lacks a finished agent of seed 1.*--resume --out run"):
        play("run")
    shutil.copytree(TRAINED / "ppo", "run/seed-1")
    with pytest.raises(ValueError, match="seed-1 is not a seed of the run in run"):
        play("run")
    Path("run/seed-0/run.json").write_text('{"format": 1, "opt')
    with pytest.raises(ValueError, match=r"cannot read run/seed-0/run\.json"):
        play("run")


def test_seeds_that_were_trained_one_by_one_are_one_method_if_only_their_seeds_differ():
    for seed in "seed-0", "seed-1":
        shutil.copytree(TRAINED / "seeds" / seed, f"cluster/{seed}")
    assert play("cluster").seeds == play(TRAINED / "seeds").seeds
    file = Path("cluster/seed-1/run.json")
    run = json.loads(file.read_bytes())
    file.write_text(json.dumps(run | {"finished": False}))
    with pytest.raises(ValueError, match="--resume --out cluster/seed-1"):
        play("cluster")
    file.write_text(json.dumps(run | {"options": run["options"] | {"gamma": 0.5}}))
    with pytest.raises(ValueError, match=r"not seeds of one method.*gamma=1.0.*gamma=0.5"):
        play("cluster")
