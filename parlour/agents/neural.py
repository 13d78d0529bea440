"""Torch networks as agents."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from parlour.agents import networks, probes
from parlour.agents.agent import Agent, Prediction, greedy, softmax
from parlour.agents.agent_file import AgentFile
from parlour.agents.devices import device_of, find_device
from parlour.agents.modes import eval_mode
from parlour.agents.networks import Blueprint
from parlour.agents.states import States
from parlour.engine import Array, Game, Settings
from parlour.support import checks
from parlour.support.generators import fork_rng

MASKED = -1e8  # A network may do some masking of its own. A logit below this counts as this.


@dataclass(frozen=True)
class Critic:
    """A network's second output means the value `offset + scale * output`."""

    offset: float = 0.0
    scale: float = 1.0
    discount: float | None = 1.0


class _Details(msgspec.Struct):
    network: str
    width: int | None = None
    critic: Critic | None = None
    device: str = "cpu"


class Outputs(NamedTuple):
    """What a network gives, in single precision whatever it computes in."""

    scores: Tensor  # For each action: a logit, or a value.
    values: Tensor
    state: Tensor | None


def forward(network: nn.Module, observations: Array, state: Array | None = None) -> Outputs:
    """Run a network on a copy of its input, so that nothing it does can change the original.

    A memory takes observations of (steps, games, size), and starts from zeros if `state` is None.
    """
    device, state_shape = device_of(network), networks.state_shape_of(network)
    seen = torch.tensor(observations, device=device)
    if state_shape is None:
        outputs = network(seen)
    elif state is None:
        outputs = network(seen, seen.new_zeros(seen.shape[1], *state_shape))
    else:
        outputs = network(seen, torch.tensor(state, device=device))

    is_sequence = isinstance(outputs, tuple | list) and all(map(torch.is_tensor, outputs))
    shapes = [tuple(each.shape) for each in outputs] if is_sequence else []
    batch, count = observations.shape[:-1], 2 if state_shape is None else 3
    if len(shapes) != count or shapes[0][:-1] != batch or shapes[1] != batch:
        also = "" if state_shape is None else ", and then its state"
        raise ValueError(
            f"for observations of {observations.shape}, the network must return logits of "
            f"({', '.join(map(str, batch))}, actions) and values of {batch}{also}, "
            f"not {shapes or checks.shown(outputs)}"
        )
    after = None if state_shape is None else outputs[2].float()
    return Outputs(outputs[0].float().clamp(min=MASKED), outputs[1].float(), after)


class NetworkAgent(Agent):
    """It follows its `network` as that learns, and keeps the network's memory under each id."""

    def __init__(
        self, blueprint: Blueprint, settings: Settings, network: nn.Module, critic: Critic | None
    ) -> None:
        super().__init__(blueprint.game, settings)
        self.blueprint = blueprint
        self.network = network
        self.critic = critic
        self.name = blueprint.name
        self.discount = critic.discount if critic else None
        state_shape = networks.state_shape_of(network)
        self.has_memory = state_shape is not None
        self._states = States(state_shape or ())

    def outputs(self, observations: Array, ids: Array, starts: Array) -> tuple[Array, Array]:
        """Return the network's scores and values for one step of these games."""
        with torch.no_grad(), eval_mode(self.network):
            if not self.has_memory:
                scores, values, _ = forward(self.network, observations)
                return scores.cpu().numpy(), values.cpu().numpy()
            before = self._states.get(ids, starts)
            scores, values, after = forward(self.network, observations[None], before)
        assert after is not None
        self._states.put(ids, after.cpu().numpy())
        return scores[0].cpu().numpy(), values[0].cpu().numpy()

    def probed(self, observations: Array) -> Array:
        """Return its outputs for observations of (steps, games, size): the logits, then a value."""
        seen = observations if self.has_memory else observations.reshape(-1, observations.shape[2])
        with torch.no_grad(), eval_mode(self.network):
            scores, values, _ = forward(self.network, seen)
        if scores.shape[-1] != self.settings.actions:
            wanted = f"logits for {self.settings.actions} actions"
            raise ValueError(f"the network must return {wanted}, not {scores.shape[-1]}")
        return torch.cat([scores, values[..., None]], -1).cpu().numpy()

    def probe(self, observations: Array | None = None) -> dict[str, Array]:
        """Return some positions with its mean outputs, and the standard error of those means."""
        if observations is None:
            observations = probes.observations(self.game, self.settings)
        with fork_rng():  # Any noise must not come out of a run's random numbers.
            draws = [self.probed(observations), self.probed(observations)]
            if not np.array_equal(draws[0], draws[1], equal_nan=True):
                draws += [self.probed(observations) for _ in range(probes.DRAWS - 2)]
        noise = np.std(draws, axis=0) / math.sqrt(len(draws))
        return {"observations": observations, "outputs": np.mean(draws, axis=0), "noise": noise}

    def change_since(self, probe: dict[str, Array]) -> str | None:
        """Say how its outputs differ from those of this probe, if they do."""
        now = self.probe(probe["observations"])
        noise = np.hypot(probe["noise"], now["noise"])
        for name, part in {"logits": slice(-1), "values": slice(-1, None)}.items():
            then = probe["outputs"][..., part]
            if change := probes.change(then, now["outputs"][..., part], noise[..., part]):
                return f"its {name} are not the same for the same positions ({change})"
        return None

    def stored(self) -> AgentFile:
        device = device_of(self.network).type
        details = _Details(self.blueprint.name, self.blueprint.width, self.critic, device)
        stored = self.as_file(msgspec.to_builtins(details), networks.weights_of(self.network))
        # A game of the user's may bring its own networks, which can be edited like any other.
        return dataclasses.replace(stored, probe=self.probe())

    @classmethod
    def restored(
        cls,
        game: Game,
        stored: AgentFile,
        network: type | str | None = None,
        device: str | None = None,
    ) -> Self:
        """Nothing that the file names is imported: `network` is what the user has named."""
        details = msgspec.convert(stored.details, _Details)
        if not network and details.network not in networks.known(game):
            raise ValueError(
                "its network is your own, and is not imported unasked. If you trust the name, "
                f"add ,network={details.network}"
            )
        found = networks.find(network, game) if network else networks.known(game)[details.network]
        blueprint = Blueprint(game, found, details.width)
        settings = game.settings(**stored.settings)
        with fork_rng():  # Loading an opponent must not change a run.
            module = blueprint.build(settings)
        networks.load_weights(module, stored.weights)
        module.to(find_device(device) if device else _usual_device(blueprint, details.device))

        agent = cls(blueprint, settings, module, details.critic)
        if stored.probe and (change := agent.change_since(stored.probe)):
            raise ValueError(
                f"the network {blueprint.name} has changed since this agent was saved: {change}. "
                "Give the class as it was then, or train again. If you have not edited it, it "
                "keeps something outside its state_dict"
            )
        return agent


class PolicyAgent(NetworkAgent, kind="policy"):
    """Its network gives logits, and a value if it has a critic."""

    has_policy = True

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        logits, values = self.outputs(observations, ids, starts)
        probabilities = softmax(logits, masks)
        if self.critic is None:
            return Prediction(probabilities)
        values = self.critic.offset + self.critic.scale * values.astype(np.float64)
        return Prediction(probabilities, values)


class QAgent(NetworkAgent, kind="q_network"):
    """Its network's first output is the value of each action."""

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        action_values, _ = self.outputs(observations, ids, starts)
        return greedy(action_values, masks)


def _usual_device(blueprint: Blueprint, learned_on: str) -> torch.device:
    """A user's kernels may need the device that they learned on, so it is used if it is here."""
    try:
        return find_device("cpu" if blueprint.is_built_in else learned_on)
    except ValueError:
        return torch.device("cpu")
