"""A batch as a native Stable-Baselines3 `VecEnv`."""

import itertools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from parlour.engine import Array, Turn
from parlour.interfaces.base import options_of
from parlour.interfaces.one_seat import OneSeat
from parlour.players.view import METADATA
from parlour.support import checks

_PER_GAME = "action_masks", "bot_actions", "hidden_state"


class SB3Env(OneSeat, VecEnv):
    """One seat in each of `num_envs` games. `parlour.sb3_vec_env` makes one.

    It takes the `seed` of a `Batch`, and a `VectorEnv`'s `threads`, `max_episode_steps` and
    other `keywords`. Its other methods are those of Stable-Baselines3's `VecEnv`.
    """

    def __init__(
        self,
        num_envs: int,
        *,
        seed: int | None = None,
        threads: int = 1,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        super().__init__(num_envs, {"threads": threads}, **keywords)
        self._limit = checks.integer_or_none("max_episode_steps", max_episode_steps, 1)
        spaces = self._observation_space(self._dict), Discrete(self.settings.actions)
        VecEnv.__init__(self, len(self._games), *spaces)
        self.metadata = dict(METADATA)
        if seed is not None:
            self._games.seed(seed)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._opened = time.time()

    def reset(self) -> Any:
        """Deal every game afresh, after any `seed` and `set_options`."""
        options, seed = self._options, self._seeds[0]
        self._reset_options()
        self._reset_seeds()
        if not checks.is_sequence(options) or len(options) != self.num_envs:
            raise ValueError(
                f"options must be one dict or {self.num_envs}, not {checks.shown(options)}"
            )
        # One seed for all, since SB3's `seed + i` would give seeds 0 and 1 the same games.
        turn = self._runner.reset(seed, deals=list(map(self._fixed_deal, options)))
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(turn, slice(None))
        self._show()
        return self._observations(turn)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Array, Array, list[dict[str, Any]]]:
        """A game that ends is dealt again at once, and its info describes the old game."""
        turn = self._runner.step(self._actions)
        self._returns += turn.rewards[:, 0]
        self._lengths += 1
        infos = self._infos(turn, slice(None), "TimeLimit.truncated")
        over = turn.done | self._truncated()
        ended = np.flatnonzero(over)
        if len(ended):
            now = round(time.time() - self._opened, 6)
            finals = self._deal_again(ended, turn)
            firsts = self._infos(turn, ended)
            for i, last, first in zip(ended.tolist(), finals, firsts, strict=True):
                episode = {"r": self._returns.item(i), "l": self._lengths.item(i), "t": now}
                infos[i] |= {"terminal_observation": last, "episode": episode}
                infos[i]["TimeLimit.truncated"] = not turn.done[i]
                self.reset_infos[i] = first
            self._returns[ended] = self._lengths[ended] = 0
        self._show()
        return self._observations(turn), turn.rewards[:, 0].astype(np.float32), over, infos

    def _infos(self, turn: Turn, which: Any, *false_keys: str) -> list[dict[str, Any]]:
        columns = {key: value[which] for key, value in self._info(turn).items()}
        # Copying one dict and filling it by column is the fastest way to make a thousand.
        template = dict.fromkeys([*columns, *false_keys], False)
        infos: list[dict[str, Any]] = list(map(dict.copy, [template] * len(columns["seat"])))
        for key, column in columns.items():
            if column.dtype == np.bool_:
                for info in itertools.compress(infos, column.tolist()):
                    info[key] = True
            else:
                values = column.copy() if column.ndim > 1 else column.tolist()
                for info, value in zip(infos, values, strict=True):
                    info[key] = value
        return infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The batch's attribute, once for each game."""
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the opponent, the render mode or an attribute of your own, for the whole batch."""
        self._check_whole_batch(attr_name, indices)
        fixed = {*options_of(SB3Env), "settings", "layout", *vars(self.settings)} - {"opponent"}
        if attr_name == "render_mode":
            self._set_render_mode(value)
            self._window.close()
        elif attr_name in fixed:
            raise ValueError(f"{attr_name} is fixed: pass it to a new parlour.sb3_vec_env")
        else:
            setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> Any:
        """Call a method once for the whole batch, and return a row or an item for each game."""
        if method_name in _PER_GAME:
            rows = getattr(self, method_name)(*args, **keywords)
            return rows if indices is None else rows[list(self._get_indices(indices))]
        if method_name == "render":
            return [self._frame(i) for i in self._get_indices(indices)]
        self._check_whole_batch(method_name, indices)
        return [getattr(self, method_name)(*args, **keywords)] * self.num_envs

    def _check_whole_batch(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} holds for the whole batch, so it takes no indices")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True of `Monitor` alone: the infos carry `episode`, all that SB3 wants of one."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return super().render() or [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        """The games' pictures tiled into one, their texts, or the first game in a window."""
        if self.render_mode == "rgb_array" or mode not in (None, self.render_mode):
            return VecEnv.render(self, mode)
        return super().render()
