"""What `parlour train` does by default for Mémo Tropico."""

import functools
import pkgutil
from typing import Any

from parlour import kit
from tropico_env.settings import Settings


class Training(kit.Training):
    def networks(self) -> dict[str, type]:
        memories = pkgutil.resolve_name("tropico_env.memory.models:MEMORIES")
        return {"place": pkgutil.resolve_name("tropico_env.network:PlaceNetwork"), **memories}

    def network(self, settings: Settings) -> str:
        return "per-place" if settings.notebook is None else "place"

    def adapted(self, network: Any) -> Any:
        """A memory model gets the head that all of them share."""
        if not issubclass(network, pkgutil.resolve_name("tropico_env.memory.models:Memory")):
            return network
        with_head = pkgutil.resolve_name("tropico_env.memory.network:Network")
        return functools.partial(with_head, network)

    def hyperparameters(self, settings: Settings, network: str) -> dict[str, Any]:
        chosen: dict[str, Any] = {"ent_coef": 0.01}
        if network == "place":
            chosen = {"steps": 1_100_000, "learning_rate": 5e-3, "gae_lambda": 0.7}
        elif network == "per-place":
            chosen["steps"] = 600_000
        elif network == "gru":  # It has more to learn, so it gets more updates from its games.
            chosen |= {"n_envs": 64, "batch_size": 256}
        if settings.reward == "guess":
            # A guess is paid at once, and a drop within a few guesses. Later ones only add noise.
            chosen |= {"gamma": 0.0 if settings.notebook is None else 0.8, "gae_lambda": 0.8}
        return chosen
