"""One game as a PettingZoo environment, AEC or Parallel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Discrete, Space

from parlour.engine import Array
from parlour.interfaces.base import OneGame, keywords_for, options_of, row
from parlour.support import checks


class _Seats(OneGame):
    """What the two forms share."""

    def __init__(self, *, dict_observations: bool = True, **keywords: Any) -> None:
        if not checks.flag("dict_observations", dict_observations):
            raise ValueError("dict_observations must be True: PettingZoo's masks travel in them")
        super().__init__(1, {}, **keywords)
        game = self._games.game
        self.metadata = self.metadata | {"name": f"{game.name}_v0", "is_parallelizable": False}
        self._seats = {f"player_{seat}": seat for seat in range(self.settings.players)}
        self.possible_agents: list[str] = list(self._seats)
        self.agents: list[str] = []
        self.agent_selection: str = self.possible_agents[0]
        self.observation_spaces: dict[str, Space[Any]] = {
            agent: self._observation_space(True) for agent in self._seats
        }
        self.action_spaces: dict[str, Space[Any]] = {
            agent: Discrete(self.settings.actions) for agent in self._seats
        }
        shape = game.hidden_state(self.settings, game.box(self.settings)).shape[1:]
        self.state_space = Box(0.0, 1.0, shape, np.float32)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, Array]:
        """What this `agent` sees. Unless it is to move, its mask has PASS alone."""
        self._runner.check_ready()
        runner = self._runner
        if agent == self.agent_selection == self._mover:
            return {"observation": runner.observation.copy(), "action_mask": runner.mask.copy()}
        seats = np.array([self._seat_of("agent", agent)], np.int64)
        mask = np.zeros(self.settings.actions, np.int8)
        mask[self.settings.pass_action] = 1
        observation = self._games.look(self._games.everyone, seats, self.settings)[0]
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """PettingZoo's name for `hidden_state`."""
        return self.hidden_state()

    def _deal(self, seed: int | None, options: Mapping[str, Any] | None) -> None:
        self._runner.reset_one(self._fixed_deal(options), seed)
        self.agents = self.possible_agents.copy()
        self._publish_turn(None)

    def _play(self, action: object) -> None:
        illegal = self._runner.step_one(action)
        self._publish_turn(self._mover if illegal else None)

    def _publish_turn(self, offender: str | None) -> None:
        """Set out the turn as PettingZoo's dicts by agent."""
        agents = self.possible_agents
        turn = self._runner.turn
        won = turn.won[0].tolist()
        self._mover: str = agents[turn.seat.item()]
        self.agent_selection = self._mover
        self.rewards: dict[str, float] = dict(zip(agents, turn.rewards[0].tolist(), strict=False))
        self.terminations: dict[str, bool] = dict.fromkeys(agents, self._runner.done)
        self.truncations: dict[str, bool] = dict.fromkeys(agents, False)
        self.infos: dict[str, dict[str, Any]] = {}
        for seat, agent in enumerate(agents):
            info = self.infos[agent] = {"seat": seat, "illegal": agent == offender}
            if len(agents) > 1:
                info["is_success"] = won[seat]
            if self._diagnose:
                info |= row(self._diagnostics(np.array([seat])), 0)
        self._show()

    def _seat_of(self, what: str, agent: str) -> int:
        if agent not in self.possible_agents:
            raise ValueError(f"{what} must be in {self.possible_agents}, not {checks.shown(agent)}")
        return self._seats[agent]

    def _check_playing(self) -> None:
        if not self.agents:
            raise ResetNeeded("no game is being played: call reset() first")


class AECEnv(_Seats, pettingzoo.AECEnv[str, Any, Any]):
    """A PettingZoo AEC environment, with the agents `player_0`, `player_1`, ... in turn."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal afresh: the next deal, the first of `seed`, or `options["deal"]`."""
        self._deal(seed, options)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection: Any = None
        self._illegal: dict[str, bool] = {}

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._runner.check_ready()
        return super().agent_iter(max_iter)

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._check_playing()
        return super().last(observe)

    def step(self, action: object) -> None:
        """Play for the selected agent. Once the game is over, `action` must be None."""
        self._check_playing()
        agent = self.agent_selection
        finished = self.terminations[agent] or self.truncations[agent]
        truncated = any(self.truncations.values())
        if not finished:
            self._play(action)
        if truncated:  # By a wrapper. Where one agent leaves, the others cannot play on.
            self.truncations = dict.fromkeys(self.agents, True)
        if finished:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        # An agent reads its info at its next turn, so `illegal` must last until then.
        self._illegal[agent] = self.infos[agent]["illegal"]
        for mover, illegal in self._illegal.items():
            self.infos[mover]["illegal"] = illegal


class ParallelEnv(_Seats, pettingzoo.ParallelEnv[str, Any, Any]):
    """A PettingZoo Parallel environment, in which the seats that wait can only PASS.

    PettingZoo's `turn_based_aec_to_parallel` would put a string in `info`, and not from the reset.
    """

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Deal afresh: the next deal, the first of `seed`, or `options["deal"]`."""
        self._deal(seed, options)
        return {agent: self.observe(agent) for agent in self.agents}, self.infos

    def step(self, actions: dict[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        """Play the action of `agent_selection`. The other agents' `actions` may be left out."""
        self._check_playing()
        if not isinstance(actions, Mapping) or self._mover not in actions:
            raise ValueError(
                f"actions must be a dict with one for {self._mover}, which is to move, "
                f"not {checks.shown(actions)}"
            )
        for agent, action in actions.items():
            self._seat_of("an agent in actions", agent)
            if action is not None:
                name, top = f"the action of {agent}", self.settings.actions - 1
                checks.integer(name, checks.one_action(action), 0, top)
        self._play(actions[self._mover])
        observations = {agent: self.observe(agent) for agent in self.agents}
        if self.terminations[self._mover]:
            self.agents = []
        return observations, self.rewards, self.terminations, self.truncations, self.infos


def aec_env(id: str, **keywords: Any) -> AECEnv:
    """A game of `id`, as a PettingZoo AEC environment.

    The `keywords` are its settings, and `on_illegal`, `render_mode`, `spectator` and `diagnostics`.
    """
    return AECEnv(**keywords_for(options_of(AECEnv), id, keywords))


def parallel_env(id: str, **keywords: Any) -> ParallelEnv:
    """A game of `id`, as a PettingZoo Parallel environment. The `keywords` are as for `aec_env`."""
    return ParallelEnv(**keywords_for(options_of(ParallelEnv), id, keywords))
