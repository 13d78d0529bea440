"""The bot `champion`: a network that `parlour train` made by self-play. It needs torch."""

from pathlib import Path

from parlour.engine import as_keywords
from parlour.kit import Bot
from parlour.support import PlayerError, checks
from tropico_env.settings import Settings

# There is one for each value of the setting `guesses`.
FILES = {"player": "champion-notebook.npz", "notebook": "champion-duel.npz"}
NOTEBOOK = 3


def file(settings: Settings) -> Path:
    return Path(__file__).with_name(FILES[settings.guesses])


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


BOT = Bot(check=_check, file=file)
