"""Plays afterstate weights, with NumPy."""

from pathlib import Path

import numpy as np

from olympics_env.selfplay.features import Positions, after_moves, payoffs
from olympics_env.selfplay.weights import Weights, is_ours, read
from olympics_env.settings import Settings
from parlour.kit import Array, compiled, kernel
from parlour.players import Player, loading
from parlour.support import FilePath

GAMES_AT_ONCE = 128  # Keeps the layers in the processor's cache.


def load_agent(path: FilePath) -> Player:
    """The player in the file at `path`, which the afterstate algorithm wrote. It needs no torch."""
    return loading.from_file(Agent(read(path), str(path)), path, view="history")


def load_player(path: Path) -> Player | None:
    """As `load_agent`, but None for a file of another kind."""
    return load_agent(path) if is_ours(path) else None


class Agent:
    """A value network, as a `policy(observations, masks)` for the history view."""

    def __init__(self, weights: Weights, name: str) -> None:
        self.name = name
        self.settings, self._layers = weights
        self._arrays = {key: array.T.astype(np.float64, "C") for key, array in self._layers.items()}
        self.parlour_training = {"game": "olympics", "settings": vars(self.settings)}
        self.parlour_options = {"algorithm": "afterstate", "width": len(self._layers["run.0.bias"])}

    def parlour_weights(self) -> dict[str, Array]:
        return dict(self._layers)

    def misfit(self, settings: Settings) -> str:
        """Why it cannot play with these settings, or "" if it can."""
        trained = vars(self.settings)
        wrong = [name for name in trained if getattr(settings, name) != trained[name]]
        wanted = ", ".join(f"{name}={trained[name]!r}" for name in wrong)
        given = ", ".join(f"{name}={getattr(settings, name)!r}" for name in wrong)
        return f"{self.name} was trained for {wanted}, not {given}" if wrong else ""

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
