"""Every trained player is an `Agent`, and the files of every release still open."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch

import parlour
from parlour.agents import agent_file
from tests.training.runs import DATA, SMALL, TINY, checkpoint, table

TRAINED = DATA / "release-0.3.0/trained"
MINE = """
from torch import nn

class Mine(nn.Module):
    def __init__(self, settings, layout):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(layout.size, 8), nn.ReLU())
        self.actor, self.critic = nn.Linear(8, settings.actions), nn.Linear(8, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.actor(hidden), self.critic(hidden)[..., 0]
"""


@pytest.fixture
def write_mine(tmp_path, monkeypatch):
    def write(source=MINE):
        (tmp_path / "mine.py").write_text(source)
        sys.modules.pop("mine", None)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("parlour.training.curves.draw", lambda *_: None)
    write()
    yield write
    sys.modules.pop("mine", None)


def positions(agent, id, steps=4):
    games = parlour.batch(id, 64, seed=0, **vars(agent.settings))
    games.reset()
    for _ in range(steps):
        turn = games.step(games.bot_actions("random"))
    return games, turn


@pytest.mark.parametrize(
    ("player", "id", "settings", "has_action_values"),
    [
        ("champion", "OlympicsThree-v0", {}, True),
        ("champion", "TropicoDuel-v0", {}, False),
        (TRAINED / "ppo", "olympics", SMALL, False),
        (TRAINED / "afterstate-stopped/agent.npz", "olympics", SMALL, True),
        (DATA / "release-0.2.0/olympics-run", "olympics", {}, False),
    ],
)
def test_an_agent_says_what_it_thinks_and_plays_so(
    player, id, settings, has_action_values, tmp_path
):
    agent = parlour.load_agent(player, id, **settings)
    games, turn = positions(agent, id)
    found, legal = agent.evaluate(turn.observation, turn.mask), turn.mask != 0
    assert isinstance(agent, parlour.Agent) and not found.probabilities[~legal].any()
    np.testing.assert_allclose(found.probabilities.sum(1), 1)
    assert (found.probabilities.argmax(1) == games.bot_actions(player)).all()
    assert found.values.shape == (64,) and 0 < np.abs(found.values).mean() < 1
    assert (found.action_values is not None) == has_action_values
    if has_action_values:
        assert (np.isneginf(found.action_values) == ~legal).all()
        assert (found.values == found.action_values.max(1)).all()

    agent.save(tmp_path / "copy.npz")
    again = parlour.load_agent(tmp_path / "copy.npz", id, **settings)
    np.testing.assert_allclose(again.evaluate(turn.observation, turn.mask).values, found.values)
    with pytest.raises(FileExistsError):
        agent.save(tmp_path / "copy.npz")


def test_a_critics_values_keep_the_scale_and_offset_of_its_training():
    file = TRAINED / "memory/agent.npz"
    old = json.loads(str(np.load(file)["header"]))
    agent = parlour.load_agent(file, "TropicoShuffleEasy-v0")
    _, turn = positions(agent, "TropicoShuffleEasy-v0", steps=2)
    found = agent.evaluate(turn.observation, turn.mask, np.arange(64), np.ones(64, bool))
    blank = torch.zeros(64, *agent.network.state_shape)
    raw = agent.network(torch.tensor(turn.observation[None]), blank)[1][0].detach().numpy()
    assert abs(old["value_offset"]) > 0.01
    np.testing.assert_allclose(found.values, old["value_offset"] + old["value_scale"] * raw, 1e-5)


def test_an_agent_with_a_memory_samples_and_needs_its_ids():
    id, file = "TropicoShuffleEasy-v0", DATA / "release-0.2.0/memory-agents/lstm.npz"
    greedy, sampling = (
        parlour.match(id, [parlour.Player(file, sample=sample)], 20, covers=3).score
        for sample in (False, True)
    )
    assert greedy != sampling
    agent = parlour.load_agent(file, id, covers=3)
    games, turn = positions(agent, id)
    with pytest.raises(ValueError, match="has a memory, so it needs ids and starts"):
        agent.evaluate(turn.observation, turn.mask)
    with pytest.raises(TypeError, match="a player with no memory"):
        games.bot_actions(agent)
    assert agent.evaluate(turn.observation, turn.mask, range(64), [True] * 64).values is None


def test_what_is_no_agent_and_what_is_no_position_are_named():
    for player in "proportional", lambda observations, masks: masks.argmax(1):
        with pytest.raises(parlour.PlayerError, match="is not an agent"):
            parlour.load_agent(player, "olympics")
    with pytest.raises(parlour.PlayerError, match="trained for cards=8"):
        parlour.load_agent(TRAINED / "ppo", "olympics")
    agent = parlour.load_agent(TRAINED / "ppo", "olympics", **SMALL)
    _, turn = positions(agent, "olympics")
    with pytest.raises(ValueError, match=r"takes observations of \(games, 31\)"):
        agent.evaluate(turn.observation[0], turn.mask[0])
    with pytest.raises(ValueError, match="has no legal action"):
        agent.evaluate(turn.observation, 0 * turn.mask)


@pytest.mark.parametrize(
    ("name", "then"), json.loads((TRAINED.parent / "run-scores.json").read_bytes()).items()
)
def test_what_the_last_release_trained_scores_as_it_did(name, then, write_mine):
    options = {"network": "mine:Mine"} if name == "own" else {}
    for file in "agent.npz", "checkpoint.npz":
        player = parlour.Player(TRAINED / name / file, **options)
        if name == "memory":
            result = parlour.match("TropicoShuffleEasy-v0", [player], 50, max_rounds=8)
        else:
            result = parlour.match("olympics", [player, "proportional"], 400, **SMALL)
        assert result.score.mean == pytest.approx(then, abs=0.01)


@pytest.mark.parametrize("name", ["stopped", "afterstate-stopped", "ranks", "seeds", "memory"])
def test_a_run_of_the_last_release_resumes(name, write_mine):
    shutil.copytree(TRAINED / name, "run")
    first = "run/seed-0" if name == "seeds" else "run"
    before = checkpoint(first).progress
    run = parlour.train(out="run", resume=True, steps=before["steps"] + 1, games=20)
    assert run.curve[0][0] == before["curve"][0][0] and len(run.curve) == len(before["curve"]) + 1
    assert checkpoint(first).progress["iteration"] == before["iteration"] + 1
    assert len(table(f"{first}/metrics.csv")) == 1


def test_the_weights_of_self_play_in_the_second_release_are_an_agent():
    stored = agent_file.read(DATA / "selfplay-weights-1.npz")
    champion = parlour.load_agent("champion", "OlympicsAdvanced-v0").stored()
    assert stored.kind == "afterstate"
    assert all(
        np.array_equal(stored.weights[name], array) for name, array in champion.weights.items()
    )


def test_an_edit_to_a_network_is_refused_only_if_it_changes_how_it_plays(write_mine):
    parlour.train("olympics", network="mine:Mine", out="own", **TINY, **SMALL)

    def score():
        return parlour.match("olympics", ["own,network=mine:Mine", "random"], 20, **SMALL).score

    before = score()
    write_mine(MINE.replace("self.body(observations)", "self.body(observations) * 1.00001  # Hm."))
    assert score() == before
    write_mine(MINE.replace("ReLU", "Sigmoid"))
    with pytest.raises(ValueError, match=r"mine:Mine has changed.*logits are not the same"):
        score()
    with pytest.raises(ValueError, match="cannot resume: the network mine:Mine has changed"):
        parlour.train(out="own", resume=True, network="mine:Mine", steps=256)


@pytest.mark.parametrize(
    "quirk",
    [
        ("self.body(observations)", "nn.functional.dropout(self.body(observations), 0.1)"),
        ("self.actor(hidden)", "self.actor(hidden) - 1e4 * (observations[:, :5] > 0.5)"),
    ],
    ids=["it is random", "it masks its logits"],
)
def test_an_edit_is_found_in_a_network_whose_outputs_could_hide_it(quirk, write_mine):
    write_mine(MINE.replace(*quirk))
    parlour.train("olympics", network="mine:Mine", out="own", **TINY, **SMALL)
    write_mine(MINE.replace(*quirk).replace("ReLU", "Sigmoid"))
    with pytest.raises(ValueError, match="logits are not the same"):
        parlour.load_agent("own,network=mine:Mine", "olympics", **SMALL)
