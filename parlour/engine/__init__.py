"""Runs any game's compiled rules over a batch. `game.py` says what a game must provide."""

from parlour.engine.compiler import compiled, kernel
from parlour.engine.game import MAX_ACTIONS, Bot, Game, Settings, as_keywords
from parlour.engine.games import ON_ILLEGAL, Games, Turn
from parlour.engine.layout import Layout, offsets
from parlour.engine.state import CHANCE, Array, State, forfeit
