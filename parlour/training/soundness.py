"""Checks that what a run saves is what it trained, and is worth keeping."""

import hashlib

import numpy as np
import torch
from torch import nn

from parlour.agents import Agent, AgentFile, networks, trees
from parlour.agents.devices import device_of
from parlour.agents.neural import NetworkAgent, PolicyAgent
from parlour.engine import Array
from parlour.support import DivergedError, checks
from parlour.support.generators import seed_everything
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
    stored = agent.stored()
    trees.packed(learner.state_dict())
    if isinstance(agent, NetworkAgent):
        if not _gives_numbers(stored):
            raise ValueError(
                f"the network {agent.blueprint.name} gives NaN or infinite outputs before it has "
                "learned anything"
            )
        if not agent.blueprint.is_built_in:
            _check_weights_are_all(agent)


def check_finite(agent: Agent, stored: AgentFile) -> None:
    """Raise unless an agent's weights and outputs are numbers, since a save must not spread NaN."""
    if isinstance(agent, NetworkAgent):  # An attention mask among its buffers may well hold -inf.
        weights = list(map(trees.as_array, agent.network.parameters()))
    else:
        weights = list(stored.weights.values())
    if not all(np.isfinite(array).all() for array in weights):
        raise DivergedError("its weights are NaN or infinite")
    if not _gives_numbers(stored):
        raise DivergedError("its network's outputs are NaN or infinite")


def with_nan(arrays: dict[str, Array]) -> set[str]:
    return {
        name for name, each in arrays.items() if each.dtype.kind == "f" and np.isnan(each).any()
    }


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
    """Return the networks among a learner's attributes, and in those that are lists or dicts."""
    found = []
    for value in vars(learner).values():
        members = value.values() if isinstance(value, dict) else value
        for member in members if isinstance(value, dict | list | tuple) else [value]:
            if isinstance(member, nn.Module):
                found.append(member)
    return found


def _gives_numbers(stored: AgentFile) -> bool:
    return all(np.isfinite(array).all() for array in stored.probe.values())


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
    if second.change_since(first.probe()):
        raise ValueError(
            f"the network {agent.blueprint.name} has weights outside its state_dict, so its saved "
            "agent would not be the one that was trained. The likely cause is a layer in a plain "
            "list or dict, which needs nn.ModuleList or nn.ModuleDict, or a random tensor that "
            "needs register_buffer"
        )
