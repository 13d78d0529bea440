"""Checks that what a run saves is what it trained, and is worth keeping."""

import hashlib
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from parlour.agents import Agent, AgentFile, networks, probes, trees
from parlour.agents.devices import device_of
from parlour.agents.neural import NetworkAgent, PolicyAgent
from parlour.agents.repeatable import seed_everything
from parlour.support import DivergedError, checks
from parlour.training.learner import Learner

STIR = 0.05  # Added to the weights, so that a layer which starts at zero hides nothing.


def check_new(learner: Learner) -> None:
    """Raise unless its agent and its state could be saved, before any time is spent on them."""
    agent = learner.agent()
    if not isinstance(agent, Agent):
        raise TypeError(
            f"{type(learner).__name__}.agent() must return a parlour.Agent, such as one from "
            f"task.policy_agent or task.q_agent, not {checks.shown(agent)}"
        )
    agent.stored()
    trees.packed(learner.state_dict())
    if isinstance(agent, NetworkAgent):
        if not _gives_numbers(agent):
            raise ValueError(
                f"the network {agent.blueprint.name} gives NaN or infinite outputs before it has "
                "learned anything"
            )
        if not agent.blueprint.is_built_in:
            _check_weights_are_all(agent)


def check_finite(learner: Learner, agent: Agent, stored: AgentFile) -> None:
    """Raise unless its networks and optimisers hold only numbers. A save must not spread NaN."""
    has_numbers = all(np.isfinite(array).all() for array in _learned(agent, stored))
    if not (has_numbers and all(tensor.isfinite().all() for tensor in _learning(learner))):
        raise DivergedError("its weights, or its optimiser's, are NaN or infinite")
    if isinstance(agent, NetworkAgent) and not _gives_numbers(agent):
        raise DivergedError("its network's outputs are NaN or infinite")


def check_restored(learner: Learner, checkpoint: AgentFile) -> None:
    """Raise unless the learner now has the agent that its checkpoint has."""
    agent = learner.agent()
    if digest(agent.stored()) != digest(checkpoint):
        raise ValueError(
            f"cannot resume: after load_state_dict, {type(learner).__name__} does not have the "
            "agent that it saved. Its state_dict must hold every network"
        )
    if not (isinstance(agent, NetworkAgent) and checkpoint.probe):
        return
    if change := agent.change_since(checkpoint.probe):
        raise ValueError(
            f"cannot resume: the network {agent.blueprint.name} has changed since the checkpoint "
            f"was saved: {change}"
        )


def digest(stored: AgentFile) -> str:
    parts = (stored.weights[name].tobytes() for name in sorted(stored.weights))
    return hashlib.sha256(b"".join(parts)).hexdigest()


def networks_of(learner: Learner) -> list[nn.Module]:
    return [value for value in _attributes(learner) if isinstance(value, nn.Module)]


def _attributes(learner: Learner) -> Iterator[object]:
    """Yield a learner's attributes, and the members of those that are short lists or dicts."""
    for value in vars(learner).values():
        members = list(value.values()) if isinstance(value, dict) else value
        is_short = isinstance(members, list | tuple) and len(members) <= 64
        yield from members if is_short else [value]


def _learned(agent: Agent, stored: AgentFile) -> Iterator[np.ndarray]:
    """A torch network's buffers are left out, since an attention mask may well hold -inf."""
    if isinstance(agent, NetworkAgent):
        yield from map(trees.as_array, agent.network.parameters())
    else:
        yield from stored.weights.values()


def _learning(learner: Learner) -> Iterator[Tensor]:
    for value in _attributes(learner):
        if isinstance(value, nn.Module):
            yield from value.parameters()
        elif isinstance(value, torch.optim.Optimizer):
            for moments in value.state.values():
                yield from filter(torch.is_tensor, moments.values())


def _gives_numbers(agent: NetworkAgent) -> bool:
    outputs = agent.probed(probes.observations(agent.game, agent.settings))
    return all(np.isfinite(array).all() for array in outputs.values())


def _check_weights_are_all(agent: NetworkAgent) -> None:
    """Build the network twice, and give the second the weights of the first, as loading does."""
    twins = []
    for seed in 0, 1:
        seed_everything(seed)
        try:
            network = agent.blueprint.build(agent.settings)
        except TypeError as error:
            raise TypeError(
                f"a saved agent builds its network as {agent.blueprint.name}(settings, layout), "
                f"and that fails: {error}"
            ) from error
        network.to(device_of(agent.network))
        networks.load_weights(network, networks.weights_of(agent.network))
        twins.append(PolicyAgent(agent.blueprint, agent.settings, network, None))
    first, second = twins
    with torch.no_grad():
        for weights in first.network.parameters():
            weights.add_(STIR * torch.randn(weights.shape).to(weights))
    networks.load_weights(second.network, networks.weights_of(first.network))
    if (probe := first.probe()) and second.change_since(probe):
        raise ValueError(
            f"the network {agent.blueprint.name} has weights outside its state_dict, so its saved "
            "agent would not be the one that was trained. The likely cause is a layer in a plain "
            "list or dict, which needs nn.ModuleList or nn.ModuleDict, or a random tensor that "
            "needs register_buffer"
        )
