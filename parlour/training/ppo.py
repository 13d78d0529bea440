"""Masked PPO, with or without a memory."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parlour.engine import Array, Game, Settings
from parlour.players import eval_mode
from parlour.support import checks
from parlour.training import distributed, networks
from parlour.training.agent import ILLEGAL, Agent
from parlour.training.muon import Muon
from parlour.training.rollout import PENDING, Collector, Rollout, check_size
from parlour.training.task import Learner, Task

CLIP_COEF = 0.2
VF_COEF = 0.5
MAX_GRAD_NORM = 0.5
WARM_UP_GAMES = 64

USUAL = {"learning_rate": 3e-3, "ent_coef": 0.03, "gamma": 1.0, "gae_lambda": 0.8, "n_epochs": 1}
WITHOUT_MEMORY = {"steps": 4_000_000, "n_envs": 1024, "n_steps": 8, "batch_size": 1024}
WITH_MEMORY = {"steps": 1_000_000, "n_envs": 256, "batch_size": 512}  # It plays whole games.


class PPO(Learner):
    @classmethod
    def defaults(cls, game: Game, settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
        network = networks.find(given.get("network") or game.training.network(settings), game)
        width = given.get("width") or networks.default_width(network)
        sample = networks.build(network, game, settings, width)
        sizes = WITH_MEMORY if networks.has_memory(sample) else WITHOUT_MEMORY
        own = game.training.hyperparameters(settings, networks.name_of(network, game))
        checks.known_names("hyperparameter", own, [*USUAL, *WITHOUT_MEMORY, "width"])
        defaults = USUAL | sizes | {"network": network, "width": width}
        return {name: own.get(name, value) for name, value in defaults.items()}

    def __init__(self, task: Task) -> None:
        config: Any = task.config  # None of its options is None now.
        self.task, self.config, game, settings = task, config, task.game, task.settings
        check_size(config.n_steps or 1, config.n_envs, game.layout(settings).size)
        self.network = networks.build(config.network, game, settings, config.width)
        self.header = game.stamp(settings)
        self.header |= {"network": networks.name_of(config.network, game), "width": config.width}
        # Two steps of three games, so that axes in the wrong order show.
        sample = Collector(task, Agent(self.network), 3, seed=0).turn.observation
        networks.check_outputs(self.network, settings, torch.tensor(np.stack([sample, sample])))
        self.network.to(task.device)
        self.optimizer = Muon(self.network.parameters())
        self.collector: Collector | None = None

    def player(self) -> Agent:
        return Agent(self.network, self.task.game.stamp(self.task.settings))

    def iterate(self, iteration: int, progress: float) -> int:
        config = self.config
        if "value_scale" not in self.header:
            self.calibrate_values()
        if self.collector is None:
            seed = self.task.deals(iteration)
            self.collector = Collector(self.task, self.player(), config.n_envs, seed)
        with eval_mode(self.network):
            if networks.has_memory(self.network):
                rollout = self.collector.whole_games()
            else:
                rollout = self.collector.some_steps(config.n_steps)

        offset, scale = self.header["value_offset"], self.header["value_scale"]
        values = offset + scale * rollout.decisions.values
        returns = rollout.returns(values, config.gamma, config.gae_lambda)
        rows = np.flatnonzero(rollout.successors != PENDING)
        advantages = returns - values
        if len(rows) > 1:
            advantages = (advantages - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
        targets = (returns - offset) / scale

        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - progress)
        ent_coef = config.ent_coef * (1 - progress)
        for _ in range(config.n_epochs):
            for mb_rows in self.minibatches(rollout, rows):
                self.optimizer.zero_grad()
                if len(mb_rows):
                    loss = self.loss(rollout, mb_rows, advantages, targets, ent_coef)
                    torch.autograd.backward(loss)
                distributed.average_gradients(self.network)
                nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRAD_NORM, foreach=True)
                self.optimizer.step()
        return rollout.steps

    def calibrate_values(self) -> None:
        """Shift and scale the critic to the returns of the first policy.

        A beginner loses nearly every game. If its critic expects better, putting off the end looks
        good, and it may never learn to win.
        """
        collector = Collector(self.task, self.player(), WARM_UP_GAMES, self.task.deals(0))
        with eval_mode(self.network):
            rollout = collector.whole_games()
        values = rollout.decisions.values
        returns = rollout.returns(values, self.config.gamma, 1.0)
        sums = len(values), values.sum(), returns.sum(), np.square(returns).sum()
        count, all_values, all_returns, all_squares = distributed.total(sums)
        if not count:
            raise ValueError("there is nothing to learn: this seat never has a choice of actions")
        scale = max(1.0, math.sqrt(all_squares / count))
        offset = (all_returns - scale * all_values) / count
        self.header |= {"value_scale": scale, "value_offset": offset}

    def minibatches(self, rollout: Rollout, rows: Array) -> Iterator[Array]:
        """A memory learns from whole lanes. Every rank takes as many minibatches."""
        decisions = distributed.total([len(rows)])[0] / distributed.size()
        count = max(1, round(decisions / self.config.batch_size))
        if rollout.histories is None:
            yield from np.array_split(rows[torch.randperm(len(rows)).numpy()], count)
            return
        lanes = torch.randperm(rollout.histories.shape[1]).numpy()
        for some in np.array_split(lanes, min(count, len(lanes))):
            yield np.flatnonzero(np.isin(rollout.decisions.lanes, some))

    def loss(
        self, rollout: Rollout, rows: Array, advantages: Array, targets: Array, ent_coef: float
    ) -> Tensor:
        def tensor(array: Array) -> Tensor:
            return torch.as_tensor(array, device=self.task.device)

        mb = rollout.decisions[rows]
        if rollout.histories is None:
            logits, values = self.network(tensor(mb.obs))
        else:
            lanes, columns = np.unique(mb.lanes, return_inverse=True)
            histories = tensor(rollout.histories[: mb.times.max() + 1].take(lanes, 1))
            state = histories.new_zeros(len(lanes), *self.network.state_shape)
            logits, values, _ = self.network(histories, state)
            logits, values = logits[mb.times, columns], values[mb.times, columns]

        logprobs = logits.clamp(min=ILLEGAL / 2).where(tensor(mb.masks), ILLEGAL).log_softmax(1)
        newlogprob = logprobs.gather(1, tensor(mb.actions)[:, None])[:, 0]
        ratio = (newlogprob - tensor(mb.logprobs)).exp()
        mb_advantages = tensor(advantages[rows])
        clipped = ratio.clamp(1 - CLIP_COEF, 1 + CLIP_COEF)
        pg_loss = torch.max(-mb_advantages * ratio, -mb_advantages * clipped).mean()
        v_loss = 0.5 * (values - tensor(targets[rows])).square().mean()
        entropy = -(logprobs.exp() * logprobs).sum(1).mean()
        loss: Tensor = pg_loss - ent_coef * entropy + VF_COEF * v_loss
        return loss
