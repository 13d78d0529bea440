"""Finds a user's model, and checks it before any training."""

from collections.abc import Mapping

import torch

from parlour.agents import networks
from parlour.support import checks
from tropico_env.game import GAME
from tropico_env.memory import data, learner, protocol
from tropico_env.memory.agent import Agent
from tropico_env.memory.models import Memory, name_of

GAMES, ROUNDS = 5, 3
LONGEST = 3 * protocol.LONG_ROUNDS  # Steps: a swap, a guess, and what the guess shows.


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
    games = data.dataset(experiment.id, GAMES, seed=0, max_rounds=ROUNDS, **experiment.settings)
    try:
        observations = torch.from_numpy(games.observations).to(experiment.device)
        agent = learner.untrained(experiment, 0)
        notes = _checked_notes(agent, observations)
        if notes.requires_grad:
            torch.autograd.backward(notes.square().mean())
        if not all(p.grad is None or p.grad.isfinite().all() for p in agent.parameters()):
            raise ValueError("its gradients are NaN or infinite")
        _check_playing(agent.eval(), observations)
    except Exception as error:
        kind = "" if isinstance(error, ValueError) else f"{type(error).__name__}: "
        raise ValueError(f"{name_of(experiment.model)} cannot run: {kind}{error}") from error


@torch.no_grad()
def _check_playing(agent: Agent, observations: torch.Tensor) -> None:
    _checked_notes(agent, observations)
    learner.check_causal(agent, observations)
    longest = observations[torch.arange(LONGEST) % len(observations), :1]
    try:  # To overflow here is no fault: it is what the long test is there to find.
        agent.remember(longest, agent.blank(1))
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        raise ValueError(f"the long test has up to {LONGEST:,} steps: {fault}") from error


def _checked_notes(agent: Agent, observations: torch.Tensor) -> torch.Tensor:
    state = agent.blank(GAMES)
    result = agent.memory(observations - agent.mean, state)
    if not (isinstance(result, tuple | list) and [*map(torch.is_tensor, result)] == [True, True]):
        raise ValueError("`forward` must return two tensors, the notes and the state")
    notes, after = result
    state_shape = list(state.shape)
    if tuple(agent.memory.state_shape[:1]) == (0,) and after.ndim == state.ndim:  # It may grow.
        state_shape[1] = max(state.shape[1], after.shape[1])
    for name, tensor, meaning, shape in (
        ("notes", notes, "(steps, games, width)", (*observations.shape[:2], agent.memory.width)),
        ("state", after, "(games, *state_shape)", tuple(state_shape)),
    ):
        if tensor.shape != shape:
            found = tuple(tensor.shape)
            raise ValueError(f"its {name} must have the shape {meaning}, {shape}, not {found}")
        if not tensor.isfinite().all():
            raise ValueError(f"there are NaN or infinite numbers in its {name}")
    return torch.as_tensor(notes)
