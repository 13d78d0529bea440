"""An SB3 model as a player: masked, plain or recurrent."""

import copy
import pickle
import warnings
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import torch
from gymnasium.spaces import Dict
from stable_baselines3.common.base_class import BaseAlgorithm

from parlour.engine import keys
from parlour.engine.state import Array
from parlour.errors import PlayerError
from parlour.players.kinds import sb3_policy
from parlour.players.request import Request


class ModelPlayer:
    """Plays the legal action that the model likes best, so models that cannot mask play too."""

    def __init__(
        self, name: str, model: Any, sample: bool, observation_size: int, actions: int
    ) -> None:
        self.name = name
        self.model = model
        self.sample = sample
        self.memory: torch.Tensor | None = None  # An LSTM's (2, layers, ids, width).
        space = self.network.observation_space
        self.takes_dict = isinstance(space, Dict)
        shape = space.get("observation", space).shape if self.takes_dict else space.shape
        if shape != (observation_size,):
            raise PlayerError(
                f"player {name} was trained on observations of shape {shape}, but here they "
                f"have shape ({observation_size},): check the game, its settings and the view. "
                "A model that learned under VecFrameStack needs a function that stacks for it"
            )
        if getattr(self.network.action_space, "n", None) != actions:
            raise PlayerError(
                f"player {name} was trained on {self.network.action_space}, "
                f"but this game has {actions} actions"
            )
        if not any(hasattr(self.network, n) for n in ("get_distribution", "q_net", "quantile_net")):
            raise PlayerError(
                f"player {name} gives neither chances nor values for its actions: "
                "pass a function policy(observations, masks) that calls it"
            )
        if self.sample and not hasattr(self.network, "get_distribution"):
            raise PlayerError(f"player {name} cannot sample: it has values, not a policy")
        if lacks_statistics(self.model):
            warnings.warn(
                f"player {name} learned from normalised observations, but plays without "
                "their statistics, and so worse than it can. Load the model with its "
                "VecNormalize as env=, or name both files: model.zip,vecnormalize=statistics.pkl",
                stacklevel=2,
            )

    @property
    def network(self) -> Any:
        return sb3_policy(self.model)

    def __call__(self, request: Request) -> Array:
        training = self.network.training
        self.network.set_training_mode(False)
        try:
            with torch.no_grad():
                scores = self._scores(request).cpu().numpy().astype(np.float64)
        except ValueError:  # Torch's distributions refuse NaN, with a page of numbers.
            self._check_weights()
            raise
        finally:
            self.network.set_training_mode(training)
        scores[request.masks == 0] = -np.inf
        if not np.isfinite(scores.max(1)).all():
            self._check_weights()
            raise PlayerError(f"player {self.name} scores its actions as NaN or infinite")
        if not self.sample:
            return np.asarray(scores.argmax(1))
        # Sampling with the seat's own key keeps a game the same in any batch.
        total = np.exp(scores - scores.max(1, keepdims=True)).cumsum(1)
        return np.asarray((total <= keys.fraction(request.keys)[:, None] * total[:, -1:]).sum(1))

    def _check_weights(self) -> None:
        for layer, weights in self.network.named_parameters():
            if not weights.isfinite().all():
                raise PlayerError(
                    f"player {self.name} has NaN or infinite weights in {layer}: "
                    "its training has diverged"
                ) from None

    def _scores(self, request: Request) -> Any:
        seen: Any = request.observations
        if self.takes_dict:
            seen = {"observation": seen, "action_mask": request.masks}
        if statistics := statistics_of(self.model):
            seen = statistics.normalise(seen)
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
            seats = len(request.games) * request.settings.players
            self.memory = torch.zeros(2, layers, seats, width, device=device)
        ids = torch.as_tensor(request.ids, device=device)
        starts = torch.as_tensor(request.moves == 0, dtype=torch.float32, device=device)
        policy, after = self.network.get_distribution(inputs, tuple(self.memory[:, :, ids]), starts)
        self.memory[:, :, ids] = torch.stack(after)
        return policy.distribution.logits

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": Snapshot(self.model)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy has its own recurrent state, and follows the same live model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), memory=copy.deepcopy(self.memory))
        return twin


class Statistics:
    """What a `VecNormalize` does to observations, apart from its environment, so that it pickles.

    It shares the running means and variances, and so follows them as they change.
    """

    def __init__(self, wrapper: Any) -> None:
        self.moments = wrapper.obs_rms if wrapper.norm_obs else {}
        self.epsilon = wrapper.epsilon
        self.limit = wrapper.clip_obs

    def normalise(self, seen: Any) -> Any:
        if not isinstance(self.moments, dict):
            return self._scaled(seen, self.moments)
        scaled = {key: self._scaled(seen[key], moments) for key, moments in self.moments.items()}
        return seen | scaled if scaled else seen

    def _scaled(self, values: Array, moments: Any) -> Any:
        standard = (values - moments.mean) / np.sqrt(moments.var + self.epsilon)
        return standard.clip(-self.limit, self.limit).astype(np.float32)


def statistics_of(model: Any) -> Statistics | None:
    """Those of a model's `VecNormalize`. A policy from a file or a copy carries its own."""
    if isinstance(model, BaseAlgorithm) and (wrapper := model.get_vec_normalize_env()):
        return Statistics(wrapper)
    return getattr(sb3_policy(model), "_statistics", None)


def lacks_statistics(model: Any) -> bool:
    """Whether the last observations that it learned from were not a game's, which lie in 0 to 1."""
    seen = getattr(model, "_last_obs", None)
    if seen is None or statistics_of(model):
        return False
    arrays = seen.values() if isinstance(seen, dict) else [seen]
    return any(array.min() < 0 or array.max() > 1 for array in arrays)


def equipped(policy: Any, statistics: Statistics | None, last_observations: Any) -> Any:
    """A policy, with what its model knew about its observations."""
    policy._statistics = statistics
    policy._last_obs = last_observations
    return policy


@dataclass
class Snapshot:
    """Copies and pickles as the policy and statistics of the model that it holds, frozen.

    A model in training holds open files, and its policy holds tensors of the last update, which
    `deepcopy` and `multiprocessing` refuse.
    """

    model: Any

    def __reduce__(self) -> tuple[Any, ...]:
        seen = self.model._last_obs if lacks_statistics(self.model) else None
        parts = sb3_policy(self.model), statistics_of(self.model), seen
        return _thawed, (cloudpickle.dumps(parts),)


def _thawed(frozen: bytes) -> Any:
    return equipped(*pickle.loads(frozen))
