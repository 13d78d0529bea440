"""`parlour.openspiel_game`, apart from its classes, so that OpenSpiel loads only when used."""

from typing import Any

from parlour import registry
from parlour.interfaces.positions import Tree
from parlour.support import extras


def openspiel_game(id: str, **settings: Any) -> Any:
    """The game of this `id`, with these `settings`, as a `pyspiel.Game` for OpenSpiel's algorithms.

    It needs the extra `openspiel`.
    """
    game, checked = registry.configure_id(id, settings)
    extras.need("pyspiel", "openspiel")
    from parlour.interfaces.openspiel import SpielGame

    return SpielGame(id, Tree(game, checked))
