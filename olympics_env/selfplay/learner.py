"""Learns afterstate values: each iteration plays a batch of games out, and uses each move once."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from olympics_env.selfplay.agent import AfterstateAgent
from olympics_env.selfplay.features import after_moves
from olympics_env.selfplay.forward import Forward, payoffs
from olympics_env.selfplay.network import Network
from olympics_env.selfplay.rollout import Actor, Samples
from olympics_env.settings import Settings
from parlour import DivergedError, Learner, Task, kit, option
from parlour.agents import networks
from parlour.training.muon import Muon

MINIBATCHES = 32  # In each iteration, however many ranks share them.
WARM_UP = 5  # Iterations. It spares --initial weights the first, blind steps of a new optimiser.
LOOKAHEAD_COEF = 10  # A look ahead has far less noise than a game's course.


class Afterstate(Learner):
    """TD(lambda) on each seat's chance to win, in the position that a move leaves."""

    @dataclass(frozen=True)
    class Options:
        steps: int = 2_000_000
        width: int = 64
        n_envs: int = option("games played at once", 256, (2 * MINIBATCHES, 65_536))
        learning_rate: float = option("at the start; it falls to 0", 3e-3, (1e-9, 1))
        gae_lambda: float = option("the lambda of TD(lambda)", 0.6, (0, 1))
        temperature: float = option("of the softmax by which it explores", 0.02, (0, 10))
        lookahead: float = option(
            "where two moves' values are this close, also learn from each next card", 0.0, (0, 2)
        )

    options: Options

    @classmethod
    def defaults(cls, game: kit.Game, settings: kit.Settings, network: object) -> dict[str, Any]:
        return {"opponent": "self"}

    def __init__(self, task: Task, options: Options) -> None:
        super().__init__(task, options)
        if not isinstance(task.settings, Settings):
            raise ValueError(f"afterstate learning is for Olympics, not {task.game.name}")
        if options.lookahead and not task.self_play:
            raise ValueError("--lookahead plays every seat, so it needs --opponent self")
        task.share(options.n_envs)  # It raises unless every rank can have a part.
        self.settings = dataclasses.replace(task.settings, view="history")
        self.network = Network(self.settings.players, options.width)
        if initial := task.initial():
            networks.load_weights(self.network, initial.weights)
        self.network.to(task.device)
        self.optimizer = Muon(self.network.parameters())

    def agent(self) -> AfterstateAgent:
        weights = networks.weights_of(self.network)
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise DivergedError("its weights are NaN or infinite")
        return AfterstateAgent(self.task.game, Forward(self.settings, weights, self.options.width))

    def state_dict(self) -> dict[str, Any]:
        moments = self.optimizer.moments(self.network)
        return {"network": self.network.state_dict(), "optimizer": moments}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        networks.load_weights(self.network, state["network"])
        self.optimizer.load_moments(self.network, state["optimizer"])

    def iterate(self, progress: float) -> dict[str, float]:
        task, options = self.task, self.options
        learning_rate = options.learning_rate * min(task.iteration / WARM_UP, 1) * (1 - progress)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        # Each iteration deals afresh, so a resumed run ends as if it had never stopped.
        games = task.batch(options.n_envs, autoreset=False, view="history")
        actor = Actor(games, self.agent().forward, task.rng, options.temperature, options.lookahead)
        moves, close_calls = actor.rollout(options.gae_lambda)
        metrics = self.update(moves, close_calls)
        return {"steps": actor.steps, **metrics, "learning_rate": learning_rate}

    def update(self, moves: Samples, pairs: Samples) -> dict[str, float]:
        """Learn from each move and each pair of close moves once. Return each metric's mean."""
        rng, logged = self.task.rng, defaultdict(list)
        of_moves = np.array_split(rng.permutation(len(moves.actions)), MINIBATCHES)
        of_pairs = np.array_split(rng.permutation(len(pairs.actions) // 2), MINIBATCHES)
        for some_moves, some_pairs in zip(of_moves, of_pairs, strict=True):
            terms = []
            if len(some_moves):
                value_loss = self.value_loss(moves.take(some_moves))
                logged["value_loss"].append(value_loss.item())
                terms.append(value_loss)
            if len(some_pairs):
                both = np.concatenate([2 * some_pairs, 2 * some_pairs + 1])
                lookahead_loss = self.lookahead_loss(pairs.take(both))
                logged["lookahead_loss"].append(lookahead_loss.item())
                terms.append(LOOKAHEAD_COEF * lookahead_loss)
            loss = torch.stack(terms).sum() if terms else None
            logged["grad_norm"].append(self.task.update(self.optimizer, loss))
        return {name: fmean(values) for name, values in logged.items()}

    def value_loss(self, moves: Samples) -> Tensor:
        logprobs = self.logprobs(moves)
        return -(logprobs.new_tensor(moves.targets).T * logprobs).sum() / len(moves.actions)

    def lookahead_loss(self, pairs: Samples) -> Tensor:
        """It is the difference between two moves that decides, so that counts most."""
        chances = self.logprobs(pairs).exp()
        q_values = chances.new_tensor(payoffs(self.settings.players)) @ chances
        errors = (q_values - chances.new_tensor(pairs.targets)).view(2, -1)
        return errors.square().mean() + 2 * errors.diff(dim=0).square().mean()

    def logprobs(self, samples: Samples) -> Tensor:
        """Return them by outcome and then by sample, in which order so short a softmax is fast."""
        masks = np.eye(self.settings.actions, dtype=bool)[samples.actions]
        logits: Tensor = self.network(after_moves(self.settings, samples.obs, masks))
        return logits.T.log_softmax(0)
