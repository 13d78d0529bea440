"""TorchRL's wrappers collect masked rollouts. An illegal action would raise."""

import gymnasium as gym
import pytest
import torch
from torchrl.envs import ActionMask, GymWrapper, PettingZooWrapper, TransformedEnv

import parlour
from tests.interfaces.drivers import SHORT_GAMES, over

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:PettingZoo in TorchRL is tested"
)
every_game = over("id", list(SHORT_GAMES))


@every_game
@over("make", [parlour.aec_env, parlour.parallel_env])
def test_pettingzoo_wrapper(make, id):
    torch.manual_seed(0)
    env = make(id, on_illegal="raise", **SHORT_GAMES[id])
    env = PettingZooWrapper(env, use_mask=True, return_state=True, seed=0)
    steps = env.rollout(60, break_when_any_done=False)
    assert steps["next", "done"][:-1].any()
    rewards = torch.cat([steps["next", group, "reward"] for group in env.group_map], 1)
    assert rewards.any() and not rewards.sum(1).any()


@every_game
@over("mode", ["single", "Disabled"])
def test_gym_wrapper(mode, id):
    torch.manual_seed(0)
    keywords = {"on_illegal": "raise", "dict_observations": True, **SHORT_GAMES[id]}
    if mode == "single":
        env = gym.make(id, **keywords)
    else:
        env = gym.make_vec(id, 3, autoreset_mode=mode, **keywords)
    env = TransformedEnv(GymWrapper(env, categorical_action_encoding=True), ActionMask())
    env.set_seed(0)
    steps = env.rollout(40, break_when_any_done=False)
    assert steps["next", "done"][..., :-1, :].any() and steps["next", "reward"].any()
    assert steps["action_mask"].gather(-1, steps["action"][..., None]).all()
