"""What an algorithm provides to a run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlour.engine import Game, Settings

if TYPE_CHECKING:
    import torch


class Learner(ABC):
    """It is made from a `Task`. The run loads, saves and evaluates its network and optimiser."""

    network: "torch.nn.Module"
    optimizer: "torch.optim.Optimizer"
    header: dict[str, Any]  # Saved with the weights, and given back to a resumed run.

    @classmethod
    @abstractmethod
    def defaults(cls, game: Game, settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
        """The hyperparameters that it takes, with their defaults. It may choose an opponent too."""

    @abstractmethod
    def iterate(self, iteration: int, progress: float) -> int:
        """Play and learn once, and return the steps played. `progress` runs from 0 to 1."""

    @abstractmethod
    def player(self) -> Any:
        """A player of the network as it now is."""
