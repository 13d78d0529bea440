"""An SB3 model as a player: masked, plain or recurrent."""

import copy
import pickle
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import torch
from gymnasium.spaces import Dict

from parlour.engine import keys
from parlour.engine.state import Array
from parlour.errors import PlayerError
from parlour.players.player import Player, sb3_policy
from parlour.players.request import MoveRequest


class ModelPlayer:
    """Plays the legal action that the model likes best, so models that cannot mask play too."""

    def __init__(self, player: Player, observation_size: int, actions: int) -> None:
        self.network = sb3_policy(player._player)
        self.sample = player.sample
        self.memory: torch.Tensor | None = None  # An LSTM's (2, layers, ids, width).
        space = self.network.observation_space
        self.takes_dict = isinstance(space, Dict)
        shape = space.get("observation", space).shape if self.takes_dict else space.shape
        if shape != (observation_size,):
            raise PlayerError(
                f"player {player.name} was trained on observations of shape {shape}, but here they "
                f"have shape ({observation_size},): check the game, its settings and the view"
            )
        if getattr(self.network.action_space, "n", None) != actions:
            raise PlayerError(
                f"player {player.name} was trained on {self.network.action_space}, "
                f"but this game has {actions} actions"
            )
        if not any(hasattr(self.network, n) for n in ("get_distribution", "q_net", "quantile_net")):
            raise PlayerError(
                f"player {player.name} gives neither chances nor values for its actions: "
                "pass a function policy(observations, masks) that calls it"
            )
        if self.sample and not hasattr(self.network, "get_distribution"):
            raise PlayerError(f"player {player.name} cannot sample: it has values, not a policy")

    def __call__(self, request: MoveRequest) -> Array:
        training = self.network.training
        self.network.set_training_mode(False)
        try:
            with torch.no_grad():
                scores = self._scores(request).cpu().numpy().astype(np.float64)
        finally:
            self.network.set_training_mode(training)
        scores[request.masks == 0] = -np.inf
        if not self.sample:
            return np.asarray(scores.argmax(1))
        # Sampling with the seat's own luck keeps a game the same in any batch.
        total = np.exp(scores - scores.max(1, keepdims=True)).cumsum(1)
        return np.asarray((total <= keys.fraction(request.keys)[:, None] * total[:, -1:]).sum(1))

    def _scores(self, request: MoveRequest) -> Any:
        seen: Any = request.observations
        if self.takes_dict:
            seen = {"observation": seen, "action_mask": request.masks}
        inputs, _ = self.network.obs_to_tensor(seen)
        if hasattr(self.network, "q_net"):
            return self.network.q_net(inputs)
        if hasattr(self.network, "quantile_net"):
            return self.network.quantile_net(inputs).mean(1)
        if not hasattr(self.network, "lstm_actor"):
            return self.network.get_distribution(inputs).distribution.logits
        device = self.network.device
        if self.memory is None:
            layers, _, width = self.network.lstm_hidden_state_shape
            seats = len(request.engine.games) * request.settings.players
            self.memory = torch.zeros(2, layers, seats, width, device=device)
        ids = torch.as_tensor(request.ids, device=device)
        starts = torch.as_tensor(request.moves == 0, dtype=torch.float32, device=device)
        policy, after = self.network.get_distribution(inputs, tuple(self.memory[:, :, ids]), starts)
        self.memory[:, :, ids] = torch.stack(after)
        return policy.distribution.logits

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"network": Snapshot(self.network)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy has its own recurrent state, and follows the same live model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), memory=copy.deepcopy(self.memory))
        return twin


@dataclass
class Snapshot:
    """Copies and pickles as the policy that it holds, frozen.

    A model in training holds open files, and its policy holds tensors of the last update, which
    `deepcopy` and `multiprocessing` refuse.
    """

    policy: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (cloudpickle.dumps(self.policy),)
