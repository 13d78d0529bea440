"""All that is needed to write a game. The manual's page on extending Parlour describes it."""

from parlour.engine import bits
from parlour.engine.compiler import allocating_kernel, compiled, kernel
from parlour.engine.dialogue import Dialogue
from parlour.engine.game import Bot, Game, MoveRequest, Settings
from parlour.engine.keys import any_of, below, fold_in, shuffle
from parlour.engine.layout import ABSENT, Field, Layout, share
from parlour.engine.scoring import Scoring
from parlour.engine.state import (
    CHANCE,
    MAX_PLAYERS,
    NOBODY,
    Array,
    State,
    finish,
    seat_after,
    seen_from,
    state_type,
)
from parlour.engine.training import Training
from parlour.registry import register
from parlour.support import checks

__all__ = [
    "ABSENT",
    "CHANCE",
    "MAX_PLAYERS",
    "NOBODY",
    "Array",
    "Bot",
    "Dialogue",
    "Field",
    "Game",
    "Layout",
    "MoveRequest",
    "Scoring",
    "Settings",
    "State",
    "Training",
    "allocating_kernel",
    "any_of",
    "below",
    "bits",
    "checks",
    "compiled",
    "finish",
    "fold_in",
    "kernel",
    "register",
    "seat_after",
    "seen_from",
    "share",
    "shuffle",
    "state_type",
]
