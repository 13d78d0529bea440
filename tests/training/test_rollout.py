"""Credit goes to the seat that acted, and the update sees what the rollout saw."""

import numpy as np
import pytest
import torch

from parlour.training import muon
from parlour.training.rollout import ILLEGAL, OVER, PENDING, Rollout
from tests.training.runs import new_learner

SMALL = {"cards": 13, "slots": 3, "players": 3}


def collector(id, games=16, **options):
    return new_learner(id, algorithm="ppo", n_envs=games, **options).collector


def test_lambda_returns_follow_each_seats_own_decisions():
    rollout = Rollout((1, 2))
    rollout.parts, rollout.rewards = [range(2), range(2)], np.array([1.0, 0, 2, 9])
    rollout.successors = np.array([2, 3, OVER, PENDING])
    returns = rollout.returns(np.array([0.5, 0, 0.25, 4]), gamma=0.5, gae_lambda=0.5)
    assert returns.tolist() == [1 + 0.5 * (0.125 + 1), 0.5 * 4, 2, 4]


def test_in_self_play_every_decision_gets_its_own_seats_outcome():
    games = collector("olympics", opponent="self", settings=SMALL)
    games._deal = lambda: None  # Keep the last turn.
    rollout = games.whole_games()
    returns = rollout.returns(rollout.decisions.values, 1, 1)
    game, seat = np.divmod(rollout.decisions.lanes, 3)
    wanted = np.where(games.turn.won[game, seat], 1, -0.5) * games.turn.won.any(1)[game]
    assert set(seat) == {0, 1, 2} and {1, -0.5} <= set(wanted)
    np.testing.assert_allclose(returns, wanted, atol=1e-6)


@pytest.mark.parametrize("opponent", ["self", "random"])
def test_short_rollouts_lose_no_decision_and_no_reward(opponent):
    def finished(lengths):
        games = collector("olympics", opponent=opponent, settings=SMALL)
        rows = []
        for rollout in map(games.some_steps, lengths):
            kept = rollout.successors != PENDING
            columns = rollout.decisions.lanes, rollout.decisions.actions, rollout.rewards
            rows += zip(*(column[kept].tolist() for column in columns), strict=True)
        return sorted(rows)

    whole = finished([60])
    assert finished([1, 2, 7] * 6) == whole and any(reward for *_, reward in whole)


@pytest.mark.parametrize("opponent", ["self", "recent"])
@pytest.mark.parametrize("network", ["gru", "transformer"])
def test_a_memorys_update_sees_each_seats_own_history(opponent, network):
    settings = {"players": 3, "covers": 3, "cards_to_win": 2}
    games = collector("tropico", 4, opponent=opponent, network=network, settings=settings)
    games.whole_games()  # The next games must start afresh.
    rollout, network = games.whole_games(), games.network
    made = rollout.decisions
    histories = torch.tensor(rollout.histories(np.arange(games.lanes), len(rollout.seen)))
    assert histories.any(2).all() and len(set(rollout.lengths)) > 1  # Padding is real too.
    logits, *_ = network(histories, torch.zeros(histories.shape[1], *network.state_shape))
    logprobs = (
        logits[made.times, made.lanes].where(torch.tensor(made.masks), ILLEGAL).log_softmax(1)
    )
    again = logprobs[np.arange(len(made)), made.actions].detach()
    np.testing.assert_allclose(again, made.logprobs, atol=1e-4)


@pytest.mark.parametrize(("shape", "momentum"), [((8, 30), muon.MOMENTUM), ((30, 8), 0.3)])
def test_muon_steps_as_torchs_own_does(shape, momentum):
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    own = muon.Muon([ours], 0.01, betas=(momentum, 0.99))
    pair = own, torch.optim.Muon([theirs], 0.01 * muon.RATE, 0, momentum)
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in pair:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * theirs.norm()  # Torch's rounds to bfloat16.


def test_muon_honours_maximize_and_weight_decay_for_matrices():
    def stepped(gradient, **keywords):
        weights = torch.eye(3, requires_grad=True)
        weights.grad = gradient
        muon.Muon([weights], 0.01, **keywords).step()
        return weights.detach()

    gradient = torch.arange(9.0).reshape(3, 3)
    assert torch.equal(stepped(gradient, maximize=True), stepped(-gradient))
    assert torch.equal(stepped(gradient, weight_decay=2), stepped(gradient + 2 * torch.eye(3)))
    decayed = stepped(0 * gradient, weight_decay=2, decoupled_weight_decay=True)
    assert torch.equal(decayed, 0.98 * torch.eye(3))
