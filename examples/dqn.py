"""A masked DQN: an algorithm of your own in one file, to copy when you write yours.

In this file's folder:

    parlour train olympics -s cards=8 -s slots=3 --algorithm dqn:DQN
    parlour train --algorithm dqn:DQN --help

The run provides the games, the networks, the folder, the curve, the seeds and resuming.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

import parlour


class DQN(parlour.Learner):
    @dataclass(frozen=True)
    class Options:
        steps: int = 200_000
        n_envs: int = 256
        buffer_size: int = 50_000
        batch_size: int = 512
        updates: int = parlour.option("after each step of all the games", 1, (1, 1000))
        learning_rate: float = 2e-2
        gamma: float = 1.0
        # In a game of a few moves, it pays to try the poor ones often. A long game needs less.
        epsilon: float = parlour.option("the share of random moves, once settled", 0.9, (0, 1))
        target_every: int = parlour.option("iterations between copies to the target", 5, (1, 10**9))

    def __init__(self, task: parlour.Task, options: Options) -> None:
        super().__init__(task, options)
        self.envs = task.envs(options.n_envs)
        self.obs, info = self.envs.reset()
        self.masks = info["action_mask"] > 0

        self.q_network = task.network()
        if self.agent().has_memory:
            raise ValueError(
                "this DQN replays single steps, so it cannot train a network with a memory: choose "
                "another, such as --network mlp"
            )
        self.target_network = task.network()
        self.target_network.load_state_dict(self.q_network.state_dict())
        self.optimizer = torch.optim.Adam(self.q_network.parameters())

        size, actions = options.buffer_size, task.settings.actions
        self.buffer: dict[str, np.ndarray] = {
            "obs": np.zeros((size, task.layout.size), np.float32),
            "actions": np.zeros(size, np.int64),
            "rewards": np.zeros(size, np.float32),
            "dones": np.zeros(size, np.bool_),
            "next_obs": np.zeros((size, task.layout.size), np.float32),
            "next_masks": np.zeros((size, actions), np.bool_),
        }
        self.stored = 0  # Transitions so far. The buffer is a ring of the latest.

    def iterate(self, progress: float) -> dict[str, float]:
        options = self.options
        epsilon = max(options.epsilon, 1 - 4 * progress)
        self.collect(epsilon)

        warm_then_cool = min(10 * progress, 1 - progress)  # It starts low, so fewer ReLUs die.
        self.optimizer.param_groups[0]["lr"] = options.learning_rate * warm_then_cool
        for _ in range(options.updates):
            loss = self.loss(self.sample())
            self.task.update(self.optimizer, loss, max_grad_norm=1.0)
        if self.task.iteration % options.target_every == 0:
            self.target_network.load_state_dict(self.q_network.state_dict())
        return {"steps": self.envs.num_envs, "td_loss": loss.item(), "epsilon": epsilon}

    def collect(self, epsilon: float) -> None:
        """Make one move in every game, and keep the transitions."""
        rng, games = self.task.rng, self.envs.num_envs
        best = self.agent().act(self.obs, self.masks)
        at_random = (self.masks * (1 + rng.random(self.masks.shape))).argmax(1)
        actions = np.where(rng.random(games) < epsilon, at_random, best)

        # Where a game has ended, `next_obs` is already the first of the next game.
        next_obs, rewards, dones, _, info = self.envs.step(actions)
        next_masks = info["action_mask"] > 0
        rows = (self.stored + np.arange(games)) % self.options.buffer_size
        transitions = self.obs, actions, rewards, dones, next_obs, next_masks
        for column, values in zip(self.buffer.values(), transitions, strict=True):
            column[rows] = values
        self.stored += games
        self.obs, self.masks = next_obs, next_masks

    def sample(self) -> dict[str, Tensor]:
        filled = min(self.stored, self.options.buffer_size)
        rows = self.task.rng.integers(filled, size=self.task.share(self.options.batch_size))
        device = self.task.device
        return {name: torch.tensor(each[rows], device=device) for name, each in self.buffer.items()}

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        with torch.no_grad():
            next_q, _ = self.target_network(batch["next_obs"])
            next_values = next_q.masked_fill(~batch["next_masks"], -torch.inf).amax(1)
            next_values = next_values.masked_fill(batch["dones"], 0)
            targets = batch["rewards"] + self.options.gamma * next_values
        q, _ = self.q_network(batch["obs"])
        chosen = q.gather(1, batch["actions"][:, None])[:, 0]
        return torch.nn.functional.mse_loss(chosen, targets)

    def state_dict(self) -> dict[str, Any]:
        return {
            "q_network": self.q_network.state_dict(),
            "target_network": self.target_network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "buffer": self.buffer,
            "stored": self.stored,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.q_network.load_state_dict(state["q_network"])
        self.target_network.load_state_dict(state["target_network"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.buffer, self.stored = state["buffer"], state["stored"]

    def agent(self) -> parlour.Agent:
        return self.task.q_agent(self.q_network, discount=self.options.gamma)
