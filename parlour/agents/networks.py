"""The networks that serve any game, and how a network is found by its name.

A network is a torch module, made as `Network(settings, layout)`. With no memory, its `forward`
takes observations of (..., layout.size), and gives logits of (..., actions) and values of (...).
With one, it has a `state_shape`, and `forward(observations, state)` takes (steps, games,
layout.size) and (games, *state_shape), and also gives the state after the last step.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from parlour.agents.trees import as_array
from parlour.engine import Array, Game, Layout, Settings
from parlour.support import checks, spelling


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


def state_shape_of(network: nn.Module) -> tuple[int, ...] | None:
    """Return the shape of one game's state, or None for a network with no memory."""
    shape = getattr(network, "state_shape", None)
    return None if shape is None else tuple(shape)


@dataclass(frozen=True)
class Blueprint:
    """All that is needed to build a network again: its class, and its width if it takes one."""

    game: Game
    cls: type
    width: int | None = None

    @property
    def name(self) -> str:
        """What `--network` calls it."""
        names = {cls: name for name, cls in built_in(self.game).items()}
        return names.get(self.cls, _address(self.cls))

    @property
    def is_built_in(self) -> bool:
        return self.cls in built_in(self.game).values()

    def build(self, settings: Settings) -> nn.Module:
        if self.width and "width" not in inspect.signature(self.cls).parameters:
            raise ValueError(f"the network {self.name} takes no width")
        keywords = {"width": self.width} if self.width else {}
        make = self.game.training.adapted(self.cls)
        network: nn.Module = make(settings, self.game.layout(settings), **keywords)
        return network


def built_in(game: Game) -> dict[str, type]:
    """Return the networks that a file may name, since loading them imports nothing of a user's."""
    package = game.address.partition(":")[0].partition(".")[0]
    found: dict[str, type] = {"mlp": MLP, "gru": GRU}
    for name, cls in game.training.networks().items():
        if cls.__module__.partition(".")[0] == package:  # A user's memory lists itself there too.
            found[_address(cls) if name in found else name] = cls
    return found


def known(game: Game) -> dict[str, type]:
    """Return the built-in networks, and those of a user's that the game has been told of."""
    return {**game.training.networks(), **built_in(game)}


def find(network: object, game: Game) -> type:
    """Return the class that the user has given or named."""
    if isinstance(network, str) and ":" in network:
        network = spelling.imported(network, "module:Class")
    elif isinstance(network, str):
        choices = {name: cls for name, cls in known(game).items() if ":" not in name}
        network = choices[checks.choice("network (or module:Class)", network, choices)]
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise TypeError(f"network must be a torch module's class, not {checks.shown(network)}")
    return network


def default_width(cls: type) -> int | None:
    width = inspect.signature(cls).parameters.get("width")
    return width.default if width and isinstance(width.default, int) else None


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {name: as_array(tensor) for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, Array]) -> None:
    try:
        network.load_state_dict({name: torch.as_tensor(array) for name, array in weights.items()})
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise ValueError(f"the weights do not fit this network and game: {cause}") from None


def _address(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"
