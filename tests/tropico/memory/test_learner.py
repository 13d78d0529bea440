import numpy as np
import pytest
import torch

import parlour
from tropico_env.memory import Agent, data, dataset, learner, models, protocol
from tropico_env.memory.trackers import Tracker

EASY = "TropicoBlindEasy-v0"


@pytest.mark.parametrize("id", protocol.COVERS)
def test_a_data_sets_labels_are_what_the_game_pays_and_what_its_observations_imply(id):
    games = dataset(id, 20, seed=3)
    guessing = games.right_places >= 0
    assert guessing.sum(0).tolist() == [protocol.ROUNDS] * 20
    assert np.array_equal(games.rewards > 0, guessing & (games.guesses == games.right_places))
    tracker = Tracker(parlour.batch(id, 1).layout, follows_swaps=True, seed=0)
    masks = np.ones((20, protocol.COVERS[id] + 1))
    for step, observations in enumerate(games.observations):
        actions = tracker.act(observations, masks, np.arange(20), np.full(20, step == 0))
        assert np.array_equal(actions[guessing[step]], games.right_places[step, guessing[step]])


@pytest.mark.parametrize("id", ["Tropico-v0", "TropicoTrack-v0", "olympics_env:Olympics-v0"])
def test_a_data_set_needs_a_solitaire_id(id):
    with pytest.raises(ValueError, match="solitaire"):
        dataset(id)


def test_blind_observations_do_not_depend_on_the_guesses():
    """The learner relies on it, when it deals those games before it guesses."""
    random = dataset(EASY, 20, seed=1)
    first = data.play(data.environments(EASY, 20, 1), lambda _, guessing: np.where(guessing, 0, 4))
    assert np.array_equal(random.observations, first.observations)
    assert not np.array_equal(random.guesses, first.guesses)


def test_the_loss_from_reward_learns_only_whether_the_guess_was_paid():
    chances = torch.tensor([[0.5, 0.3, 0.2]] * 2)
    loss = learner.reward_loss(chances.log(), torch.tensor([1, 2]), torch.tensor([True, False]))
    assert loss.item() == pytest.approx(-np.log(0.3 * 0.8) / 2)


def test_full_attention_sees_the_study_at_a_games_last_step_beside_a_game_that_is_starting():
    torch.manual_seed(0)
    agent = Agent("full-attention", "TropicoShuffleEasy-v0", {})
    observations = torch.tensor(dataset("TropicoShuffleEasy-v0", 1).observations).requires_grad_()
    whole, _ = agent.memory(observations, agent.blank(1))
    whole[-1].sum().backward()
    assert observations.grad[0].abs().sum() > 0
    _, state = agent.memory(observations[:-1], agent.blank(1))
    both, _ = agent.memory(observations[None, [-1, 0], 0], torch.cat([state, agent.blank(1)]))
    torch.testing.assert_close(both[0], whole[[-1, 0], 0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("signal", ["reward", pytest.param("supervised", marks=pytest.mark.slow)])
def test_the_learner_teaches_a_memory_from_its_own_guesses(signal):
    id = "TropicoShuffleEasy-v0"
    agent = learner.fit(models.PerPlace, id, signal, 6000, 0.012, 0, trial=False)
    assert learner.accuracy(agent, id, 54, 20, 2**32) > 0.9


@pytest.mark.slow
def test_a_general_memory_learns_from_reward_to_follow_540_swaps():
    id = "TropicoBlind-v0"
    games = protocol.training_games(id)
    agent = learner.fit(models.ReflectingDelta, id, "reward", games, 0.002, 0, trial=False)
    assert learner.accuracy(agent, id, 540, 30, 2**32) > 0.95
