"""What a game may tell `parlour train`."""

from collections.abc import Mapping
from typing import Any, ClassVar


class Training:
    """A game overrides what it likes. It imports torch only inside these methods."""

    algorithms: ClassVar[Mapping[str, str]] = {}
    """The "module:Class" of each of its own learners, by name."""

    def algorithm(self, settings: Any, given: Mapping[str, Any]) -> str:
        """Name the default algorithm for these `settings` and the options that were `given`."""
        return "ppo"

    def networks(self) -> Mapping[str, type]:
        """Return the classes of its own networks, by name."""
        return {}

    def network(self, settings: Any) -> str:
        """Name the default network for these `settings`."""
        return "mlp"

    def adapted(self, network: Any) -> Any:
        """Return what builds this class of `network` from `(settings, layout)`."""
        return network

    def hyperparameters(self, settings: Any, network: str) -> dict[str, Any]:
        """Return those of PPO's options that should differ for these `settings` and `network`."""
        return {}
