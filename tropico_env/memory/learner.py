"""The benchmark's learner, which is the same for every memory: its curriculum, losses and score.

A guess is paid at once, and does not move the animals. So each is a bandit's choice, and the
learner needs neither a critic nor a discount.
"""

import contextlib
import functools
import itertools
import math
import timeit
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from parlour.kit import Array
from parlour.support.generators import seed_everything
from tropico_env.memory import data, protocol
from tropico_env.memory.models import Memory
from tropico_env.memory.models.adapters import Replayed
from tropico_env.memory.network import Network

CURVE_POINTS = 16
MEAN_GAMES = 512  # From which the mean observation is taken.
OVERHEAD = 0.004  # The seconds that an update takes to deal its games and to step.


class Experiment(NamedTuple):
    """One model on one id. Its runs differ only in their rate and seed."""

    model: type[Memory]
    id: str
    signal: str
    games: int | None  # None for the protocol's.
    settings: dict[str, Any]  # Those that the user changed.
    device: str = "cpu"

    @property
    def table(self) -> dict[str, Any]:
        """Every setting that differs from the id's."""
        return protocol.SETTINGS | self.settings

    def environments(self, rounds: int, games: int, seed: int) -> Any:
        return data.environments(self.id, games, seed, max_rounds=rounds, **self.table)

    @property
    def length(self) -> float:
        """Of a run, as a share of the protocol's."""
        return self.games / protocol.training_games(self.id) if self.games else 1


class Minibatch(NamedTuple):
    observations: Tensor  # (steps, games, size)
    rows: Tensor  # Which of the flattened steps are guesses.
    right_places: Tensor
    guesses: Tensor | None  # None if they are yet to be drawn.


def untrained(experiment: Experiment, seed: int) -> Network:
    seed_everything(seed)
    envs = experiment.environments(protocol.STAGES[0].rounds, MEAN_GAMES, seed)
    network = Network(experiment.model, envs.settings, envs.layout)
    if experiment.model.centred:
        observations = data.play(envs, _any_guess).observations
        network.mean.copy_(torch.from_numpy(observations).mean((0, 1)))
    return network.to(experiment.device)


def sample(experiment: Experiment, games: int, rounds: int) -> Tensor:
    """The observations of some fixed games, on the experiment's device."""
    played = data.play(experiment.environments(rounds, games, seed=0), _any_guess)
    return torch.from_numpy(played.observations).to(experiment.device)


def fit(experiment: Experiment, rate: float, seed: int) -> tuple[Network, list[float]]:
    """A trained network, and how many of its likeliest guesses were right as training went on.
    Raises `FloatingPointError` if the loss stops being a number."""
    network = untrained(experiment, seed)
    parameters = list(network.parameters())
    fused = torch.__version__ >= "2.4"  # Before that, only on a GPU.
    optimizer = torch.optim.AdamW(
        parameters, rate, protocol.BETAS, weight_decay=protocol.WEIGHT_DECAY, fused=fused
    )
    counts = {stage: math.ceil(stage.updates * experiment.length) for stage in protocol.STAGES}
    curriculum = itertools.chain.from_iterable(
        itertools.islice(minibatches(experiment, network, stage, seed), count)
        for stage, count in counts.items()
    )
    shares_right = []
    for update, minibatch in enumerate(curriculum):
        warming = (update + 1) / protocol.WARM_UP
        annealing = 2 * (1 - update / sum(counts.values()))
        optimizer.param_groups[0]["lr"] = rate * min(1, warming, annealing)
        optimizer.zero_grad()
        scores = _scores(network, minibatch)
        torch.autograd.backward(loss(scores, minibatch, experiment.signal))
        nn.utils.clip_grad_norm_(parameters, protocol.MAX_GRADIENT_NORM)
        optimizer.step()
        shares_right.append(float((scores.argmax(1) == minibatch.right_places).float().mean()))
    parts = np.array_split(shares_right, min(CURVE_POINTS, len(shares_right)))
    return network, [round(float(part.mean()), 3) for part in parts]


def seconds(experiment: Experiment) -> float:
    """Roughly how long `fit` takes, from the time of one minibatch in each stage."""
    network, total = untrained(experiment, 0), 0.0
    with contextlib.suppress(FloatingPointError):
        for stage in protocol.STAGES:
            scores = functools.partial(
                _scores, network, next(minibatches(experiment, network, stage, 0))
            )
            forward = min(timeit.repeat(scores, number=1, repeat=3))
            total += stage.updates * (3 * forward + OVERHEAD)  # Backward takes twice as long.
    return total * experiment.length


def minibatches(
    experiment: Experiment, network: Network, stage: protocol.Stage, seed: int
) -> Iterator[Minibatch]:
    """New games without end. Where guesses show nothing they cannot change what is seen, so they
    are drawn later, in the pass that computes the loss."""
    size = protocol.minibatch_size(experiment.id) // stage.divisor
    deals = seed * 1000 + stage.rounds  # Each seed and stage has its own.
    envs = experiment.environments(stage.rounds, size * protocol.MINIBATCHES_PER_DEAL, deals)
    while True:
        yield from _deal(network, envs, size)


def _deal(network: Network, envs: Any, size: int) -> Iterator[Minibatch]:
    shown = envs.settings.show_guesses
    games = play(network, envs, greedy=False) if shown else data.play(envs, _any_guess)
    for first in range(0, envs.num_envs, size):
        observations, right_places, guesses = (
            torch.from_numpy(part[:, first : first + size]).contiguous().to(network.mean.device)
            for part in games[:3]
        )
        rows = (right_places.flatten() != data.NO_GUESS).nonzero()[:, 0]
        made = guesses.flatten()[rows] if shown else None
        yield Minibatch(observations, rows, right_places.flatten()[rows], made)


def loss(scores: Tensor, minibatch: Minibatch, signal: str) -> Tensor:
    if signal == "supervised":
        log_loss = functional.cross_entropy(scores, minibatch.right_places)
    else:
        guesses = _drawn(scores) if minibatch.guesses is None else minibatch.guesses
        log_loss = reward_loss(scores, guesses, paid=guesses == minibatch.right_places)
    uniform_loss = -scores.log_softmax(1).mean()
    return (1 - protocol.SMOOTHING) * log_loss + protocol.SMOOTHING * uniform_loss


def reward_loss(scores: Tensor, guesses: Tensor, paid: Tensor) -> Tensor:
    """The log-loss of each guess against its reward: -log p if it was paid, else -log (1 - p)."""
    guessed = guesses[:, None] == torch.arange(scores.shape[1], device=scores.device)
    ruled_out = guessed != paid[:, None]
    return -scores.log_softmax(1).masked_fill(ruled_out, -1e9).logsumexp(1).mean()


@torch.no_grad()
def play(network: Network, envs: Any, greedy: bool) -> data.Dataset:
    """Play step by step, so that a memory cannot look ahead."""
    state = network.blank(envs.num_envs)

    def act(observations: Array, masks: Array, *_: Array) -> Array:
        nonlocal state
        guessing = masks[:, -1] == 0  # Any other step can only PASS.
        seen = torch.from_numpy(observations).to(state.device)
        notes, state = network.remember(seen[None], state)
        if not guessing.any():
            return np.full(len(seen), network.memory.covers)
        scores = _finite(network.scores(notes[0], seen))
        guesses = scores.argmax(1) if greedy else _drawn(scores)
        return np.where(guessing, guesses.cpu().numpy(), network.memory.covers)

    return data.play(envs, act)


@torch.no_grad()
def accuracy(network: Network, envs: Any) -> float:
    """The share of its likeliest guesses that new games in these `envs` pay."""
    network.eval()
    if envs.settings.show_guesses or not isinstance(network.memory, Replayed):
        return data.share_right(play(network, envs, greedy=True))
    # Step by step, such a model would go over each game a thousand times.
    right = []
    for minibatch in _deal(network, envs, 20):
        check_causal(network, minibatch.observations[: network.memory.covers + 12])
        right.append(_scores(network, minibatch).argmax(1) == minibatch.right_places)
    return float(torch.cat(right).float().mean())


def check_causal(network: Network, observations: Tensor) -> None:
    state = network.blank(observations.shape[1])
    notes, _ = network.remember(observations, state)
    tolerance = 1e-3 if notes.is_cpu else 2e-2  # A GPU may multiply with fewer digits.
    for seen, expected in zip(observations[:, None], notes[:, None], strict=True):
        stepped, state = network.remember(seen, state)
        if not torch.allclose(stepped, expected, tolerance, tolerance, equal_nan=True):
            raise ValueError(
                "its notes for a whole game differ from those made step by step, so it looks "
                "ahead, or its state lacks something"
            )


def _any_guess(observations: Array, masks: Array, *_: Array) -> Array:
    return np.asarray(masks.argmax(1))


def _scores(network: Network, minibatch: Minibatch) -> Tensor:
    observations, rows = minibatch.observations, minibatch.rows
    notes, _ = network.remember(observations, network.blank(observations.shape[1]))
    notes = notes.flatten(0, 1).index_select(0, rows)
    return _finite(network.scores(notes, observations.flatten(0, 1).index_select(0, rows)))


def _drawn(scores: Tensor) -> Tensor:
    return torch.multinomial(scores.detach().softmax(1), 1)[:, 0]


def _finite(scores: Tensor) -> Tensor:
    if not scores.detach().sum().isfinite():
        raise FloatingPointError("its outputs are not all finite")
    return scores
