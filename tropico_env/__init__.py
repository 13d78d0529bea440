"""Mémo Tropico: what to remember while things move unseen. Importing this registers its ids."""

import functools as _functools

import parlour as _parlour
from parlour.kit import register as _register
from tropico_env.game import GAME as _GAME
from tropico_env.memory import memory_report
from tropico_env.memory.report import MemoryReport

__all__ = ["MemoryReport", "env", "memory_report", "parallel_env"]

_RECALL = {"players": 1, "picks": "random", "cards_to_win": None, "max_rounds": 54}
_SHUFFLE = {**_RECALL, "colours": 1, "deck": {"swap_places": 6}}
_BLIND = {**_SHUFFLE, "show_guesses": False}
_DECEIT = {"feints": 0.1, "mistakes": 0.3}
_HAZY = {**_BLIND, **_DECEIT, "covers": 6, "deck": {"swap_places": 5, "lift": 4}}
_TRACK = {**_RECALL, "colours": 1, "deck": {"lift": 6}, "notebook": 3, "guesses": "notebook"}

_register(_GAME, "Tropico-v0", opponent="recent")
_register(_GAME, "TropicoNotebook-v0", opponent="recent", notebook=3)
_register(_GAME, "TropicoDuel-v0", opponent="card_counter", notebook=3, guesses="notebook")
_register(_GAME, "TropicoTrack-v0", **_TRACK)
_register(_GAME, "TropicoRecall-v0", **_RECALL)
_register(_GAME, "TropicoShuffle-v0", **_SHUFFLE)
_register(_GAME, "TropicoBlind-v0", **_BLIND)
_register(_GAME, "TropicoBlindWhat-v0", **_BLIND, question="what")
_register(_GAME, "TropicoHazy-v0", **_HAZY)
_register(_GAME, "TropicoHazyWhat-v0", **_HAZY, question="what")

for _level, _covers, _swaps in ("Easy", 4, 14), ("Medium", 6, 9):
    _fewer = {**_SHUFFLE, "covers": _covers, "deck": {"swap_places": _swaps}}
    _register(_GAME, f"TropicoShuffle{_level}-v0", **_fewer)
    _register(_GAME, f"TropicoBlind{_level}-v0", **_fewer, show_guesses=False)

env = _functools.partial(_parlour.aec_env, "Tropico-v0")
parallel_env = _functools.partial(_parlour.parallel_env, "Tropico-v0")
