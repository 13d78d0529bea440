"""Finds a user's model, and checks it before any training."""

from collections.abc import Mapping

import torch

from parlour.agents import networks
from parlour.support import checks
from tropico_env.game import GAME
from tropico_env.memory import learner, protocol
from tropico_env.memory.models import Memory, name_of
from tropico_env.memory.network import Network

GAMES, ROUNDS = 5, 3
STEPS_IN_A_ROUND = 3  # At most: a swap, a guess, and what the guess shows.


def find(model: object, known: Mapping[str, type[Memory]]) -> type[Memory]:
    """The class for a class, a name in `known`, or `module:Class`."""
    if isinstance(model, str) and ":" not in model:
        return known[checks.choice("a model (or MODULE:CLASS)", model, known)]
    found = networks.find(model, GAME)
    if not issubclass(found, Memory) or found is Memory:
        raise TypeError(f"{checks.shown(model)} is not a subclass of tropico_env.memory.Memory")
    return found


def vet(experiment: learner.Experiment) -> None:
    """Try the model on a few short games."""
    observations = learner.sample(experiment, GAMES, ROUNDS)
    try:
        network = learner.untrained(experiment, 0)
        notes = _checked_notes(network, observations)
        if notes.requires_grad:
            torch.autograd.backward(notes.square().mean())
        if not all(p.grad is None or p.grad.isfinite().all() for p in network.parameters()):
            raise ValueError("its gradients are NaN or infinite")
        _check_playing(network.eval(), observations)
    except Exception as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise ValueError(f"{name_of(experiment.model)} cannot run: {kind}{error}") from error


@torch.no_grad()
def _check_playing(network: Network, observations: torch.Tensor) -> None:
    _checked_notes(network, observations)
    learner.check_causal(network, observations)
    steps = network.memory.covers + STEPS_IN_A_ROUND * protocol.LONG_ROUNDS
    longest = observations[torch.arange(steps) % len(observations), :1]
    try:  # To overflow here is no fault: it is what the long test is there to find.
        network.remember(longest, network.blank(1))
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise ValueError(f"the long test has up to {steps:,} steps: {fault}") from error


def _checked_notes(network: Network, observations: torch.Tensor) -> torch.Tensor:
    state = network.blank(GAMES)
    result = network.memory(observations - network.mean, state)
    if not (isinstance(result, tuple | list) and [*map(torch.is_tensor, result)] == [True, True]):
        raise ValueError("`forward` must return two tensors, the notes and the state")
    notes, after = result
    state_shape = list(state.shape)
    if tuple(network.memory.state_shape[:1]) == (0,) and after.ndim == state.ndim:  # It may grow.
        state_shape[1] = max(state.shape[1], after.shape[1])
    for name, tensor, meaning, shape in (
        ("notes", notes, "(steps, games, width)", (*observations.shape[:2], network.memory.width)),
        ("state", after, "(games, *state_shape)", tuple(state_shape)),
    ):
        if tensor.shape != shape:
            found = tuple(tensor.shape)
            raise ValueError(f"its {name} must have the shape {meaning}, {shape}, not {found}")
        if not tensor.isfinite().all():
            raise ValueError(f"there are NaN or infinite numbers in its {name}")
    return torch.as_tensor(notes)
