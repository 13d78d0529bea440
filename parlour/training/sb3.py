"""What the games' own policies for `MaskablePPO` have in common."""

from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from parlour.agents import networks
from parlour.agents.networks import Blueprint
from parlour.agents.neural import Critic, PolicyAgent
from parlour.agents.sb3 import OwnPolicy
from parlour.engine import Game
from parlour.support import checks
from parlour.support.generators import fork_rng
from parlour.training.muon import Muon


class GamePolicy(MaskableActorCriticPolicy, OwnPolicy):
    """A policy whose network reads the fields of one game's observations."""

    _game: Game
    _network: type[nn.Module]

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        settings: Any = None,
        width: int = 24,
        **keywords: Any,
    ) -> None:
        name = type(self).__name__
        if not isinstance(settings, self._game.settings):
            raise TypeError(
                f"{name} needs policy_kwargs={{'settings': env.settings}}, "
                f"from a game of {self._game.name}, not settings={checks.shown(settings)}"
            )
        shape = (self._game.layout(settings).size,)
        if observation_space.shape != shape or action_space != spaces.Discrete(settings.actions):
            raise ValueError(
                f"{name} needs the game's own flat observations and actions: its settings give the "
                f"shape {shape} and {settings.actions} actions, but the environment has "
                f"{observation_space.shape or 'a dict'} and {action_space}"
            )
        self.settings = settings
        self.width = checks.integer("width", width, 1)
        keywords.setdefault("optimizer_class", Muon)
        super().__init__(observation_space, action_space, lr_schedule, **keywords)

    def stamp(self) -> dict[str, Any]:
        return self._game.stamp(self.settings)

    def as_agent(self, critic: Critic | None) -> PolicyAgent:
        blueprint = Blueprint(self._game, self._network, self.width)
        with fork_rng():
            network = blueprint.build(self.settings)
        head = {f"value.{name}": array for name, array in self.value_net.state_dict().items()}
        networks.load_weights(network, self.mlp_extractor.state_dict() | head)
        return PolicyAgent(blueprint, self.settings, network, critic)

    def _build(self, lr_schedule: Schedule) -> None:
        network: Any = Blueprint(self._game, self._network, self.width).build(self.settings)
        self.mlp_extractor: Any = network
        self.action_net = nn.Identity()
        self.value_net, network.value = network.value, nn.Identity()  # Where SB3 looks for it.
        # A saved optimiser knows the weights by their order, so those added since 0.2.0 come last.
        named = sorted(self.named_parameters(), key=lambda item: ".stack." in item[0])
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class([weights for _, weights in named], **keywords)

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        distribution = self._get_action_dist_from_latent(self.mlp_extractor(obs)[0])
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.value_net(self.mlp_extractor(obs)[1])
        return values

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"settings": self.settings, "width": self.width}
        return super()._get_constructor_parameters() | own
