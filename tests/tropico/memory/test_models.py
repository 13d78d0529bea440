import numpy as np
import pytest
import torch
from torch.nn.functional import normalize, silu, softplus

import parlour
from tests.tropico.memory.untrained import agent_of, network_of
from tropico_env.memory import Memory, dataset, models

EASY = "TropicoShuffleEasy-v0"


@pytest.mark.parametrize("id", [EASY, "TropicoHazy-v0", "TropicoBlind-v0", "TropicoRecall-v0"])
def test_the_general_references_are_within_three_percent_of_one_size(id):
    layout = parlour.batch(id, 1).layout
    names = "matched-gru", "lstm", "matched-diagonal", "transformer", "mirror", "delta-1", "delta-2"
    sizes = {name: models.parameters(models.MEMORIES[name](layout)) for name in names}
    assert sizes == pytest.approx(dict.fromkeys(sizes, sizes["delta-2"]), rel=0.03)


def test_the_transformer_sees_the_study_from_the_end_of_a_long_game():
    torch.manual_seed(0)
    agent = network_of("transformer", EASY)
    games = dataset(EASY, 1, max_rounds=200)
    observations = torch.tensor(games.observations).requires_grad_()
    notes, _ = agent.memory(observations, agent.blank(1))
    notes[-1].sum().backward()
    assert len(observations) == 600 and observations.grad[0].abs().sum() > 0


def test_a_growing_state_is_each_games_own_and_is_no_longer_than_the_oldest_game():
    """Three games start at different times, are asked in changing company, and start again."""
    torch.manual_seed(0)
    agent = agent_of("transformer", EASY)
    observations = dataset(EASY, 3, max_rounds=4).observations
    random = np.random.default_rng(0)
    steps = np.zeros(3, int)
    for _ in range(60):
        ids = random.permutation(3)[: random.integers(1, 4)]
        steps[ids] %= len(observations)
        agent.act(observations[steps[ids], ids], np.ones((len(ids), 5)), ids, steps[ids] == 0)
        steps[ids] += 1
        states = torch.tensor(agent._states._rows)
        assert states.shape[1] == steps.max()
        for id in ids:
            alone = torch.tensor(observations[: steps[id], [id]])
            _, wanted = agent.network.remember(alone, agent.network.blank(1))
            torch.testing.assert_close(states[id, -steps[id] :], wanted[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["deltanet", "gated-deltanet", "deltaproduct"])
def test_a_published_design_follows_its_equations(name):
    """S = alpha (I - beta k k') S + beta k v' for each update, and then the output is S'q."""
    torch.manual_seed(0)
    model = network_of(name, EASY).memory
    observations = torch.tensor(dataset(EASY, 2, max_rounds=2).observations)
    notes, _ = model(observations, torch.zeros(2, *model.state_shape))
    matrices = torch.zeros(model.HEADS, model.KEY, model.VALUE)
    for seen, found in zip(observations[:, 1], notes[:, 1], strict=True):
        keys = normalize(silu(model.keys(seen)).view(model.UPDATES, -1, model.HEADS), dim=1)
        values = silu(model.values(seen)).view(model.UPDATES, -1, model.HEADS)
        betas = 2 * model.betas(seen).sigmoid().view(model.UPDATES, model.HEADS)
        queries = normalize(silu(model.queries(seen)).view(-1, model.HEADS), dim=0)
        alphas, gates, reads = torch.ones(model.HEADS), 1, []
        if name == "gated-deltanet":
            intervals = softplus(model.intervals(seen) + model.first_biases)
            alphas = torch.exp(-model.first_speeds * model.log_speeds.exp() * intervals)
            gates = silu(model.gates(seen))
        for head in range(model.HEADS):
            for k, v, beta in zip(keys[..., head], values[..., head], betas[:, head], strict=True):
                householder = torch.eye(model.KEY) - beta * k.outer(k)
                matrices[head] = alphas[head] * householder @ matrices[head] + beta * k.outer(v)
            read = matrices[head].T @ queries[:, head]
            reads.append(read / (read.square().mean() + 1e-5).sqrt())
        wanted = model.out(gates * torch.stack(reads, 1).flatten())
        torch.testing.assert_close(found, wanted, atol=1e-4, rtol=0)


def test_the_mirror_follows_its_equations():
    """S = H S H + w (k v' + v k'), after a fade and with the sign that agrees with S."""
    torch.manual_seed(0)
    model = network_of("mirror", EASY).memory
    torch.nn.init.normal_(model.controls.weight, std=0.1)
    observations = torch.tensor(dataset(EASY, 1, max_rounds=2).observations)
    _, state = model(observations, torch.zeros(1, *model.state_shape))
    matrix = torch.zeros(model.state_shape)
    for seen in observations[:, 0]:
        k, v, _, beta, gate = model.controls(seen).split(model.sizes)
        k, v, w = normalize(k, dim=0), normalize(v, dim=0), (4 * gate).sigmoid()
        w = w * (w > model.SHUT)
        beta = (1 - w) * (2.2 * (4 * beta).sigmoid()).clamp(max=2) + w
        matrix = (1 - model.FADE * w) * matrix
        sign = torch.tanh(2 + 10 * k @ matrix @ v)
        reflection = torch.eye(model.SIZE) - beta * k.outer(k)
        matrix = reflection @ matrix @ reflection + sign * w * (k.outer(v) + v.outer(k))
    torch.testing.assert_close(state[0], matrix, atol=1e-4, rtol=0)


def test_reading_by_key_is_reading_the_transposed_matrix():
    by_value, by_key = (network_of(name, EASY).memory for name in ("delta-2", "delta-2-keys"))
    by_value.controls.bias.data[-2:] = -100  # Nothing is erased or written.
    by_key.load_state_dict(by_value.state_dict())
    seen, matrices = torch.rand(1, 3, by_key.layout.size), torch.randn(3, 12, 12)
    torch.testing.assert_close(by_key(seen, matrices)[0], by_value(seen, matrices.mT)[0])


def test_a_tuple_of_states_and_whole_games_give_the_same_notes_in_games_of_any_ages():
    class Whole(Memory):
        def __init__(self, layout):
            super().__init__(layout)
            torch.manual_seed(0)
            self.state_shape = (self.width,), (self.width,)
            self.lstm = torch.nn.LSTM(layout.size, self.width)

        def forward(self, observations):
            return self.lstm(observations)[0]

    class Pair(Whole):
        def forward(self, observations, state):
            notes, (hidden, cell) = self.lstm(observations, (state[0][None], state[1][None]))
            return notes, (hidden[0], cell[0])

    whole, pair = network_of(Whole, EASY), network_of(Pair, EASY)
    games = torch.tensor(dataset(EASY, 2, max_rounds=2).observations)
    _, past = whole.remember(games[:4], whole.blank(2))
    past[1, :3] = 0  # The second game began only at the fourth step.
    notes, _ = whole.remember(games[4:], past)
    for game, start in enumerate([0, 3]):
        _, state = pair.remember(games[start:4, [game]], pair.blank(1))
        wanted, _ = pair.remember(games[4:, [game]], state)
        torch.testing.assert_close(notes[:, [game]], wanted)


@pytest.mark.parametrize("name", sorted(models.MEMORIES.keys() - {"transformer"}))
def test_a_model_makes_no_tensor_on_another_device(name):
    """The transformer looks at its state's values, which the meta device lacks."""
    agent = network_of(name, "TropicoBlindWhat-v0").to("meta")
    notes, state = agent.remember(torch.zeros(3, 2, len(agent.mean), device="meta"), agent.blank(2))
    assert notes.is_meta and state.shape == agent.blank(2).shape
