"""The bot `champion`: a network that `parlour train` made by self-play. It needs torch."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from parlour import registry
from parlour.engine import as_keywords
from parlour.kit import Array, Bot, MoveRequest
from parlour.support import PlayerError, checks
from parlour.training import archive
from tropico_env.settings import Settings

# There is one for each value of the setting `guesses`.
FILES = {"player": "champion-notebook.npz", "notebook": "champion-duel.npz"}
NOTEBOOK = 3


def file(settings: Settings) -> Path:
    return Path(__file__).with_name(FILES[settings.guesses])


@functools.cache
def _agent(path: Path) -> Any:
    return archive.load_player(path, registry.game_named("tropico"), None)


def _check(settings: Settings, seat: int) -> None:
    learned = as_keywords(Settings(notebook=NOTEBOOK, guesses=settings.guesses))
    given = as_keywords(settings) | {"reward": learned["reward"]}  # It changes no move.
    if isinstance(settings.notebook, tuple):
        given["notebook"] = settings.notebook[seat]
    if other := [name for name in learned if given[name] != learned[name]]:
        raise PlayerError(
            "the bot 'champion' plays the tables of TropicoNotebook-v0 and TropicoDuel-v0, and "
            f"not {', '.join(f'{name}={checks.shown(given[name])}' for name in other)}"
        )
    try:
        _agent(file(settings))
    except ImportError as error:
        raise PlayerError(f"the bot 'champion' cannot play: {error}") from error


def _play(request: MoveRequest) -> Array:
    agent = _agent(file(request.settings))
    no_memory = np.zeros(len(request.masks), np.int64)
    return np.asarray(agent.act(request.observations, request.masks, no_memory, no_memory == 0))


BOT = Bot(play=_play, check=_check, file=file)
