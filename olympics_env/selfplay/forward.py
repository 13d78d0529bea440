"""The forward pass of `network.py`, compiled, for playing. It needs no torch."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from olympics_env.selfplay import dense, features
from olympics_env.selfplay.dense import Layer
from olympics_env.selfplay.features import PER_ROW, PER_RUN, PER_TABLE, Positions, Reader
from olympics_env.settings import Settings
from parlour.kit import Array, allocating_kernel, compiled, kernel

GAMES_AT_ONCE = 16  # Keeps what each layer hands to the next in the processor's cache.
RELU, LINEAR = 0.0, -math.inf  # The floor under a layer's outputs.


class Layers(NamedTuple):
    run_0: Layer
    run_2: Layer
    table_0: Layer
    table_2: Layer
    table_4: Layer


def payoffs(players: int) -> Array:
    """What each outcome is worth to a seat: its own win, each other seat's, and a draw."""
    return np.array([1, *[-1 / (players - 1)] * (players - 1), 0])


def shapes(players: int, width: int) -> dict[str, tuple[int, int]]:
    """The number of outputs and of inputs of each layer, by its name in torch's network."""
    return {
        "run.0": (width, PER_RUN),
        "run.2": (width, width),
        "table.0": (width, players * (width + PER_ROW) + PER_TABLE),
        "table.2": (width, width),
        "table.4": (players + 1, width),
    }


class Forward:
    """An afterstate network with these `weights`, which are named as in torch's `state_dict`.

    It takes observations of the history view. A game's result does not depend on the other games
    of the batch. Several threads may call it at once, and it lets go of the GIL while it works.
    """

    def __init__(self, settings: Settings, weights: Mapping[str, Array], width: int) -> None:
        self.settings = settings
        self.width = width
        self.weights: dict[str, Array] = {}  # Checked copies, in float32.
        layers = []
        for name, shape in shapes(settings.players, width).items():
            weight = self._keep(weights, f"{name}.weight", shape)
            bias = self._keep(weights, f"{name}.bias", shape[:1])
            layers.append(dense.layer(weight, bias))
        self._layers = Layers(*layers)

    def _keep(self, weights: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Array:
        array = weights[name]
        largest = np.finfo(np.float32).max
        if array.shape != shape or array.dtype.kind != "f" or not (abs(array) <= largest).all():
            raise ValueError(f"{name} must be finite floats of shape {shape}")
        self.weights[name] = array.astype(np.float32)
        return self.weights[name]

    def chances(self, observations: Array, masks: Array) -> Array:
        """Games x actions x outcomes: each seat wins, from the one that moves on; then a draw.

        An action that is not in the mask has zeros.
        """
        chances = np.zeros((*masks.shape, self.settings.players + 1))
        chances[masks != 0] = self._outcomes(observations, masks)
        return chances

    def returns(self, observations: Array, masks: Array) -> Array:
        """Games x actions: the mover's expected return, and -inf where the mask has a 0."""
        outcomes = self._outcomes(observations, masks)
        worth = np.zeros(len(outcomes))
        for chance, payoff in zip(outcomes.T, payoffs(self.settings.players), strict=True):
            worth += chance * payoff
        returns = np.full(masks.shape, -np.inf)
        returns[masks != 0] = worth.round(9)  # The last digits of `exp` vary between systems.
        return returns

    def _outcomes(self, observations: Array, masks: Array) -> Array:
        """The chances after each move in the masks, in the order of `np.nonzero(masks)`."""
        games = features.checked(self.settings, observations, masks)
        outcomes = np.empty((np.count_nonzero(masks), self.settings.players + 1))
        compiled(_forward)(self._layers, self.width, *games, outcomes)
        return outcomes


@allocating_kernel
def _forward(
    layers: Layers, width: int, reader: Reader, observations: Array, masks: Array, outcomes: Array
) -> None:
    players = outcomes.shape[1] - 1
    done = 0
    for start in range(0, len(masks), GAMES_AT_ONCE):
        end = start + GAMES_AT_ONCE
        positions = features.describe_moves(reader, observations[start:end], masks[start:end])
        logits = _logits(layers, width, players, positions)
        for position in range(len(logits)):
            _softmax(logits[position], positions.won[position], outcomes[done + position])
        done += len(logits)


@allocating_kernel
def _logits(layers: Layers, width: int, players: int, positions: Positions) -> Array:
    runs = dense.empty(len(positions.runs), PER_RUN)
    for run in range(len(runs)):
        _copy(positions.runs[run], runs[run])
    runs = dense.apply(layers.run_0, runs, RELU)
    runs = dense.apply(layers.run_2, runs, RELU)

    tables = dense.empty(len(positions.won), layers.table_0.weights.shape[1])
    # A row's runs are added in float64, where their order does not show. So mirror images tie.
    _lay_out_tables(positions, runs, players, np.empty(width, np.float64), tables)
    tables = dense.apply(layers.table_0, tables, RELU)
    tables = dense.apply(layers.table_2, tables, RELU)
    return dense.apply(layers.table_4, tables, LINEAR)


@kernel
def _lay_out_tables(
    positions: Positions, runs: Array, players: int, total: Array, tables: Array
) -> None:
    """For each position: the sum of the `runs` of each row, and then the table's own features."""
    width = len(total)
    run = 0
    for position in range(len(tables)):
        for row in range(players):
            for i in range(width):
                total[i] = 0
            while run < len(runs) and positions.owners[run] == position * players + row:
                for i in range(width):
                    total[i] += runs[run, i]
                run += 1
            _copy(total, tables[position, row * width :])
        _copy(positions.tables[position], tables[position, players * width :])


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def _softmax(logits: Array, won: bool, chances: Array) -> None:
    """Write the chances of the outcomes. A move that has `won` needs no network."""
    largest = logits[0]
    for i in range(len(chances)):
        largest = max(largest, logits[i])
    total = 0.0
    for i in range(len(chances)):
        chances[i] = i == 0 if won else math.exp(np.float64(logits[i]) - largest)
        total += chances[i]
    for i in range(len(chances)):
        chances[i] /= total
