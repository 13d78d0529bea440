"""Players that are ready for a match, with what tells each from any other in a saved result."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parlour.engine.game import Game
from parlour.players import loading
from parlour.players.player import Player


@dataclass(frozen=True)
class Source:
    """Where a player came from."""

    player: str  # A bot's name, a path, the name given to an object, or else module:name.
    options: dict[str, Any]
    sha256: dict[str, str]  # Of each file that was loaded.

    def is_same(self, other: "Source") -> bool:
        """Files count by their content, so that a model may be moved but not changed."""
        if self.sha256 and other.sha256:
            same = sorted(self.sha256.values()) == sorted(other.sha256.values())
        else:
            same = self.player.casefold() == other.player.casefold()
        return same and self.options == other.options


@dataclass(frozen=True)
class Entrant:
    player: Player  # Loaded.
    source: Source

    @property
    def name(self) -> str:
        return self.player.name


def enter(given: Any, game: Game) -> Entrant:
    unloaded = Player(given)
    player, paths = loading.load_with_files(unloaded, game)
    origin = unloaded.policy
    if isinstance(player.policy, str):
        origin = player.policy
    elif isinstance(origin, str):
        origin = loading.parse(origin).policy
    elif unloaded.given_name:  # Its class would not tell one agent from another.
        origin = unloaded.given_name
    else:
        named = origin if hasattr(origin, "__qualname__") else type(origin)
        origin = f"{named.__module__}:{named.__qualname__}"
    hashes = {str(path): _sha256(path) for path in paths}
    return Entrant(player, Source(origin, _options(player), hashes))


def source_from_name(name: str) -> Source:
    """All that a result with no `sources` tells of a player: its name is how it was spelt."""
    player = loading.parse(name)
    return Source(player.policy, _options(player), {})


def _options(player: Player) -> dict[str, Any]:
    chosen = {"budget": player.budget, "sample": player.sample}
    options = player.perception | {name: value for name, value in chosen.items() if value}
    as_stored: dict[str, Any] = json.loads(json.dumps(options, default=_plain))
    return as_stored


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _sha256(path: Path) -> str:
    """A folder, which a user's loader may take, gets the hash of its files' hashes."""
    if path.is_dir():
        parts = (_sha256(inner) for inner in sorted(path.rglob("*")) if inner.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
