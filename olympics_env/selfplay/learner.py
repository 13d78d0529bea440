"""Learns afterstate values: each iteration plays a batch of games out, and uses each move once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from olympics_env.selfplay.agent import Agent
from olympics_env.selfplay.features import after_moves
from olympics_env.selfplay.network import Network
from olympics_env.selfplay.rollout import Actor, Samples
from parlour.kit import Game, Settings, checks
from parlour.players import Player
from parlour.support import seeds
from parlour.training import distributed, networks
from parlour.training.config import SELF
from parlour.training.muon import Muon
from parlour.training.task import Learner, Task

MINIBATCHES = 32  # In each iteration, on every rank.
MOST_GAMES = 65_536
WARM_UP = 5  # Iterations. It spares --initial weights the first, blind steps of a new optimiser.
LOOKAHEAD_COEF = 10  # A look ahead has far less noise than a game's course.
DEFAULTS = {
    "opponent": SELF,
    "steps": 2_000_000,
    "n_envs": 256,
    "width": 64,
    "learning_rate": 3e-3,
    "gae_lambda": 0.6,
    "temperature": 0.02,
    "lookahead": 0.0,
}


class Afterstate(Learner):
    @classmethod
    def defaults(cls, game: Game, settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(DEFAULTS)

    def __init__(self, task: Task) -> None:
        config: Any = task.config
        self.config = config
        checks.integer("afterstate's --n-envs", config.n_envs, 2 * MINIBATCHES, MOST_GAMES)
        if config.lookahead and task.opponent != SELF:
            raise ValueError("--lookahead plays every seat, so it needs --opponent self")
        self.network = Network(task.settings.players, config.width).to(task.device)
        self.optimizer = Muon(self.network.parameters())
        self.actor = Actor(task)
        self.header = task.game.stamp(self.actor.settings) | {"width": config.width}

    def player(self) -> Player:
        agent = Agent(self.actor.settings, networks.weights_of(self.network), self.config.width)
        return Player(agent, view="history")

    def iterate(self, iteration: int, progress: float) -> int:
        share = min(iteration / WARM_UP, 1) * (1 - progress)
        self.optimizer.param_groups[0]["lr"] = self.config.learning_rate * share
        # Each iteration deals afresh, so a resumed run ends as if it had never stopped. The
        # champions' recipes depend on this very seed, which is why it is not `task.deals`.
        seed = seeds.TRAINING + (self.config.seed << 64) + (iteration << 32) + distributed.rank()
        self.actor.reset(seed)
        self.update(*self.actor.rollout(self.network))
        return self.actor.steps

    def update(self, moves: Samples, pairs: Samples) -> None:
        counts = len(moves.actions), len(pairs.actions) // 2
        minibatches = [np.array_split(self.actor.rng.permutation(n), MINIBATCHES) for n in counts]
        for mb_inds, mb_pairs in zip(*minibatches, strict=True):
            pair_inds = np.concatenate([2 * mb_pairs, 2 * mb_pairs + 1])
            loss = self.value_loss(moves.take(mb_inds))
            if len(pair_inds):
                loss += LOOKAHEAD_COEF * self.lookahead_loss(pairs.take(pair_inds))
            self.optimizer.zero_grad()
            torch.autograd.backward(loss)
            distributed.average_gradients(self.network)
            self.optimizer.step()

    def value_loss(self, moves: Samples) -> Tensor:
        logprobs = self.logprobs(moves)
        return -(logprobs.new_tensor(moves.targets).T * logprobs).sum() / len(moves.actions)

    def lookahead_loss(self, pairs: Samples) -> Tensor:
        """It is the difference between two moves that decides, so that counts most."""
        chances = self.logprobs(pairs).exp()
        q_values = chances.new_tensor(self.actor.payoffs) @ chances
        errors = (q_values - chances.new_tensor(pairs.targets)).view(2, -1)
        return errors.square().mean() + 2 * errors.diff(dim=0).square().mean()

    def logprobs(self, samples: Samples) -> Tensor:
        """Outcomes x samples, in which order a softmax over so few is much faster."""
        settings = self.actor.settings
        masks = np.eye(settings.actions, dtype=bool)[samples.actions]
        logits: Tensor = self.network(after_moves(settings, samples.obs, masks))
        return logits.T.log_softmax(0)
