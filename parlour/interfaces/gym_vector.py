"""A batch as a native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Space
from gymnasium.vector import AutoresetMode
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike

from parlour.engine import Array
from parlour.interfaces.one_seat import FollowsNpRandom
from parlour.support import checks


class VectorEnv(FollowsNpRandom, gymnasium.vector.VectorEnv[Any, Any, Any]):
    """One seat in each of `num_envs` games. `gymnasium.make_vec` makes one.

    Args:
        autoreset_mode: "NextStep", "SameStep" or "Disabled", or Gymnasium's `AutoresetMode`.
        threads: How many may share a step. Each takes at least 1,024 games.
        max_episode_steps: Truncate an episode after so many of your steps.
        **keywords: Those of `OneSeat`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.choice("autoreset_mode", autoreset_mode, modes))
        next_step = autoreset_mode is AutoresetMode.NEXT_STEP
        super().__init__(num_envs, {"threads": threads, "deal_when_closed": next_step}, **keywords)
        self._limit = checks.integer_or_none("max_episode_steps", max_episode_steps, 1)
        self.num_envs = len(self._games)
        self.autoreset_mode = autoreset_mode
        self.metadata = self.metadata | {"autoreset_mode": autoreset_mode}
        self.single_observation_space = self._observation_space(self._dict)
        self.single_action_space = Discrete(self.settings.actions)
        self.observation_space = _batched(self.single_observation_space, self.num_envs)
        self.action_space = MultiDiscrete(np.full(self.num_envs, self.settings.actions))

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Deal afresh, in every game or in those of `options["reset_mask"]`.

        If `seed` is a list, each game gets the deals that a single environment would.
        """
        deal, chosen = self._fixed_deal(options), self._reset_mask(options)
        which = np.flatnonzero(chosen)
        seeds = {}
        if checks.is_sequence(seed):
            if len(seed) != self.num_envs:
                raise ValueError(f"seed must be one integer or {self.num_envs}, not {len(seed)}")
            given = [i for i in which.tolist() if seed[i] is not None]
            seeds = {i: checks.integer("seed", seed[i], 0) for i in given}
        elif seed is not None:
            super().reset(seed=checks.integer("seed", seed, 0))
        if not chosen.all():
            self._runner.check_ready()
        self._follow_np_random(which)
        for i, own in seeds.items():
            self._games.seed(own, np.zeros(1, np.int64), [i])
        turn = self._runner.reset(None, which, deal)
        self._show()
        return self._observations(turn), _flagged(self._info(turn), chosen)

    def step(self, actions: ArrayLike) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        """Play one of `actions` in each game, and then the opponents' moves up to the next turn."""
        if self.autoreset_mode is AutoresetMode.DISABLED and self._games.episodes["closed"].any():
            raise ResetNeeded(
                f"game {self._games.episodes['closed'].argmax()} is over and autoreset is "
                "disabled: call reset(options={'reset_mask': terminated | truncated}) first"
            )
        turn = self._runner.step(actions)
        truncated = self._truncated()
        final: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (over := turn.done | truncated).any():
            ended = np.flatnonzero(over)
            final_info = _flagged({k: value.copy() for k, value in self._info(turn).items()}, over)
            final_obs = np.full(self.num_envs, None, object)
            for i, last in zip(ended.tolist(), self._deal_again(ended, turn), strict=True):
                final_obs[i] = last
            final = _flagged({"final_obs": final_obs, "final_info": final_info}, over)
        self._show()
        info = _flagged(self._info(turn), np.ones(self.num_envs, np.bool_)) | final
        return self._observations(turn), turn.rewards[:, 0], turn.done, truncated, info

    def _reset_mask(self, options: dict[str, Any] | None) -> Array:
        if not options or options.get("reset_mask") is None:
            return np.ones(self.num_envs, np.bool_)
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, not {chosen.dtype} {chosen.shape}"
            )
        return chosen

    def close(self, **keywords: Any) -> None:
        if hasattr(self, "_runner"):  # Older Gymnasiums also close what failed to be made.
            super().close()
        self.closed = True


def _flagged(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """Add the `_key` entries by which Gymnasium says which games have each key."""
    return info | {f"_{key}": present.copy() for key in info}


def _batched(space: Space[Any], size: int) -> Space[Any]:
    """As Gymnasium's `batch_space`, whose bounds take more memory than the games themselves."""
    if isinstance(space, Dict):
        return Dict({key: _batched(part, size) for key, part in space.items()})
    assert isinstance(space, Box)
    batch = Box(space.low[None], space.high[None], dtype=space.dtype.type)
    batch._shape = (size, *space.shape)
    for name in "low", "high", "bounded_below", "bounded_above":
        bound = getattr(space, name).copy()
        # Every game shares one row. Unlike `broadcast_to`, this is writable, as torch wants.
        setattr(batch, name, as_strided(bound, batch.shape, (0, *bound.strides)))
    return batch
