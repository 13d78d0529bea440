"""What a game may tell `parlour train`."""

from collections.abc import Mapping
from typing import Any, ClassVar


class Training:
    """A game overrides what it likes. It imports torch only inside these methods."""

    algorithms: ClassVar[Mapping[str, str]] = {}
    """The "module:Class" of each of its own algorithms, by name."""

    def algorithm(self, settings: Any, given: Mapping[str, Any]) -> str:
        """The default algorithm for these `settings`, and the options that the user has `given`."""
        return "ppo"

    def networks(self) -> Mapping[str, type]:
        """The classes of its own networks, by name."""
        return {}

    def network(self, settings: Any) -> str:
        """The name of the default network for these `settings`."""
        return "mlp"

    def adapted(self, network: Any) -> Any:
        """What builds a `network` class from `(settings, layout)`: by default, the class itself."""
        return network

    def hyperparameters(self, settings: Any, network: str) -> dict[str, Any]:
        """PPO's options, where these `settings` and this `network` want others than the usual."""
        return {}

    def upgrade(self, header: dict[str, Any]) -> dict[str, Any]:
        """The `header` of a checkpoint from an earlier release, as it would be written today."""
        return header
