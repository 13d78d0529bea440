"""What `parlour train` does by default for Animal Olympics."""

from collections.abc import Mapping
from typing import Any, ClassVar

from olympics_env.settings import Settings
from parlour import kit

ONLY_PPO = {"network", "ent_coef", "gamma", "n_steps", "batch_size", "n_epochs"}
ONLY_AFTERSTATE = {"temperature", "lookahead"}


class Training(kit.Training):
    algorithms: ClassVar = {"afterstate": "olympics_env.selfplay.learner:Afterstate"}

    def algorithm(self, settings: Settings, given: Mapping[str, Any]) -> str:
        """Larger tables turn on the order of the stack, which afterstates always see."""
        if given.keys() & ONLY_PPO:
            return "ppo"
        return "afterstate" if settings.players > 2 or given.keys() & ONLY_AFTERSTATE else "ppo"

    def networks(self) -> dict[str, type]:
        from olympics_env.network import SlotNetwork

        return {"slot": SlotNetwork}

    def network(self, settings: Settings) -> str:
        return "slot"

    def hyperparameters(self, settings: Settings, network: str) -> dict[str, Any]:
        # The outcome is mostly luck, so a low lambda leans on the critic. With less entropy, the
        # agent settles early on a poor way to play.
        if network == "slot":
            return {"steps": 1_100_000, "learning_rate": 5e-3, "ent_coef": 0.06, "gae_lambda": 0.3}
        flat = {"steps": 5_000_000, "learning_rate": 5e-3, "n_envs": 2048}
        return {"ent_coef": 0.12, "gae_lambda": 0.35} | (flat if network == "mlp" else {})
