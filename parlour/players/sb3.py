"""An SB3 model as a player: masked, plain or recurrent."""

import copy
from typing import Any, Self

import numpy as np
import torch
from gymnasium.spaces import Dict

from parlour.engine import Array
from parlour.players import sb3_models
from parlour.players.ids import States
from parlour.players.kinds import eval_mode, sb3_policy
from parlour.players.player import Player
from parlour.players.request import Request

DIVERGED = "it scores its actions as NaN or infinite, as after training that has diverged"


class ModelPlayer:
    """Plays the legal action that the model likes best, so models that cannot mask play too."""

    def __init__(self, player: Player) -> None:
        self.model, self.sample = sb3_models.model_of(player.policy), player.sample
        self.memory: States | None = None  # An LSTM's hidden and cell states.

    def fault(self, size: int, actions: int) -> str | None:
        """Why it cannot play a game with observations of this size and so many actions."""
        network = self.network
        if (shape := sb3_models.box_of(network.observation_space).shape) != (size,):
            return (
                f"was trained on observations of shape {shape}, but here they have shape "
                f"({size},): check the game, its settings and the view. A model that learned "
                "under VecFrameStack needs a function that stacks for it"
            )
        if getattr(network.action_space, "n", None) != actions:
            return f"was trained on {network.action_space}, but this game has {actions} actions"
        if not any(hasattr(network, n) for n in ("get_distribution", "q_net", "quantile_net")):
            return "gives neither chances nor values: pass a policy(observations, masks) to call it"
        if self.sample and not hasattr(network, "get_distribution"):
            return "cannot sample: it has values, not a policy"
        return sb3_models.fault_in_statistics(self.model)

    @property
    def network(self) -> Any:
        return sb3_policy(self.model)

    def __call__(self, request: Request) -> Array:
        try:
            with torch.no_grad(), eval_mode(self.network):
                scores = self._scores(request).cpu().numpy().astype(np.float64)
        except ValueError:  # Torch's distributions refuse NaN, with a page of numbers.
            if all(weights.isfinite().all() for weights in self.network.parameters()):
                raise
            raise ValueError(DIVERGED) from None
        scores[request.masks == 0] = -np.inf
        if not np.isfinite(scores.max(1)).all():
            raise ValueError(DIVERGED)
        return request.draw(scores) if self.sample else np.asarray(scores.argmax(1))

    def _scores(self, request: Request) -> Any:
        seen: Any = request.observations
        if isinstance(self.network.observation_space, Dict):
            seen = {"observation": seen, "action_mask": request.masks}
        if statistics := sb3_models.statistics_of(self.model):
            seen = statistics.normalize_obs(seen)
        inputs, _ = self.network.obs_to_tensor(seen)
        if hasattr(self.network, "q_net"):
            return self.network.q_net(inputs)
        if hasattr(self.network, "quantile_net"):
            return self.network.quantile_net(inputs).mean(1)
        if not hasattr(self.network, "lstm_actor"):
            return self.network.get_distribution(inputs).distribution.logits
        layers, _, width = self.network.lstm_hidden_state_shape
        self.memory = self.memory or States((2, layers, width))
        before = self.memory.get(request.ids, starts=request.moves == 0)
        state = torch.as_tensor(before, device=self.network.device).movedim(0, 2).contiguous()
        no_starts = state.new_zeros(len(before))
        policy, after = self.network.get_distribution(inputs, tuple(state), no_starts)
        self.memory.put(request.ids, torch.stack(after).movedim(2, 0).cpu().numpy())
        return policy.distribution.logits

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": sb3_models.Snapshot(self.model)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy has its own recurrent state, and follows the same live model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), memory=copy.deepcopy(self.memory))
        return twin
