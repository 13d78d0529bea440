"""Files of afterstate weights. Their header has the game's `settings` and the network's `width`."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from olympics_env.selfplay.features import PER_ROW, PER_RUN, PER_TABLE
from olympics_env.settings import Settings
from parlour.kit import Array, checks
from parlour.support import FilePath
from parlour.support.files import names_in
from parlour.training import archive


class Weights(NamedTuple):
    settings: Settings  # With the history view.
    layers: Mapping[str, Array]


def champion(players: int = 2, advanced: bool = False) -> Path:
    rule = "advanced" if advanced else "basic"
    return Path(__file__).with_name(f"champion-{players}-{rule}.npz")


def is_ours(path: Path) -> bool:
    return "run.0.weight.npy" in names_in(path)


def read(path: FilePath) -> Weights:
    """The weights of an agent or a checkpoint, from any release."""
    header, arrays = archive.read(path)
    try:
        settings = Settings(**header["settings"] | {"view": "history"})
        return Weights(settings, _layers(arrays, settings.players, header["width"]))
    except KeyError as error:
        raise ValueError(f"cannot read afterstate weights from {path}: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"cannot read afterstate weights from {path}: {error}") from None


def _layers(arrays: Mapping[str, Array], players: int, width: int) -> dict[str, Array]:
    sizes = {
        "run.0": (checks.integer("width", width, 1), PER_RUN),
        "run.2": (width, width),
        "table.0": (width, players * (width + PER_ROW) + PER_TABLE),
        "table.2": (width, width),
        "table.4": (players + 1, width),
    }
    layers = {}
    for layer, size in sizes.items():
        for name, shape in (f"{layer}.weight", size), (f"{layer}.bias", size[:1]):
            array = layers[name] = arrays[name]
            if array.shape != shape or array.dtype.kind != "f" or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite floats of shape {shape}")
    return layers
