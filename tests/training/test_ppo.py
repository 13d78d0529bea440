"""Each term of PPO's loss, and what a user's network may count on."""

import math

import numpy as np
import pytest
import torch

import parlour
from parlour.training import ppo
from tests.training.runs import SMALL, TINY, Plain, new_learner, same, weights

pytestmark = pytest.mark.usefixtures("no_pictures")


def test_each_term_of_the_loss_has_its_value_by_hand():
    # The legal actions have the chances 3/4 and 1/4, and the third action is masked.
    logits = torch.tensor([[math.log(3), 0, 50]] * 4)
    minibatch = ppo.Minibatch(
        masks=torch.tensor([[True, True, False]] * 4),
        actions=torch.tensor([0, 0, 1, 1]),
        logprobs=torch.tensor([0.5, 0.5, 0.5, 0.25]).log(),  # So the ratios are 1.5, 1.5, 0.5, 1.
        advantages=torch.tensor([2.0, -2.0, -1.0, 3.0]),
        targets=torch.tensor([1.0, 0.0, 0.0, -1.0]),
    )
    found = ppo.losses(logits, torch.tensor([0.0, 0.0, 2.0, 0.0]), minibatch)

    policy_loss = (
        -(2 * 1.2 - 2 * 1.5 - 1 * 0.8 + 3 * 1) / 4
    )  # A gain is clipped, and a loss is not.
    value_loss = 0.5 * (1 + 0 + 4 + 1) / 4
    entropy = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25))
    approx_kl = (2 * (0.5 - math.log(1.5)) + (-0.5 - math.log(0.5))) / 4
    expected = [policy_loss, value_loss, entropy, approx_kl, 0.75]
    assert [term.item() for term in found] == pytest.approx(expected, abs=1e-6)
    total = policy_loss + 0.5 * value_loss - 0.1 * entropy
    assert found.total(ent_coef=0.1).item() == pytest.approx(total, abs=1e-6)


class Regularised(Plain):
    def __init__(self, settings, layout):
        super().__init__(settings, layout)
        self.net.insert(1, torch.nn.BatchNorm1d(32))
        self.net.insert(3, torch.nn.Dropout(0.5))


@pytest.mark.parametrize(("id", "network"), [("olympics", Regularised), ("tropico", "challenger")])
def test_the_ratios_start_at_one_whatever_the_network_does_in_training_mode(id, network):
    short = {"max_rounds": 3} if id == "tropico" else {}
    learner = new_learner(id, network=network, n_envs=16, batch_size=10**6, **short)
    metrics = learner.iterate(0)
    assert metrics["clip_fraction"] == 0 and metrics["approx_kl"] < 1e-9
    if network is Regularised:
        assert learner.network.net[1].running_mean.any()


class Scribbler(Plain):
    state_shape = (1,)

    def forward(self, observations, state):
        seen = observations / observations.norm(dim=-1, keepdim=True)  # NaN for a blank.
        if self.scribbles:
            observations.zero_()
        return *super().forward(seen), state


def test_a_memory_sees_only_real_observations_and_cannot_change_them(monkeypatch):
    trained = []
    for scribbles in False, True:
        monkeypatch.setattr(Scribbler, "scribbles", scribbles, raising=False)
        trained.append(parlour.train("olympics", network=Scribbler, **TINY, **SMALL).folder)
    assert same(*map(weights, trained))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("remembers", [False, True])
def test_a_forward_pass_under_autocast_trains(dtype, remembers):
    class Half(Plain):
        state_shape = (1,) if remembers else None

        def forward(self, observations, *state):
            with torch.autocast("cpu", dtype):
                return *super().forward(observations), *(each.to(dtype) for each in state)

    learner = new_learner("olympics", network=Half, n_envs=8, **SMALL)
    before = learner.agent().stored().weights["net.0.weight"].copy()
    assert np.isfinite(list(learner.iterate(0).values())).all()
    assert not np.array_equal(learner.agent().stored().weights["net.0.weight"], before)


def test_a_layer_in_a_plain_list_is_refused_before_training(tmp_path):
    class Listed(Plain):
        def __init__(self, settings, layout):
            super().__init__(settings, layout)
            self.first = [torch.nn.Linear(layout.size, layout.size)]
            torch.nn.init.zeros_(self.net[2].weight)  # It would hide the layer from a first look.

        def forward(self, observations):
            return super().forward(self.first[0](observations))

    with pytest.raises(ValueError, match=r"outside its state_dict.*nn\.ModuleList"):
        parlour.train("olympics", network=Listed, **TINY)
    assert not list(tmp_path.iterdir())


def test_a_network_that_starts_with_nan_is_blamed_and_not_the_rate():
    class Broken(Plain):
        def forward(self, observations):
            return super().forward(observations.log())

    with pytest.raises(ValueError, match="before it has learned anything"):
        parlour.train("olympics", network=Broken, **TINY)
