"""Mémo Tropico, as the engine takes it."""

from parlour.kit import Game, Scoring
from tropico_env import bots, champion, observe, rules, state
from tropico_env.display import picture, text
from tropico_env.display.dialogue import Dialogue
from tropico_env.settings import Settings
from tropico_env.training import Training


def scoring(settings: Settings) -> Scoring:
    """Rivals play to win, even where each guess is paid."""
    measure = "win_rate" if settings.players > 1 else "mean_return"
    if settings.reward == "win":
        return Scoring(measure, -1.0, 1.0)
    return Scoring(measure, -settings.max_rounds / (settings.covers - 1), settings.top_score)


GAME = Game(
    name="tropico",
    address=f"{__name__}:GAME",
    settings=Settings,
    box=state.box,
    rules=rules,
    layout=observe.layout,
    observe=observe.observe,
    hidden_state=observe.hidden_state,
    text=text.text,
    picture=picture.picture,
    dialogue=Dialogue(),
    training=Training(),
    bots=bots.BOTS | {"champion": champion.BOT},
    perception=("notebook",),
    bot_perception=bots.perception,
    remembering=rules.remembering,
    transferable=("reward", "max_rounds", "cards_to_win", "deck"),
    scoring=scoring,
    diagnose=observe.diagnose,
    review="tropico_env.review:review",
)
