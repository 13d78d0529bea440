import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import parlour
import tropico_env
from benchmarks import memory as benchmark
from benchmarks import memory_page
from examples import train_tropico_memory as ppo

ROOT = Path(__file__).parents[2]
SHUFFLE = "TropicoShuffle-v0"


def played(agent, id, **settings):
    envs = gym.make_vec(id, 6, **settings)
    envs.reset(seed=0)
    return ppo.play(agent, envs)


@pytest.mark.parametrize("memory", ppo.MEMORIES)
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


def test_one_class_adds_a_memory_and_a_seed_fixes_its_training(monkeypatch):
    monkeypatch.setattr(ppo, "MEMORIES", {})

    class Sum(ppo.Memory, name="sum"):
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


def run(module, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["script", *map(str, arguments)])
    module.main()


def test_the_command_saves_an_agent_and_its_report_and_replaces_nothing(
    tmp_path, monkeypatch, capsys
):
    id = "TropicoNotebook-v0"
    arguments = "--memory", "none", "--id", id, "--notebook", 8, "--games", 8, "--out", tmp_path
    run(ppo, monkeypatch, *arguments)
    agent = ppo.load(tmp_path / "agent.npz")
    report = tropico_env.memory_report(agent, id, seed=ppo.EVALUATION_SEED, notebook=8)
    assert f"{report}\nWins" in capsys.readouterr().out
    kept = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    assert set(kept) == {"agent.npz", "report.png", "report.txt"}
    with pytest.raises(SystemExit):
        run(ppo, monkeypatch, *arguments)
    assert "is not empty" in capsys.readouterr().err
    assert kept == {file.name: file.read_bytes() for file in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("module", "arguments", "message"),
    [
        (ppo, ["--games", 0], "games must be above 0"),
        (ppo, ["--learning-rate", "nan"], "learning_rate must be"),
        (ppo, ["--seed", 2**32], "seed must be from 0"),
        (ppo, ["--notebook", 10], "notebook must be"),
        (ppo, ["--opponent", "nobody"], "'nobody'"),
        (benchmark, ["--seeds", 0], "--seeds from 1"),
        (benchmark, ["--test-games", 5], "--test-games must be"),
    ],
)
def test_bad_options_are_named_before_any_work(
    module, arguments, message, tmp_path, monkeypatch, capsys
):
    with pytest.raises(SystemExit):
        run(module, monkeypatch, *arguments, "--out", tmp_path / "out")
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_file_that_is_no_agent_is_refused(tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "newer.npz", format=2)
    for name, message in ("text.npz", "cannot load"), ("newer.npz", "it has format 2"):
        with pytest.raises(ValueError, match=message):
            ppo.load(tmp_path / name)


def test_the_manuals_tables_and_the_default_rates_are_the_kept_results():
    results = json.loads((ROOT / "benchmarks/results/memory.json").read_bytes())
    page = (ROOT / "docs/memory.md").read_text("utf-8")
    assert all(table in page for table in memory_page.tables(results).values())
    for name in set(results["rates"]) - {benchmark.CONTROL}:
        assert ppo.MEMORIES[name].learning_rate == results["rates"][name]


@pytest.mark.slow
def test_the_benchmark_resumes_and_publishes(tmp_path, monkeypatch, capsys):
    out = tmp_path / "out"
    arguments = "--models", "gru", "control", "--seeds", 1, "--games", 4, "--test-games", 100
    run(benchmark, monkeypatch, *arguments, "--out", out)
    results = json.loads((out / "memory.json").read_bytes())
    assert len(results["runs"]) == 6

    next(out.glob("kept/*notebook_agent*")).unlink()
    capsys.readouterr()
    run(benchmark, monkeypatch, *arguments, "--out", out)
    assert capsys.readouterr().out.startswith("notebook_agent 0\n\n")
    assert json.loads((out / "memory.json").read_bytes()) == results

    for folder in "docs/images", "benchmarks/results":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "docs/memory.md").write_text("Before\n<!-- duels -->\n| old |\n\nAfter\n")
    benchmark.publish(out, results, tmp_path)
    table = memory_page.tables(results)["duels"]
    page = (tmp_path / "docs/memory.md").read_text()
    assert page == f"Before\n<!-- duels -->\n{table}\n\nAfter\n"
    assert len(list(tmp_path.glob("docs/images/*.png"))) == 2
