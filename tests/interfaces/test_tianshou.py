"""Tianshou collects masked rollouts, and learns from them. An illegal action would raise."""

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

import parlour
from tests.interfaces.drivers import SHORT_GAMES, over


@over("id", list(SHORT_GAMES))
def test_dqn_in_every_seat(id):
    def make():
        return PettingZooEnv(parlour.aec_env(id, on_illegal="raise", **SHORT_GAMES[id]))

    def learner():
        network = Net(state_shape=env.env.layout.size, action_shape=env.action_space.n)
        policy = DiscreteQLearningPolicy(
            model=network, action_space=env.action_space, eps_training=0.5, eps_inference=0.5
        )
        return DQN(policy=policy, optim=AdamOptimizerFactory())

    torch.manual_seed(0)
    np.random.seed(0)
    env, envs, buffer = make(), DummyVectorEnv([make] * 2), VectorReplayBuffer(2000, 2)
    envs.seed(0)
    learners = MultiAgentOffPolicyAlgorithm(algorithms=[learner() for _ in env.agents], env=env)
    collector = Collector(learners, envs, buffer, exploration_noise=True)
    result = collector.collect(n_episode=6, reset_before_collect=True)
    assert result.returns.shape == (6, 2) and result.returns.any()
    assert not result.returns.sum(1).any()
    before = [weights.clone() for weights in learners.parameters()]
    with policy_within_training_step(learners.policy):
        learners.update(buffer, 16)
    assert not all(map(torch.equal, before, learners.parameters()))
