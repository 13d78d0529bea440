"""The networks that serve any game, and how a network is found by its name.

A network is a torch module, made as `Network(settings, layout)`. With no memory, its `forward`
takes observations of (..., layout.size), and gives logits of (..., actions) and values of (...).
With one, it has a `state_shape`, and `forward(observations, state)` takes (steps, games,
layout.size) and (games, *state_shape), and also gives the state after the last step.
"""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from parlour.engine import Game, Layout, Settings
from parlour.support import checks


class MLP(nn.Module):
    def __init__(self, settings: Settings, layout: Layout, width: int = 64) -> None:
        super().__init__()
        self.actor = _layers(layout.size, width, settings.actions)
        self.critic = _layers(layout.size, width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observations), self.critic(observations)[..., 0]


def _layers(inputs: int, width: int, outputs: int) -> nn.Module:
    hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(width, outputs))


class GRU(nn.Module):
    def __init__(self, settings: Settings, layout: Layout, width: int = 64) -> None:
        super().__init__()
        self.state_shape = (width,)
        self.gru = nn.GRU(layout.size, width)
        self.query = nn.Linear(layout.size, width)
        self.present = nn.Sequential(nn.Linear(layout.size, width), nn.ReLU())
        self.actor = nn.Linear(2 * width, settings.actions)
        self.critic = nn.Linear(2 * width, 1)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        memories, state = self.gru(observations, state[None])
        recalled = memories * self.query(observations)  # It learns sooner than a plain layer.
        hidden = torch.cat([recalled, self.present(observations)], -1)
        return self.actor(hidden), self.critic(hidden)[..., 0], state[0]


def has_memory(network: Any) -> bool:
    return hasattr(network, "state_shape")


def built_in(game: Game) -> dict[str, type]:
    """Importing a user's memory model lists it with the game's, but a file cannot count on that."""
    package = game.address.partition(":")[0].partition(".")[0]
    listed = game.training.networks().items()
    own = {name: cls for name, cls in listed if cls.__module__.partition(".")[0] == package}
    return own | {"mlp": MLP, "gru": GRU}


def find(network: Any, game: Game) -> type:
    """The class that is given, or named by the user."""
    if isinstance(network, str) and ":" in network:
        try:
            network = pkgutil.resolve_name(network.replace(".py:", ":"))
        except Exception as error:
            fault = f"{type(error).__name__}: {error}"
            raise ImportError(f"cannot import {network} as module:Class: {fault}") from error
    elif isinstance(network, str):
        known = {**game.training.networks(), **built_in(game)}
        network = known[checks.choice("network (or module:Class)", network, known)]
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise TypeError(f"network must be a torch module's class, not {checks.shown(network)}")
    return network


def name_of(cls: type, game: Game) -> str:
    names = {each: name for name, each in built_in(game).items()}
    return names.get(cls, f"{cls.__module__}:{cls.__qualname__}")


def default_width(cls: type) -> int | None:
    width = inspect.signature(cls).parameters.get("width")
    return width.default if width and isinstance(width.default, int) else None


def build(cls: type, game: Game, settings: Settings, width: int | None) -> nn.Module:
    if width and "width" not in inspect.signature(cls).parameters:
        raise ValueError(f"the network {name_of(cls, game)} takes no width")
    keywords = {"width": width} if width else {}
    network: nn.Module = game.training.adapted(cls)(settings, game.layout(settings), **keywords)
    return network


@torch.no_grad()
def check_outputs(network: Any, settings: Settings, observations: Tensor) -> None:
    """Raise unless the network keeps its contract on these observations, of (steps, games, ...)."""
    if has_memory(network):
        state = torch.zeros(observations.shape[1], *network.state_shape)
        outputs = network(observations, state)
    else:
        observations = observations[0]
        outputs = network(observations)
    batch = tuple(observations.shape[:-1])
    wanted = [(*batch, settings.actions), batch]
    found = [tuple(each.shape) for each in outputs] if isinstance(outputs, tuple | list) else []
    if found[:2] != wanted or len(found) != 2 + has_memory(network):
        also = ", and then its state" if has_memory(network) else ""
        raise ValueError(
            f"for observations of {tuple(observations.shape)}, the network must return logits of "
            f"{wanted[0]} and values of {wanted[1]}{also}, not {found or checks.shown(outputs)}"
        )


def weights_of(network: nn.Module) -> dict[str, Any]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Mapping[str, Any]) -> None:
    """The optimiser's arrays, which a checkpoint has too, are left out."""
    weights = {name: torch.tensor(array) for name, array in arrays.items() if "/" not in name}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise ValueError(f"the weights do not fit this network and game: {cause}") from None
