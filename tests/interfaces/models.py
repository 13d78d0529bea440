"""Tiny SB3 models, trained for one update."""

from gymnasium.spaces import Dict
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm


def trained(learner, env, callback=None):
    name = "MultiInput" if isinstance(env.observation_space, Dict) else "Mlp"
    network, options = {"net_arch": [16]}, {"n_steps": 16, "batch_size": 32, "n_epochs": 1}
    if learner is RecurrentPPO:
        name, network = f"{name}Lstm", network | {"lstm_hidden_size": 16}
    if issubclass(learner, OffPolicyAlgorithm):
        options = {"buffer_size": 256, "learning_starts": 16}
    model = learner(f"{name}Policy", env, policy_kwargs=network, seed=0, **options)
    return model.learn(16 * env.num_envs, callback)
