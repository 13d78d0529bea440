"""An SB3 model as an agent: masked, plain, recurrent or a DQN."""

import contextlib
import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from gymnasium.spaces import Dict
from torch import Tensor

from parlour.agents import sb3_models
from parlour.agents.agent import Agent, Prediction, greedy, softmax
from parlour.agents.agent_file import AgentFile
from parlour.agents.modes import eval_mode
from parlour.agents.neural import Critic, PolicyAgent
from parlour.agents.sb3_models import Model
from parlour.agents.states import States
from parlour.engine import Array, Game, Settings
from parlour.support import DivergedError


class OwnPolicy(ABC):
    """An SB3 policy around one of a game's own networks."""

    @abstractmethod
    def stamp(self) -> dict[str, Any]:
        """Return the game and the settings that it was made for, as `Game.stamp` gives them."""

    @abstractmethod
    def as_agent(self, critic: Critic | None) -> PolicyAgent:
        """Return a copy of its network as an ordinary agent."""


class SB3Agent(Agent):
    """It follows a live model as that learns. Models that cannot mask play their best legal move.

    `settings` are the seat's, which stand in where the model does not say what it learned on.
    """

    def __init__(self, model: Model, game: Game, settings: Settings) -> None:
        policy, history = sb3_models.policy_of(model), sb3_models.history_of(model)
        stamp = history.stamp or (policy.stamp() if isinstance(policy, OwnPolicy) else None)
        self._game_learned = stamp["game"] if stamp else game.name
        if stamp and stamp["game"] == game.name:
            settings = game.settings(**stamp["settings"])
        super().__init__(game, settings)
        self.model = model
        self.name = type(policy).__name__
        self.discount = history.discount
        self.has_policy = hasattr(policy, "get_distribution")
        self.has_memory = hasattr(policy, "lstm_actor")
        self._history = history
        self._states: States | None = None  # Of the actor's LSTM and of the critic's.

    def misfit(self, game: Game, settings: Settings, transfer: bool) -> str | None:
        if self._game_learned != game.name:
            return f"was trained for {self._game_learned}, not {game.name}"
        if fault := super().misfit(game, settings, transfer):
            return fault
        policy, size = sb3_models.policy_of(self.model), game.layout(settings).size
        if (shape := sb3_models.box_of(policy.observation_space).shape) != (size,):
            return (
                f"was trained on observations of shape {shape}, but here they have shape "
                f"({size},): check the game, its settings and the view. A model that learned "
                "under VecFrameStack needs a function that stacks for it"
            )
        if getattr(policy.action_space, "n", None) != settings.actions:
            actions = f"{settings.actions} actions"
            return f"was trained on {policy.action_space}, but this game has {actions}"
        if not (self.has_policy or hasattr(policy, "q_net") or hasattr(policy, "quantile_net")):
            return "gives neither chances nor values: pass a policy(observations, masks) to call it"
        return sb3_models.fault_in_statistics(self._history, sb3_models.statistics_of(self.model))

    def predict(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Prediction:
        scale = self._value_scale()
        with self._playing() as policy:
            inputs = self._inputs(policy, observations, masks)
            if not self.has_policy:
                return greedy((scale or 1) * _array(_action_values(policy, inputs)), masks)
            if self.has_memory:
                logits, values = self._remember(policy, inputs, ids, starts)
            else:
                logits = policy.get_distribution(inputs).distribution.logits
                values = policy.predict_values(inputs)
        probabilities = softmax(_array(logits), masks)
        return Prediction(probabilities, scale * _array(values).reshape(-1) if scale else None)

    def _probabilities(self, observations: Array, masks: Array, ids: Array, starts: Array) -> Array:
        if self.has_memory or not self.has_policy:
            return super()._probabilities(observations, masks, ids, starts)
        with self._playing() as policy:  # The critic would double the time of a move.
            chances = policy.get_distribution(self._inputs(policy, observations, masks))
        return softmax(_array(chances.distribution.logits), masks)

    def stored(self) -> AgentFile:
        policy = sb3_models.policy_of(self.model)
        if not isinstance(policy, OwnPolicy):
            return super().stored()
        scale = self._value_scale()
        return policy.as_agent(Critic(0, scale, self.discount) if scale else None).stored()

    @contextlib.contextmanager
    def _playing(self) -> Iterator[Any]:
        policy = sb3_models.policy_of(self.model)
        try:
            with torch.no_grad(), eval_mode(policy):
                yield policy
        except ValueError:  # Torch's distributions refuse NaN, with a page of numbers.
            if all(weights.isfinite().all() for weights in policy.parameters()):
                raise
            raise DivergedError("its weights are NaN or infinite: its training diverged") from None

    def _inputs(self, policy: Any, observations: Array, masks: Array) -> Any:
        seen: Any = observations
        if isinstance(policy.observation_space, Dict):
            seen = {"observation": seen, "action_mask": masks.astype(np.int8)}
        if statistics := sb3_models.statistics_of(self.model):
            seen = statistics.normalize_obs(seen)
        return policy.obs_to_tensor(seen)[0]

    def _remember(
        self, policy: Any, inputs: Any, ids: Array, starts: Array
    ) -> tuple[Tensor, Tensor]:
        """Take a step of a recurrent policy, and return its logits and its values."""
        from sb3_contrib.common.recurrent.type_aliases import RNNStates

        layers, _, width = policy.lstm_hidden_state_shape
        self._states = self._states or States((2, 2, layers, width))
        before = torch.as_tensor(self._states.get(ids, starts), device=policy.device)
        actor, critic = before.movedim(0, 3).contiguous()
        states = RNNStates(tuple(actor), tuple(critic))
        _, values, _, after = policy(inputs, states, before.new_zeros(len(ids)), deterministic=True)
        stacked = torch.stack([torch.stack(after.pi), torch.stack(after.vf)])
        self._states.put(ids, stacked.movedim(3, 0).cpu().numpy())
        return policy.action_dist.distribution.logits, values

    def _value_scale(self) -> float | None:
        """Return what turns its values into the game's units, or None if that has been lost."""
        statistics = sb3_models.statistics_of(self.model)
        if statistics is None:
            return None if self.has_policy and self._history.kept_originals else 1.0
        if statistics.ret_rms.count < 1 or not statistics.norm_reward:
            return 1.0
        return math.sqrt(statistics.ret_rms.var + statistics.epsilon)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": sb3_models.frozen(self.model)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy has its own recurrent state, and follows the same live model."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _states=copy.deepcopy(self._states))
        return twin


def _action_values(policy: Any, inputs: Any) -> Any:
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(inputs).mean(1)
    return policy.q_net(inputs)


def _array(tensor: Tensor) -> Array:
    return tensor.float().cpu().numpy().astype(np.float64)
