from pathlib import Path

import numpy as np
import pytest
import torch

import parlour
import tropico_env
from parlour import cli
from tests.tropico.memory.untrained import agent_of, network_of
from tropico_env.memory import Memory, dataset, models

DATA = Path(__file__).parents[2] / "data"
SHUFFLE = "TropicoShuffle-v0"


@pytest.mark.parametrize("memory", list(models.MEMORIES))
def test_a_memory_reads_a_whole_game_as_it_did_step_by_step(memory):
    """So it cannot look ahead in training. The game is longer than attention's window."""
    torch.manual_seed(0)
    agent = network_of(memory, SHUFFLE).eval()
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


def test_a_file_of_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "newer.npz", **{"format": 9, "recipe": "", "question.weight": 0})
    with pytest.raises(ValueError, match=r"newer Parlour.*format 9"):
        parlour.load_agent(tmp_path / "newer.npz", SHUFFLE)


@pytest.mark.parametrize("name", ["none", "gru", "diagonal", "attention", "per-place"])
def test_an_agent_saved_by_the_first_release_gives_the_same_probabilities(name):
    file = DATA / "memory-agents-1" / f"{name}.npz"
    network = parlour.load_agent(file, SHUFFLE, covers=3, max_rounds=3).network
    with np.load(DATA / "memory-agents-1" / "games.npz") as games:
        observations, wanted = torch.tensor(games["observations"]), torch.tensor(games[name])
    notes, _ = network.remember(observations, network.blank(2))
    policy = network.scores(notes.flatten(0, 1), observations.flatten(0, 1)).log_softmax(1)
    torch.testing.assert_close(policy, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["deltanet", "deltaproduct", "challenger"])
def test_an_agent_saved_by_the_third_release_gives_the_same_logits(name):
    folder = DATA / "release-0.3.0" / "memory-agents"
    network = parlour.load_agent(folder / f"{name}.npz", "TropicoBlindWhat-v0", covers=3).network
    with np.load(folder / "games.npz") as games:
        observations, wanted = torch.tensor(games["observations"]), torch.tensor(games[name])
    logits, *_ = network.eval()(observations, network.blank(2))
    torch.testing.assert_close(logits, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["gru", "gated-deltanet"])
def test_a_saved_memory_is_an_ordinary_agent(name, tmp_path):
    agent = agent_of(name, SHUFFLE)
    agent.network.mean.uniform_()
    agent.save(tmp_path / "agent.npz")
    live, stored = (
        parlour.match(SHUFFLE, [player], 8, seed=0, max_rounds=5).mean_return
        for player in (agent, str(tmp_path / "agent.npz"))
    )
    assert live == stored


def test_an_agent_with_nan_weights_or_another_games_observations_is_refused():
    agent = agent_of("none", SHUFFLE)
    with pytest.raises(parlour.PlayerError, match="was trained for"):
        parlour.match("TropicoRecall-v0", [agent], 2)
    with pytest.raises(parlour.PlayerError, match="study"):
        parlour.match(SHUFFLE, [agent], 2, study="each")
    torch.nn.init.constant_(agent.network.question.bias, np.nan)
    with pytest.raises(parlour.PlayerError, match="NaN"):
        parlour.match(SHUFFLE, [agent], 2)


def test_the_command_plays_an_agent_saved_by_the_first_release(capsys):
    file = DATA / "memory-agents-1" / "gru.npz"
    settings = "-s", "covers=3", "-s", "max_rounds=3"
    assert cli.main(["match", SHUFFLE, str(file), "--games", "20", *settings]) == 0
    wanted = parlour.match(SHUFFLE, [file], 20, covers=3, max_rounds=3)
    assert f"{wanted.mean_return[0].mean:+.3f}" in capsys.readouterr().out
