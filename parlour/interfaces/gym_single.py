"""One game as a Gymnasium environment."""

from typing import Any

import gymnasium

from parlour.engine.games import Turn
from parlour.engine.state import Array
from parlour.interfaces.base import OneSeat, row
from parlour.interfaces.screen import METADATA
from parlour.players.player import Player


class SingleEnv(OneSeat, gymnasium.Env[Any, Any]):
    """One seat against opponents. `gymnasium.make` makes one."""

    metadata = METADATA

    def __init__(self, **keywords: Any) -> None:
        self._open_seat(1, {}, **keywords)
        self.metadata = dict(METADATA)  # Vector wrappers write to it.
        self.observation_space = self._observation_space(self._dict)
        self.action_space = gymnasium.spaces.Discrete(self.settings.actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Deal afresh: the next deal, the first of `seed`, or `options["deal"]`."""
        deal = self._fixed_deal(options)
        if seed is not None:
            self._engine.seed(seed)
            super().reset(seed=int(seed))
        return self._report(self._engine.reset_one(deal))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play `action`, and then the opponents' moves up to this seat's next turn."""
        turn = self._engine.step_one(action)
        observation, info = self._report(turn)
        return observation, turn.rewards.item(), turn.done.item(), False, info

    def _report(self, turn: Turn) -> tuple[Any, dict[str, Any]]:
        # `_info` and `_observations` for one game, spelt out: this is most of a step's time.
        mask, observation = turn.mask[0].copy(), turn.observation[0].copy()
        info = {"action_mask": mask, "seat": turn.seat.item(), "illegal": turn.illegal.item()}
        if self._rivals:
            info["is_success"], info["opponent"] = turn.won.item(), turn._opponent.item()
        if self._diagnose:
            info |= row(self._diagnostics(turn.seat), 0)
        self._show()
        if self._dict:
            return {"observation": observation, "action_mask": mask.copy()}, info
        return observation, info

    def action_masks(self) -> Array:
        """The legal actions, as int8. A seat that cannot move has PASS alone."""
        return super().action_masks().reshape(-1)

    def bot_actions(self, bot: str | Player) -> int:
        """What this bot would do in your seat. The game does not change."""
        return int(super().bot_actions(bot)[0])

    def hidden_state(self) -> Array:
        """All that is true of the game, within [0, 1]: for probes and centralised critics."""
        return super().hidden_state().reshape(-1)

    def render(self) -> Any:
        """The game as this seat sees it, as `render_mode` says."""
        return self._frame()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._close()
