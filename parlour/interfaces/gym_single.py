"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium

from parlour.engine import Array
from parlour.interfaces.base import OneGame, row
from parlour.interfaces.one_seat import FollowsNpRandom
from parlour.support import checks


class SingleEnv(OneGame, FollowsNpRandom, gymnasium.Env[Any, Any]):
    """What `gymnasium.make` makes. Its `keywords` are those of `OneSeat`."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(1, {}, **keywords)
        self.metadata = dict(self.metadata)  # Vector wrappers write to it.
        self.observation_space = self._observation_space(self._dict)
        self.action_space = gymnasium.spaces.Discrete(self.settings.actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal afresh: the next deal, the first of `seed`, or `options["deal"]`."""
        deal = self._fixed_deal(options)
        if seed is not None:
            super().reset(seed=checks.integer("seed", seed, 0))
        self._follow_np_random()
        runner = self._runner
        runner.reset_one(deal)
        # A step copies this and changes little, since Python is most of its time.
        self._usual_info = {"action_mask": None, "seat": runner.turn.seat.item(), "illegal": False}
        if self._rivals:
            self._usual_info["is_success"] = False
            self._usual_info["opponent"] = self._games.opponents().item()
        observation, *_, info = self._report()
        return observation, info

    def step(self, action: object) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play `action`, and then the opponents' moves up to this seat's next turn."""
        return self._report(self._runner.step_one(action))

    def _report(self, illegal: bool = False) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        runner = self._runner
        observation: Any = runner.observation.copy()
        info = self._usual_info.copy()
        info["action_mask"] = runner.mask.copy()
        if illegal:
            info["illegal"] = True
        if runner.done and self._rivals:
            info["is_success"] = runner.turn.won.item()
        if self._diagnose:
            info |= row(self._diagnostics(runner.turn.seat), 0)
        if self.render_mode:
            self._show()
        if self._dict:
            observation = {"observation": observation, "action_mask": runner.mask.copy()}
        return observation, runner.turn.rewards.item(), runner.done, False, info

    def action_masks(self) -> Array:
        return super().action_masks().reshape(-1)
