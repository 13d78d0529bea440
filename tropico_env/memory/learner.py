"""The benchmark's learner, which is the same for every memory: its curriculum, losses and score.

A guess is paid at once, and does not move the animals. So each is a bandit's choice, and the
learner needs neither a critic nor a discount.
"""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parlour.kit import Array
from tropico_env.memory import data, protocol
from tropico_env.memory.agent import Agent
from tropico_env.memory.models import Memory


class Minibatch(NamedTuple):
    observations: Tensor  # (steps, games, size)
    at: Tensor  # Which of the flattened steps are guesses.
    right_places: Tensor
    guesses: Tensor | None  # None if they are yet to be drawn.


def untrained(model: type[Memory], id: str, seed: int) -> Agent:
    # A model may draw its weights from any of the three.
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    agent = Agent(model, id, {})
    if model.centred:
        sample = data.dataset(id, 512, seed=seed, max_rounds=protocol.STAGES[0].rounds).observations
        agent.mean.copy_(torch.from_numpy(sample[sample.any(2)]).mean(0))
    return agent


def fit(model: type[Memory], id: str, signal: str, games: int, rate: float, seed: int) -> Agent:
    """Train an agent. Raises `FloatingPointError` if the loss stops being a number."""
    agent = untrained(model, id, seed)
    parameters = list(agent.parameters())
    fused = torch.__version__ >= "2.4"  # Before that, only on a GPU.
    optimizer = torch.optim.AdamW(
        parameters, rate, protocol.BETAS, weight_decay=protocol.WEIGHT_DECAY, fused=fused
    )
    counts = {
        stage: math.ceil(stage.updates * games / protocol.training_games(id))
        for stage in protocol.STAGES
    }
    curriculum = itertools.chain.from_iterable(
        itertools.islice(minibatches(agent, id, stage, seed), count)
        for stage, count in counts.items()
    )
    for update, minibatch in enumerate(curriculum):
        warming = (update + 1) / protocol.WARM_UP
        annealing = 2 * (1 - update / sum(counts.values()))
        optimizer.param_groups[0]["lr"] = rate * min(1, warming, annealing)
        optimizer.zero_grad()
        torch.autograd.backward(loss(agent, minibatch, signal))
        nn.utils.clip_grad_norm_(parameters, protocol.MAX_GRADIENT_NORM, foreach=True)
        optimizer.step()
    return agent


def minibatches(agent: Agent, id: str, stage: protocol.Stage, seed: int) -> Iterator[Minibatch]:
    """New games without end. Where guesses show nothing they cannot change what is seen, so they
    are drawn later, in the pass that computes the loss."""
    size = protocol.minibatch_size(id) // stage.divisor
    deals = seed * 1000 + stage.rounds
    envs = data.environments(id, size * protocol.MINIBATCHES, deals, max_rounds=stage.rounds)
    shown = envs.settings.show_guesses
    while True:
        if shown:
            games = play(agent, envs, greedy=False)
        else:
            games = data.play(envs, lambda _, guessing: np.where(guessing, 0, agent.memory.covers))
        for first in range(0, envs.num_envs, size):
            observations, right_places, guesses, _ = (
                torch.from_numpy(part[:, first : first + size]).contiguous() for part in games
            )
            at = (right_places.flatten() != data.NO_GUESS).nonzero()[:, 0]
            made = guesses.take(at) if shown else None
            yield Minibatch(observations, at, right_places.take(at), made)


def loss(agent: Agent, minibatch: Minibatch, signal: str) -> Tensor:
    observations, at, right_places, guesses = minibatch
    notes, _ = agent.remember(observations, agent.blank(observations.shape[1]))
    notes = notes.flatten(0, 1).index_select(0, at)
    scores = _finite(agent.scores(notes, observations.flatten(0, 1).index_select(0, at)))
    if signal == "supervised":
        log_loss = functional.cross_entropy(scores, right_places)
    else:
        guesses = _drawn(scores) if guesses is None else guesses
        log_loss = reward_loss(scores, guesses, paid=guesses == right_places)
    uniform_loss = -scores.log_softmax(1).mean()
    return (1 - protocol.SMOOTHING) * log_loss + protocol.SMOOTHING * uniform_loss


def reward_loss(scores: Tensor, guesses: Tensor, paid: Tensor) -> Tensor:
    """The log-loss of each guess against its reward: -log p if it was paid, else -log (1 - p)."""
    guessed = guesses[:, None] == torch.arange(scores.shape[1])
    ruled_out = guessed != paid[:, None]
    return -scores.log_softmax(1).masked_fill(ruled_out, -1e9).logsumexp(1).mean()


@torch.no_grad()
def play(agent: Agent, envs: Any, greedy: bool) -> data.Dataset:
    """Play step by step, so that a memory cannot look ahead."""
    state = agent.blank(envs.num_envs)

    def act(observations: Array, guessing: Array) -> Array:
        nonlocal state
        seen = torch.from_numpy(observations)
        notes, state = agent.remember(seen[None], state)
        if not guessing.any():
            return np.full(len(seen), agent.memory.covers)  # PASS.
        scores = _finite(agent.scores(notes[0], seen))
        guesses = scores.argmax(1) if greedy else _drawn(scores)
        return np.where(guessing, guesses.numpy(), agent.memory.covers)

    return data.play(envs, act)


def accuracy(agent: Agent, id: str, rounds: int, games: int, seed: int) -> float:
    """The share of its likeliest guesses that the game pays."""
    agent.eval()
    envs = data.environments(id, games, seed, max_rounds=rounds)
    return data.share_right(play(agent, envs, greedy=True))


def _drawn(scores: Tensor) -> Tensor:
    return torch.multinomial(scores.detach().softmax(1), 1)[:, 0]


def _finite(scores: Tensor) -> Tensor:
    if not scores.detach().sum().isfinite():
        raise FloatingPointError("its outputs are not all finite")
    return scores
