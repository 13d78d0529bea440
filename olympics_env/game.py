"""Animal Olympics, as the engine takes it."""

from olympics_env import bots, observe, rules, state
from olympics_env.best_response import best_response
from olympics_env.display import picture, text
from olympics_env.display.dialogue import Dialogue
from olympics_env.settings import Settings
from olympics_env.training import Training
from parlour.kit import Game

GAME = Game(
    name="olympics",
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
    bots=bots.BOTS,
    perception=("view",),
    bot_perception=lambda settings: {"view": "history"},
    redeal=observe.redeal,
    best_response=best_response,
    review="olympics_env:review",
)
