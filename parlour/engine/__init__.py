"""Runs any game's compiled rules over a batch. `game.py` says what a game must provide."""

from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import (
    MAX_ACTIONS,
    RANDOM_BOT,
    Bot,
    BotName,
    Game,
    Settings,
    as_keywords,
    scoring_of,
)
from parlour.engine.games import ON_ILLEGAL, Games, Turn
from parlour.engine.layout import Layout, offsets
from parlour.engine.scoring import Scoring
from parlour.engine.state import CHANCE, Array, State, forfeit
