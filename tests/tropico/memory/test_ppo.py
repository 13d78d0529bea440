import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import parlour
import tropico_env
from parlour import cli
from tropico_env.memory import Agent, Memory, load, models, ppo, save

DATA = Path(__file__).parents[2] / "data"
SHUFFLE = "TropicoShuffle-v0"


def played(agent, id, **settings):
    envs = gym.make_vec(id, 6, **settings)
    envs.reset(seed=0)
    return ppo.play(agent, envs)


@pytest.mark.parametrize("memory", list(models.MEMORIES))
def test_a_memory_reads_a_whole_game_as_it_did_step_by_step(memory):
    """So it cannot look ahead in training. The game is longer than attention's window."""
    torch.manual_seed(0)
    agent = ppo.Agent(memory, SHUFFLE, {})
    games = played(agent, SHUFFLE, max_rounds=25)
    notes, _ = agent.memory(games.observations, agent.blank(6))
    at = games.decisions
    policy, _ = agent(notes[at], games.observations[at], games.masks[at])
    again = policy.gather(1, games.actions[at][:, None])[:, 0]
    assert len(again) == 6 * 25
    torch.testing.assert_close(again, games.log_chances[at], atol=1e-4, rtol=0)


def test_only_legal_actions_are_drawn():
    games = played(ppo.Agent("gru", "Tropico-v0", {}), "Tropico-v0", on_illegal="raise")
    assert games.masks.gather(2, games.actions[..., None]).all()
    assert games.rewards.abs().sum(0).tolist() == [1] * 6


def test_an_agent_starts_each_game_afresh():
    agent = ppo.Agent("per-place", SHUFFLE, {})
    turn, ids = parlour.batch(SHUFFLE, 3, seed=0).reset(), np.array([4, 0, 2])
    agent.act(turn.observation, turn.mask, ids, np.ones(3, bool))
    first = agent.states[ids]
    agent.act(turn.observation, turn.mask, ids, np.array([True, False, True]))
    assert [torch.equal(a, b) for a, b in zip(first, agent.states[ids], strict=True)] == [1, 0, 1]


def test_a_forced_step_passes_its_reward_back_and_takes_no_time():
    column = torch.tensor([[1, 0, 1, 0], [0.5, 0, 0.25, 0], [0, 1, 0, 2]])[..., None]
    games = ppo.Games(None, None, column[0].bool(), None, None, column[1], column[2])
    found = ppo.advantages(games, discount=0.5, gae_lambda=0.5)[games.decisions]
    assert found.tolist() == [1 + 0.5 * 0.25 - 0.5 + 0.25 * 1.75, 1.75]


def test_the_per_place_model_learns_to_follow_swaps_from_reward():
    how = ppo.Training(4096, batch=128)  # Half as many games are too few for some seeds.
    agent = ppo.train("per-place", "TropicoBlind-v0", how, max_rounds=10)
    report = tropico_env.memory_report(agent, SHUFFLE, 50, seed=ppo.EVALUATION_SEED)
    assert report.player.by_moves["3+"].accuracy.mean > 0.8


def test_one_class_adds_a_memory_and_a_seed_fixes_its_training():
    class Sum(Memory, name="sum"):
        def __init__(self, layout):
            super().__init__(layout)
            self.state_shape, self.news = (self.width,), torch.nn.Linear(layout.size, self.width)

        def forward(self, observations, state):
            notes = state + self.news(observations).cumsum(0)
            return notes, notes[-1]

    a, b, c = (
        ppo.train("sum", SHUFFLE, ppo.Training(games), max_rounds=3).memory.news.weight
        for games in (32, 32, 16)
    )
    assert torch.equal(a, b) and not torch.equal(a, c)


def test_a_file_that_is_no_agent_is_refused(tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "newer.npz", format=3)
    for name, message in ("text.npz", "cannot load"), ("newer.npz", "it has format 3"):
        with pytest.raises(ValueError, match=message):
            load(tmp_path / name)


@pytest.mark.parametrize("name", ["none", "gru", "diagonal", "attention", "per-place"])
def test_an_agent_saved_by_the_first_release_gives_the_same_probabilities(name):
    agent = load(DATA / "memory-agents-1" / f"{name}.npz")
    with np.load(DATA / "memory-agents-1" / "games.npz") as file:
        observations, wanted = torch.tensor(file["observations"]), torch.tensor(file[name])
    notes, _ = agent.remember(observations, agent.blank(2))
    policy, _ = agent(notes.flatten(0, 1), observations.flatten(0, 1), torch.ones(len(wanted), 4))
    torch.testing.assert_close(policy, wanted, atol=1e-4, rtol=0)


def test_a_saved_agent_is_a_player_by_its_path_and_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    agent = Agent("delta-2", SHUFFLE, {})
    agent.mean.uniform_()
    save(agent, "~/agent.npz")
    assert torch.equal(load("~/agent.npz").mean, agent.mean)
    live, stored = (
        parlour.match(SHUFFLE, [player], 8, seed=0, max_rounds=5).mean_return
        for player in (agent, str(tmp_path / "agent.npz"))
    )
    assert live == stored
    with pytest.raises(FileExistsError):
        save(Agent("none", SHUFFLE, {}), tmp_path / "agent.npz")
    assert load(tmp_path / "agent.npz").recipe == agent.recipe


def test_an_agent_with_nan_weights_or_another_games_observations_is_refused():
    agent = Agent("none", SHUFFLE, {})
    with pytest.raises(parlour.PlayerError, match="learned on TropicoShuffle-v0"):
        parlour.match("TropicoRecall-v0", [agent], 2)
    torch.nn.init.constant_(agent.question.bias, np.nan)
    with pytest.raises(parlour.PlayerError, match="NaN"):
        parlour.match(SHUFFLE, [agent], 2)


@pytest.mark.slow
def test_the_manuals_recipe_takes_recurrent_ppo_well_above_chance():
    page = (DATA.parents[1] / "docs/memory-ppo.md").read_text("utf-8")
    (block,) = (b for b in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "STEPS" in b)
    namespace = {}
    exec(re.sub(r"STEPS = .*Make it (\S+) .*", r"STEPS = \1", block), namespace)
    assert namespace["report"].player.overall.accuracy.low > 0.35


def test_the_command_plays_an_agent_saved_by_the_first_release(capsys):
    file = DATA / "memory-agents-1" / "gru.npz"
    settings = "-s", "covers=3", "-s", "max_rounds=3"
    assert cli.main(["match", SHUFFLE, str(file), "--games", "20", *settings]) == 0
    wanted = parlour.match(SHUFFLE, [load(file)], 20, seed=0, covers=3, max_rounds=3)
    assert f"{wanted.mean_return[0].mean:+.3f}" in capsys.readouterr().out
