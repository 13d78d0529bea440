"""Afterstate weights as a player, in NumPy."""

import os
from pathlib import Path

import numpy as np

from olympics_env.selfplay.features import PER_ROW, PER_RUN, PER_TABLE, Positions, after_moves
from olympics_env.settings import Settings
from parlour.kit import Array, compiled, kernel
from parlour.players import Player, Source
from parlour.support import FilePath, checks, files
from parlour.training import archive

GAMES_AT_ONCE = 128  # Keeps the layers in the processor's cache.


def load_agent(path: FilePath) -> Player:
    """The player in the file at `path`, which the afterstate algorithm wrote. It needs no torch."""
    player = Player(read(path), name=os.fspath(path), view="history")
    player.origin = Source(player.name, {}, {player.name: files.sha256(files.path(path))})
    return player


def load_player(path: Path) -> Player | None:
    """As `load_agent`, but None for a file of another kind."""
    return load_agent(path) if "run.0.weight.npy" in files.names_in(path) else None


def read(path: FilePath) -> "Agent":
    """The weights of an agent or a checkpoint, from any release."""
    header, arrays = archive.read(path)
    try:
        settings = Settings(**header["settings"] | {"view": "history"})
        return Agent(settings, arrays, checks.integer("width", header["width"], 1))
    except (KeyError, TypeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot read afterstate weights from {path}: {fault}") from None


def payoffs(players: int) -> Array:
    """What each outcome is worth to a seat: its own win, each other seat's, and a draw."""
    return np.array([1, *[-1 / (players - 1)] * (players - 1), 0])


class Agent:
    """A value network, as a `policy(observations, masks)` for the history view."""

    def __init__(self, settings: Settings, arrays: dict[str, Array], width: int) -> None:
        self.settings, self._arrays = settings, {}
        table = settings.players * (width + PER_ROW) + PER_TABLE
        inputs = {"run.0": PER_RUN, "run.2": width, "table.0": table, "table.2": width}
        sizes = {layer: (width, size) for layer, size in inputs.items()}
        for layer, size in (sizes | {"table.4": (settings.players + 1, width)}).items():
            for name, shape in (f"{layer}.weight", size), (f"{layer}.bias", size[:1]):
                array = arrays[name]
                if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
                    raise ValueError(f"{name} must be finite floats of shape {shape}")
                self._arrays[name] = array.T.astype(np.float64, "C")
        self.parlour_training = {"game": "olympics", "settings": vars(settings)}
        self.parlour_options = {"algorithm": "afterstate", "width": width}

    def parlour_weights(self) -> dict[str, Array]:
        return {name: array.T for name, array in self._arrays.items()}

    def __call__(self, observations: Array, masks: Array) -> Array:
        actions: Array = masks.argmax(1)
        choosing = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        actions[choosing] = self.returns(observations[choosing], masks[choosing]).argmax(1)
        return actions

    def returns(self, observations: Array, masks: Array) -> Array:
        """Games x actions: the mover's expected return, and -inf where the mask has a 0."""
        returns = np.empty(masks.shape)
        for start in range(0, len(masks), GAMES_AT_ONCE):
            part = slice(start, start + GAMES_AT_ONCE)
            chances = self.chances(observations[part], masks[part])
            returns[part] = chances @ payoffs(self.settings.players)
        # Mirror images tie. Unrounded, the size of the batch could decide between them.
        return np.where(masks, returns.round(9), -np.inf)

    def chances(self, observations: Array, masks: Array) -> Array:
        """Games x actions x outcomes: each seat wins, from the one that moves on; then a draw.

        An action that is not in the mask has zeros.
        """
        chances = np.zeros((*masks.shape, self.settings.players + 1))
        chances[masks != 0] = self._forward(after_moves(self.settings, observations, masks))
        return chances

    def _forward(self, positions: Positions) -> Array:
        runs = self._layer("run.2", self._layer("run.0", positions.runs))
        count, players, width = len(positions.won), self.settings.players, runs.shape[1]
        rows = np.zeros((count * players, width))
        compiled(_add_up)(runs, positions.owners, rows)
        table = np.hstack([rows.reshape(count, players * width), positions.tables])
        hidden = self._layer("table.2", self._layer("table.0", table))
        logits = self._layer("table.4", hidden, floor=-np.inf)
        odds: Array = np.exp(logits - logits.max(1, keepdims=True))
        odds[positions.won] = np.arange(players + 1) == 0
        odds /= odds.sum(1, keepdims=True)
        return odds

    def _layer(self, name: str, inputs: Array, floor: float = 0) -> Array:
        outputs: Array = inputs @ self._arrays[f"{name}.weight"]
        outputs += self._arrays[f"{name}.bias"]
        return np.maximum(outputs, floor, out=outputs)


@kernel
def _add_up(runs: Array, owners: Array, rows: Array) -> None:
    for run in range(len(runs)):
        row = rows[owners[run]]
        for i in range(len(row)):
            row[i] += runs[run, i]
