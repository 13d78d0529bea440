"""Masked PPO, with or without a memory."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parlour.agents import Agent, networks, neural
from parlour.agents.modes import eval_mode
from parlour.agents.networks import Blueprint
from parlour.engine import Array, Game, Settings
from parlour.support.options import option
from parlour.training.learner import Learner
from parlour.training.muon import Muon
from parlour.training.rollout import PENDING, Collector, Rollout, check_size, masked_logprobs
from parlour.training.task import Task

__all__ = ["PPO"]

CLIP_COEF = 0.2
VF_COEF = 0.5
MAX_GRAD_NORM = 0.5
WARM_UP_GAMES = 64  # For each rank.
N_STEPS = 8  # In a rollout. A memory learns from whole games instead.
WITH_MEMORY = {"steps": 1_000_000, "n_envs": 256, "batch_size": 512}


class Minibatch(NamedTuple):
    masks: Tensor
    actions: Tensor
    logprobs: Tensor  # Of those actions, when they were drawn.
    advantages: Tensor
    targets: Tensor  # For the critic.


class Losses(NamedTuple):
    """The three terms of PPO's loss, and how far the policy has moved from the rollout's."""

    policy_loss: Tensor
    value_loss: Tensor
    entropy: Tensor
    approx_kl: Tensor
    clip_fraction: Tensor

    def total(self, ent_coef: float) -> Tensor:
        return self.policy_loss + VF_COEF * self.value_loss - ent_coef * self.entropy


def losses(logits: Tensor, values: Tensor, minibatch: Minibatch) -> Losses:
    logprobs = masked_logprobs(logits, minibatch.masks)
    logratio = logprobs.gather(1, minibatch.actions[:, None])[:, 0] - minibatch.logprobs
    ratio = logratio.exp()
    clipped = ratio.clamp(1 - CLIP_COEF, 1 + CLIP_COEF)
    gains = torch.min(minibatch.advantages * ratio, minibatch.advantages * clipped)
    return Losses(
        policy_loss=-gains.mean(),
        value_loss=0.5 * (values - minibatch.targets).square().mean(),
        entropy=-(logprobs.exp() * logprobs).sum(1).mean(),
        approx_kl=(ratio - 1 - logratio).detach().mean(),
        clip_fraction=(ratio != clipped).float().mean(),
    )


class PPO(Learner):
    """PPO with masks, made from a `task` and its `options` as any learner is.

    A subclass can read its `network` and its `optimizer`, and add to what `iterate` returns.
    """

    @dataclass(frozen=True)
    class Options:
        steps: int = 4_000_000
        learning_rate: float = option("at the start; it falls to 0", 3e-3, (1e-9, 1))
        ent_coef: float = option("the entropy bonus at the start; it falls to 0", 0.03, (0, 10))
        gamma: float = option("the discount for each decision", 1.0, (0, 1))
        gae_lambda: float = option("the lambda of GAE, or of TD(lambda)", 0.8, (0, 1))
        n_envs: int = option("games played at once", 1024, (1, 2**20))
        n_steps: int | None = option(
            f"steps of each in a rollout, without a memory (default: {N_STEPS})", None, (1, 2**20)
        )
        batch_size: int = option("decisions in a minibatch", 1024, (1, 2**30))
        n_epochs: int = option("passes over each rollout", 1, (1, 1000))

    options: Options

    @classmethod
    def defaults(cls, game: Game, settings: Settings, network: Blueprint) -> dict[str, Any]:
        own = game.training.hyperparameters(settings, network.name)
        if networks.state_shape_of(network.build(settings)) is None:
            return {"n_steps": N_STEPS} | own
        return WITH_MEMORY | own | {"n_steps": None}

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        self.network = task.network()
        self.optimizer = Muon(self.network.parameters())
        self.has_memory = networks.state_shape_of(self.network) is not None
        if self.has_memory and options.n_steps:
            raise ValueError("--n-steps does not apply to a memory, which plays whole games")
        check_size(options.n_steps or 1, task.share(options.n_envs), task.layout.size)
        task.share(options.batch_size)  # It raises unless every rank can have a part.
        self.collector = Collector(task, self.network, options.n_envs)
        self.is_calibrated = False
        self.value_offset, self.value_scale = 0.0, 1.0

    def agent(self) -> Agent:
        return self.task.policy_agent(
            self.network,
            value_offset=self.value_offset,
            value_scale=self.value_scale,
            discount=self.options.gamma,
        )

    def state_dict(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.moments(self.network),
            "value_offset": self.value_offset,
            "value_scale": self.value_scale,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        networks.load_weights(self.network, state["network"])
        self.optimizer.load_moments(self.network, state["optimizer"])
        self.value_offset, self.value_scale = state["value_offset"], state["value_scale"]
        self.is_calibrated = True

    def iterate(self, progress: float) -> dict[str, float]:
        options = self.options
        if not self.is_calibrated:
            self._calibrate_values()
        if options.n_steps:
            rollout = self.collector.some_steps(options.n_steps)
        else:
            rollout = self.collector.whole_games()

        values = self.value_offset + self.value_scale * rollout.decisions.values
        returns = rollout.returns(values, options.gamma, options.gae_lambda)
        rows = np.flatnonzero(rollout.successors != PENDING)
        advantages = self._normalised(returns - values, rows)
        targets = (returns - self.value_offset) / self.value_scale

        learning_rate = options.learning_rate * (1 - progress)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        metrics = self._update(
            rollout, rows, advantages, targets, options.ent_coef * (1 - progress)
        )
        if len(rows) and (variance := returns[rows].var()):
            metrics["explained_variance"] = 1 - (returns - values)[rows].var() / variance
        return {"steps": rollout.steps, **metrics, "learning_rate": learning_rate}

    def _calibrate_values(self) -> None:
        """Shift and scale the critic to the returns of the first policy.

        A beginner loses nearly every game. If its critic expects better, putting off the end looks
        good, and it may never learn to win.
        """
        games = WARM_UP_GAMES * self.task.ranks
        rollout = Collector(self.task, self.network, games).whole_games()
        values = rollout.decisions.values
        returns = rollout.returns(values, self.options.gamma, 1.0)
        sums = len(values), values.sum(), returns.sum(), np.square(returns).sum()
        count, all_values, all_returns, all_squares = self.task.total(sums)
        if not count:
            raise ValueError("there is nothing to learn: this seat never has a choice of actions")
        self.value_scale = max(1.0, math.sqrt(all_squares / count))
        self.value_offset = (all_returns - self.value_scale * all_values) / count
        self.is_calibrated = True

    def _normalised(self, advantages: Array, rows: Array) -> Array:
        """Give the advantages a mean of 0 and a spread of 1, over these rows of all the ranks."""
        own = advantages[rows].astype(np.float64)
        count, total, squares = self.task.total([len(own), own.sum(), np.square(own).sum()])
        if count < 2:
            return advantages
        mean = total / count
        spread = math.sqrt(max(squares / count - mean**2, 0))
        return (advantages - mean) / (spread + 1e-8)

    def _update(
        self, rollout: Rollout, rows: Array, advantages: Array, targets: Array, ent_coef: float
    ) -> dict[str, float]:
        """Learn from these rows of a rollout, and return each metric's mean."""
        logged = defaultdict(list)
        for _ in range(self.options.n_epochs):
            minibatches = self._split(rollout, rows)
            for some in minibatches:
                loss = None
                if len(some):
                    minibatch = self._minibatch(rollout, some, advantages, targets)
                    with as_it_plays(self.network):
                        terms = losses(*self._outputs(rollout, some), minibatch)
                    loss = terms.total(ent_coef)
                    for name, term in terms._asdict().items():
                        logged[name].append(term.item())
                logged["grad_norm"].append(self.task.update(self.optimizer, loss, MAX_GRAD_NORM))
        self._update_statistics(rollout, minibatches[0])
        return {name: fmean(values) for name, values in logged.items()}

    def _split(self, rollout: Rollout, rows: Array) -> list[Array]:
        """Split the rows into as many minibatches, on every rank, as one process would make."""
        (decisions,) = self.task.total([len(rows)])
        count = max(1, round(decisions / self.options.batch_size))
        if not self.has_memory:
            return np.array_split(self.task.rng.permutation(rows), count)
        # A memory learns from whole lanes, which are dealt out in turn, and from rank to rank.
        lanes = self.collector.lanes
        count = min(count, lanes * self.task.ranks)
        minibatch_of = (self.task.rank * lanes + self.task.rng.permutation(lanes)) % count
        return [np.flatnonzero(minibatch_of[rollout.decisions.lanes] == k) for k in range(count)]

    def _minibatch(
        self, rollout: Rollout, rows: Array, advantages: Array, targets: Array
    ) -> Minibatch:
        made = rollout.decisions
        columns = made.masks, made.actions, made.logprobs, advantages, targets
        device = self.task.device
        return Minibatch(*(torch.as_tensor(column[rows], device=device) for column in columns))

    def _outputs(self, rollout: Rollout, rows: Array) -> tuple[Tensor, Tensor]:
        """Return the network's logits and values for these rows."""
        made = rollout.decisions
        if not self.has_memory:
            logits, values, _ = neural.forward(self.network, made.obs[rows])
            return logits, values
        times = made.times[rows]
        lanes, columns = np.unique(made.lanes[rows], return_inverse=True)
        logits, values, _ = neural.forward(self.network, rollout.histories(lanes, times.max() + 1))
        return logits[times, columns], values[times, columns]

    @torch.no_grad()
    def _update_statistics(self, rollout: Rollout, rows: Array) -> None:
        """Let a batch norm, or the like, see some rows in training mode, between two rollouts."""
        buffers = dict(self.network.named_buffers())
        if buffers.keys() & self.network.state_dict().keys() and len(rows) > 1:
            self._outputs(rollout, rows)


@contextlib.contextmanager
def as_it_plays(network: nn.Module) -> Iterator[None]:
    """Turn off dropout and the like, as in the rollout, so that the ratios start at 1.

    A recurrent layer stays in training mode, with no dropout, since cuDNN's backward needs that.
    """
    recurrent = [part for part in network.modules() if isinstance(part, nn.RNNBase)]
    before = [(layer.training, layer.dropout) for layer in recurrent]
    with eval_mode(network):
        for layer in recurrent:
            layer.training, layer.dropout = True, 0.0
        try:
            yield
        finally:
            for layer, (training, dropout) in zip(recurrent, before, strict=True):
                layer.training, layer.dropout = training, dropout
