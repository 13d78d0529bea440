"""Animal Olympics: where to slot a card. Importing this registers its ids."""

import functools as _functools

import parlour as _parlour
from olympics_env.exact.exploitability import exploitability
from olympics_env.exact.solver import Solution, solve
from olympics_env.game import GAME as _GAME
from olympics_env.reviewing.review import review
from parlour.kit import register as _register

__all__ = ["Solution", "env", "exploitability", "parallel_env", "review", "solve"]

_register(_GAME, "Olympics-v0", opponent="proportional")
_register(_GAME, "OlympicsAdvanced-v0", opponent="proportional", advanced=True)

_LARGER_TABLE = {"opponent": "planner", "advanced": True, "view": "history"}
_register(_GAME, "OlympicsThree-v0", players=3, **_LARGER_TABLE)
_register(_GAME, "OlympicsFour-v0", players=4, **_LARGER_TABLE)

env = _functools.partial(_parlour.aec_env, "Olympics-v0")
parallel_env = _functools.partial(_parlour.parallel_env, "Olympics-v0")
