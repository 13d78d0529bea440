"""Where a player came from, as a saved result or a run's folder keeps it."""

import json
import sys
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Source:
    """What tells one player from another."""

    player: str  # A bot's name, a path, module:name, or the name that was given to an object.
    options: dict[str, Any] = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)  # Of each file that was loaded.
    identified: bool = True  # False for an object that nothing tells from another of its kind.
    behaviour: list[str] = field(default_factory=list)  # See `identity.py`. Before 0.4, none.

    def is_same(self, other: "Source") -> bool:
        """Compare all but the behaviour. A file may be moved, since it counts by its content."""
        if self.sha256 and other.sha256:
            same = sorted(self.sha256.values()) == sorted(other.sha256.values())
        else:
            same = self.player == other.player
        return same and self.options == other.options and self.identified and other.identified

    @property
    def paths(self) -> list[str]:
        """The files that it was read from, those of its modules included."""
        names = [self.player, *map(str, self.options.values())]
        modules = [sys.modules.get(name.partition(":")[0]) for name in names if ":" in name]
        module_files = [getattr(module, "__file__", None) for module in modules]
        return [*self.sha256, *filter(None, module_files)]


def of_object(value: object, given_name: str | None = None) -> Source:
    """Only a name that the user gave, or one by which it can be imported, identifies an object."""
    if isinstance(value, str):  # A bot's name, or module:name.
        return Source(str(value))
    if given_name:
        return Source(given_name)
    named = value if hasattr(value, "__qualname__") else type(value)
    module, name = named.__module__, named.__qualname__
    importable = module != "__main__" and getattr(sys.modules.get(module), name, None) is value
    return Source(f"{module}:{name}", identified=importable)


def as_stored(options: dict[str, Any]) -> dict[str, Any]:
    """Return the values as JSON gives them back."""

    def plain(value: object) -> object:
        return value.tolist() if hasattr(value, "tolist") else repr(value)

    return dict(json.loads(json.dumps(options, default=plain)))
