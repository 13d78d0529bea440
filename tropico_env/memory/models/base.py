"""The class that every memory extends, and the memory that holds nothing."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

NOTES = 12  # How many of a memory's outputs go to each place.
MEMORIES: dict[str, type["Memory"]] = {}  # The classes of the memories, by name.


class Memory(nn.Module):
    """Turns a seat's observations into notes: 12 numbers for each place, `width` in all.

    A subclass sets `state_shape` and writes `forward`. It is known by its class's name, or by the
    one in `class Mine(Memory, name="mine")`. Its state, which starts as zeros, may be:

    - One tensor. If its shape starts with 0 it may grow along that axis, as a transformer's cache
      does. Where games of different ages play together, the shorter states get zeros in front.
    - A tuple of tensors, if `state_shape` is a tuple of their shapes. These cannot grow.
    - Nothing, if `forward(observations)` takes whole games and returns only the notes.

    Args:
        layout: The observations' layout, which has their `size`.
    """

    centred: ClassVar[bool] = True  # Whether the benchmark subtracts the mean observation first.
    state_shape: tuple[Any, ...]  # Of one game's state.
    _name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None, listed: bool = True) -> None:
        cls._name = name or cls.__name__
        if listed:
            MEMORIES[cls._name] = cls

    def __init__(self, layout: Any) -> None:
        super().__init__()
        self.layout = layout
        self.covers, self.place_size = layout.split(np.empty(layout.size))["places"].shape
        self.width = self.covers * NOTES

    def _adapt_to(self, settings: Any) -> None:
        """Gets the game's `settings` once, for a model that is built with knowledge of the game."""

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """From (steps, games, layout.size) and the state before those steps, make the notes
        (steps, games, width) and the state after them."""
        raise NotImplementedError


def name_of(model: type[Memory]) -> str:
    return model._name


class NoMemory(Memory, name="none"):
    state_shape = (0,)

    def __init__(self, layout: Any) -> None:
        super().__init__(layout)
        self.net = mlp(layout.size, 64, self.width)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        return self.net(observations), state


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def parameters(module: nn.Module) -> int:
    return sum(weights.numel() for weights in module.parameters())
