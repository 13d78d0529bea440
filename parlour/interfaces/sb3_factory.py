"""`parlour.sb3_vec_env`, apart from its class, so that importing Parlour loads no torch."""

from typing import TYPE_CHECKING, Any

from parlour.interfaces.base import keywords_for, options_of
from parlour.support import extras

if TYPE_CHECKING:
    from parlour.interfaces.sb3 import SB3Env


def sb3_vec_env(id: str, num_envs: int, **keywords: Any) -> "SB3Env":
    """One seat in each of `num_envs` games of `id`, as a Stable-Baselines3 `VecEnv` with masks.

    The `keywords` are the game's settings, and `opponent`, `seat`, `seed`, `threads`, `on_illegal`,
    `max_episode_steps`, `dict_observations`, `render_mode`, `spectator` and `diagnostics`.
    """
    extras.need("stable_baselines3", "train")
    from parlour.interfaces.sb3 import SB3Env

    return SB3Env(num_envs, **keywords_for(options_of(SB3Env), id, keywords))
