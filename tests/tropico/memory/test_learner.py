import numpy as np
import pytest
import torch

from tropico_env.memory import MEMORIES, data, dataset, learner, protocol
from tropico_env.memory.trackers import Believer

EASY = "TropicoBlindEasy-v0"
EXACT = sorted(protocol.COVERS.keys() - {"TropicoHazy-v0", "TropicoHazyWhat-v0"})


def experiment(name, id, signal="reward", games=None):
    return learner.Experiment(MEMORIES[name], id, signal, games, {})


@pytest.mark.parametrize("id", EXACT)
def test_a_data_sets_labels_are_what_the_game_pays_and_what_its_observations_imply(id):
    games = dataset(id, 20, seed=3)
    guessing = games.right_places >= 0
    assert guessing.sum(0).tolist() == [protocol.ROUNDS] * 20
    assert np.array_equal(games.rewards > 0, guessing & (games.guesses == games.right_places))
    tracker = Believer(id)
    masks = np.ones((20, protocol.COVERS[id] + 1))
    for step, observations in enumerate(games.observations):
        actions = tracker.act(observations, masks, np.arange(20), np.full(20, step == 0))
        assert np.array_equal(actions[guessing[step]], games.right_places[step, guessing[step]])


@pytest.mark.parametrize("id", [EASY, "TropicoRecall-v0"])
def test_a_long_data_set_does_not_run_out_of_cards(id):
    assert (dataset(id, 10, max_rounds=540).guesses >= 0).sum(0).tolist() == [540] * 10


@pytest.mark.parametrize("id", ["Tropico-v0", "TropicoTrack-v0", "olympics_env:Olympics-v0"])
def test_a_data_set_needs_a_solitaire_id(id):
    with pytest.raises(ValueError, match="this needs"):
        dataset(id)


def test_blind_observations_do_not_depend_on_the_guesses():
    """The learner relies on it, when it deals those games before it guesses."""
    random = dataset(EASY, 20, seed=1)
    first = data.play(data.environments(EASY, 20, 1), lambda _, masks, *__: masks.argmax(1))
    assert np.array_equal(random.observations, first.observations)
    assert not np.array_equal(random.guesses, first.guesses)


def test_the_loss_from_reward_learns_only_whether_the_guess_was_paid():
    chances = torch.tensor([[0.5, 0.3, 0.2]] * 2)
    loss = learner.reward_loss(chances.log(), torch.tensor([1, 2]), torch.tensor([True, False]))
    assert loss.item() == pytest.approx(-np.log(0.3 * 0.8) / 2)


@pytest.mark.parametrize(
    ("id", "signal"),
    [
        ("TropicoShuffleEasy-v0", "reward"),
        pytest.param("TropicoBlindWhat-v0", "supervised", marks=pytest.mark.slow),
    ],
)
def test_the_learner_teaches_a_memory_and_gives_its_curve(id, signal):
    short = experiment("per-place", id, signal, protocol.training_games(id) // 10)
    network, curve = learner.fit(short, 0.02, seed=0)
    assert learner.accuracy(network, short.environments(54, 20, 2**32)) > 0.9
    assert len(curve) == 16 and curve[0] < 0.5 and curve[-1] > 0.9


def test_a_model_never_sees_the_padding_of_a_short_game():
    recall = experiment("none", "TropicoRecall-v0")
    minibatches = learner.minibatches(recall, learner.untrained(recall, 0), protocol.STAGES[0], 0)
    padded = dataset(recall.id, 5, max_rounds=4).observations
    assert not padded.any(2).all() and padded[:8].any(2).all()
    for observations in next(minibatches).observations, learner.sample(recall, 5, 4):
        assert observations.any(2).all()


@pytest.mark.slow
def test_the_protocol_lets_deltanet_learn_what_came_to_a_place_from_reward():
    what = experiment("deltanet", "TropicoBlindWhat-v0")
    network, _ = learner.fit(what, 0.002, seed=0)
    assert learner.accuracy(network, what.environments(54, 100, 2**32)) > 0.8
