"""The benchmark's learner, which is the same for every memory: its curriculum, losses and score.

A guess is paid at once, and does not move the animals. So each is a bandit's choice, and the
learner needs neither a critic nor a discount.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parlour.kit import Array
from tropico_env.memory import data
from tropico_env.memory.agent import Agent
from tropico_env.memory.models import Memory
from tropico_env.memory.protocol import ROUNDS, STAGES, minibatch_size

WARM_UP = 30  # Updates.
WEIGHT_DECAY = 0.1
SMOOTHING = 0.02  # Else a model that is always right stops refining, and drifts in long games.
MINIBATCHES = 8  # That are played at once.


class Minibatch(NamedTuple):
    observations: Tensor  # (steps, games, size)
    at: Tensor  # Which of the flattened steps are guesses.
    right_places: Tensor
    guesses: Tensor | None  # None if they are yet to be drawn.


def fit(
    model: type[Memory], id: str, signal: str, games: int, rate: float, seed: int, trial: bool
) -> Agent:
    """Train an agent. A `trial` stops halfway through the first stage.

    Raises `FloatingPointError` if the loss stops being a number.
    """
    torch.manual_seed(seed)
    agent = Agent(model, id, {})
    size = minibatch_size(id)
    sizes = [size // stage.divisor for stage in STAGES]
    counts = [math.ceil(games * s.share / n) for s, n in zip(STAGES, sizes, strict=True)]
    if model.centred:
        sample = data.dataset(id, 512, seed=seed, max_rounds=STAGES[0].rounds).observations
        agent.mean.copy_(torch.from_numpy(sample[sample.any(2)]).mean(0))
    fused = torch.__version__ >= "2.4"  # Before that, only on a GPU.
    optimizer = torch.optim.AdamW(
        agent.parameters(), rate, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=fused
    )
    parameters = list(agent.parameters())
    curriculum = itertools.chain.from_iterable(
        itertools.islice(minibatches(agent, id, stage.rounds, size, seed), count)
        for stage, size, count in zip(STAGES, sizes, counts, strict=True)
    )
    updates = math.ceil(counts[0] / 2) if trial else sum(counts)
    for update, minibatch in enumerate(itertools.islice(curriculum, updates)):
        annealing = 2 * (1 - update / sum(counts))
        optimizer.param_groups[0]["lr"] = rate * min(1, (update + 1) / WARM_UP, annealing)
        optimizer.zero_grad()
        torch.autograd.backward(loss(agent, minibatch, signal))
        nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        optimizer.step()
    return agent


def minibatches(agent: Agent, id: str, rounds: int, size: int, seed: int) -> Iterator[Minibatch]:
    """New games without end. Where guesses show nothing they cannot change what is seen, so they
    are drawn later, in the pass that computes the loss."""
    envs = data.environments(id, size * MINIBATCHES, seed * 1000 + rounds, max_rounds=rounds)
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
    return (1 - SMOOTHING) * log_loss + SMOOTHING * uniform_loss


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
    """The share of its likeliest guesses that the game pays. A long game gets a longer deck."""
    settings: dict[str, Any] = {"max_rounds": rounds}
    if rounds > ROUNDS:
        deck = data.environments(id, 1, seed).settings.deck
        settings["deck"] = {kind: n * math.ceil(rounds / ROUNDS) for kind, n in dict(deck).items()}
    agent.eval()
    played = play(agent, data.environments(id, games, seed, **settings), greedy=True)
    return float((played.rewards > 0).sum() / (played.guesses != data.NO_GUESS).sum())


def _drawn(scores: Tensor) -> Tensor:
    return torch.multinomial(scores.detach().softmax(1), 1)[:, 0]


def _finite(scores: Tensor) -> Tensor:
    if not scores.detach().sum().isfinite():
        raise FloatingPointError("its outputs are not all finite")
    return scores
