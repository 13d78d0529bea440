from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
import tropico_env
from parlour import cli
from tropico_env.memory import Agent, Memory, dataset, load, models, save

DATA = Path(__file__).parents[2] / "data"
SHUFFLE = "TropicoShuffle-v0"


@pytest.mark.parametrize("memory", list(models.MEMORIES))
def test_a_memory_reads_a_whole_game_as_it_did_step_by_step(memory):
    """So it cannot look ahead in training. The game is longer than attention's window."""
    torch.manual_seed(0)
    agent = Agent(memory, SHUFFLE, {}).eval()
    observations = torch.tensor(dataset(SHUFFLE, 2, max_rounds=25).observations)
    state, logits = agent.blank(2), []
    with torch.no_grad():
        for seen in observations:
            found, _, state = agent(seen[None], state)
            logits.append(found[0])
        whole, *_ = agent(observations, agent.blank(2))
    assert whole.count_nonzero() >= 2 * 25 * 9
    torch.testing.assert_close(torch.stack(logits), whole, atol=1e-4, rtol=0)


def test_the_per_place_model_learns_to_follow_swaps_from_reward(tmp_path):
    options = {"steps": 100_000, "n_envs": 128, "batch_size": 160, "games": 20}
    run = parlour.train("TropicoBlind-v0", max_rounds=10, out=tmp_path, **options)
    report = tropico_env.memory_report(run.agent, "TropicoBlind-v0", 50)
    assert report.player.by_moves["3+"].accuracy.mean > 0.8


def test_a_users_memory_trains_as_it_is_and_its_file_does_not_import_it(tmp_path):
    class Sum(Memory, listed=False):
        def __init__(self, layout):
            super().__init__(layout)
            self.state_shape, self.news = (self.width,), torch.nn.Linear(layout.size, self.width)

        def forward(self, observations, state):
            notes = state + self.news(observations).cumsum(0)
            return notes, notes[-1]

    short = {"max_rounds": 3, "games": 20}
    run = parlour.train(SHUFFLE, network=Sum, steps=1, n_envs=8, out=tmp_path, **short)
    again = parlour.match(SHUFFLE, [parlour.Player(tmp_path, network=Sum)], **short)
    assert again.score == run.scores["agent"]
    with pytest.raises(ValueError, match="not imported unasked"):
        parlour.match(SHUFFLE, [tmp_path], **short)


def test_a_file_that_is_no_agent_is_refused(tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "newer.npz", format=9)
    for name, message in ("text.npz", "cannot read"), ("newer.npz", "newer Parlour.*format 9"):
        with pytest.raises(ValueError, match=message):
            load(tmp_path / name)


@pytest.mark.parametrize("name", ["none", "gru", "diagonal", "attention", "per-place"])
def test_an_agent_saved_by_the_first_release_gives_the_same_probabilities(name):
    agent = load(DATA / "memory-agents-1" / f"{name}.npz")
    with np.load(DATA / "memory-agents-1" / "games.npz") as file:
        observations, wanted = torch.tensor(file["observations"]), torch.tensor(file[name])
    notes, _ = agent.remember(observations, agent.blank(2))
    policy = agent.scores(notes.flatten(0, 1), observations.flatten(0, 1)).log_softmax(1)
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
    with pytest.raises(parlour.PlayerError, match="was trained for"):
        parlour.match("TropicoRecall-v0", [agent], 2)
    torch.nn.init.constant_(agent.question.bias, np.nan)
    with pytest.raises(parlour.PlayerError, match="NaN"):
        parlour.match(SHUFFLE, [agent], 2)


def test_the_command_plays_an_agent_saved_by_the_first_release(capsys):
    file = DATA / "memory-agents-1" / "gru.npz"
    settings = "-s", "covers=3", "-s", "max_rounds=3"
    assert cli.main(["match", SHUFFLE, str(file), "--games", "20", *settings]) == 0
    wanted = parlour.match(SHUFFLE, [load(file)], 20, covers=3, max_rounds=3)
    assert f"{wanted.mean_return[0].mean:+.3f}" in capsys.readouterr().out
