"""What an agent makes of some fixed positions, so that a run's end can be set beside its start."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parlour.agents import Agent
from parlour.engine import Array, Game, Settings, as_keywords
from parlour.interfaces.batch import new_batch
from parlour.support import seeds
from parlour.support.generators import fork_rng, seed_everything

GAMES = 16
DECISIONS = 512  # The games go on until they have had so many...
MOST_STEPS = 256  # ...or for so many steps each.
DIGITS = 6  # Two values that agree to so many decimals count as the same.


@dataclass(frozen=True)
class Reading:
    """Of the positions that offer a choice. It is plain data, which a checkpoint can keep."""

    moves: list[int]  # Its likeliest action in each.
    entropy: float | None  # As a share of the most possible. None if it only ranks its moves.
    same_values: float  # The share of them that get its commonest value, or 0 with no critic.


class Positions(NamedTuple):
    """The arguments of `Agent.evaluate`, each by step and then by game."""

    observations: Array
    masks: Array
    ids: Array
    starts: Array


def reading_of(agent: Agent) -> Reading:
    positions = _positions(agent.game, agent.settings)
    has_choice = np.count_nonzero(positions.masks, axis=2) > 1
    if not has_choice.any():
        return Reading([], None, 0.0)
    with fork_rng():  # A network may draw noise, which must not come from the run's numbers.
        seed_everything(0)
        if agent.has_memory:
            steps = zip(*(array.copy() for array in positions), strict=True)
            predictions = [agent.evaluate(*step) for step in steps]
            kept = has_choice.ravel()
        else:
            predictions = [agent.evaluate(*(array[has_choice] for array in positions))]
            kept = np.ones(has_choice.sum(), np.bool_)

    probabilities = np.concatenate([each.probabilities for each in predictions])[kept]
    values = [each.values for each in predictions if each.values is not None]
    return Reading(
        moves=probabilities.argmax(1).tolist(),
        entropy=_entropy(probabilities, positions.masks[has_choice]) if agent.has_policy else None,
        same_values=_commonest_share(np.concatenate(values)[kept]) if values else 0.0,
    )


def _entropy(probabilities: Array, masks: Array) -> float:
    possible = probabilities[probabilities > 0]
    entropy = np.abs(possible * np.log(possible)).sum()
    return float(entropy / np.log(np.count_nonzero(masks, axis=1)).sum())


def _commonest_share(values: Array) -> float:
    _, counts = np.unique(values.round(DIGITS), return_counts=True)
    return float(counts.max() / len(values))


@functools.lru_cache(maxsize=2)
def _positions(game: Game, settings: Settings) -> Positions:
    """Every seat plays at random, so the positions are the same whatever the agent has learned."""
    batch = new_batch(GAMES, game=game.address, seed=seeds.CURVE, **as_keywords(settings))
    rng, games = np.random.default_rng(0), np.arange(GAMES)
    is_new = np.ones((GAMES, settings.players), np.bool_)  # For each seat, until it has moved.
    steps: list[Positions] = []
    turn, decisions = batch.reset(), 0
    while decisions < DECISIONS and len(steps) < MOST_STEPS:
        ids = games * settings.players + turn.seat
        steps.append(Positions(turn.observation, turn.mask, ids, is_new[games, turn.seat]))
        decisions += int((np.count_nonzero(turn.mask, axis=1) > 1).sum())
        is_new[games, turn.seat] = False
        turn = batch.step((turn.mask * (1 + rng.random(turn.mask.shape))).argmax(1))
        is_new[turn.done] = True
    return Positions(*map(np.stack, zip(*steps, strict=True)))
