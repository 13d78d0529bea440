"""How users describe players, and what tells one from another in a saved result or a run."""

import inspect
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from parlour.players.kinds import has_state, is_sb3
from parlour.support import PlayerError, checks

MAX_POOL = 1000


@dataclass(frozen=True)
class Source:
    """Where a player came from."""

    player: str  # A bot's name, a path, module:name, or the name that was given to an object.
    options: dict[str, Any] = field(default_factory=dict)
    sha256: dict[str, str] = field(default_factory=dict)  # Of each file that was loaded.
    identified: bool = True  # False for an object that nothing tells from another of its kind.

    def is_same(self, other: "Source") -> bool:
        """Files count by their content, so that a model may be moved but not changed."""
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
        return [*self.sha256, *filter(None, (getattr(m, "__file__", "") for m in modules))]


def of_object(value: Any, given_name: str | None = None) -> Source:
    """Only a name that the user gave, or one by which it can be imported, identifies an object."""
    if isinstance(value, str):  # A bot's name, or module:name.
        return Source(value)
    if given_name:
        return Source(given_name)
    named = value if hasattr(value, "__qualname__") else type(value)
    module, name = named.__module__, named.__qualname__
    importable = module != "__main__" and getattr(sys.modules.get(module), name, None) is value
    return Source(f"{module}:{name}", identified=importable)


def as_stored(options: dict[str, Any]) -> dict[str, Any]:
    """The values as JSON gives them back."""

    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else repr(value)

    return dict(json.loads(json.dumps(options, default=plain)))


class Player:
    """A bot's name, policy or model, with what it perceives and how it plays.

    Args:
        player: A bot's name; a saved agent's path; `policy(observations, masks)`; an SB3 model;
            or an object with `act(observations, masks, ids, starts)`.
        budget: How hard a searching bot looks.
        sample: Draw a model's actions from its policy, where it would play greedily.
        transfer: Let a model play under settings that it did not learn on.
        name: What errors, results and records call it.
        **perception: Its own `notebook` in Tropico, or `view` in Olympics.

    A player that holds an SB3 model follows it as it trains. A deep copy or a pickle of the
    player holds the model's policy as it was then.
    """

    def __init__(
        self,
        player: Any,
        *,
        budget: int | None = None,
        sample: bool | None = None,
        transfer: bool | None = None,
        name: str | None = None,
        **perception: Any,
    ) -> None:
        self.origin: Source | None = None  # Set for a player that was loaded.
        if isinstance(player, Player):
            self.origin, name = player.origin, name or player.given_name
            budget = player.budget if budget is None else budget
            sample = player.sample if sample is None else sample
            transfer = player.transfer if transfer is None else transfer
            player, perception = player.policy, player.perception | perception
        if isinstance(player, os.PathLike):
            path = os.fspath(player)
            player = os.path.join(os.curdir, path) if path.isidentifier() else path  # Not a bot.
        if not (isinstance(player, str) or callable(player) or has_state(player) or is_sb3(player)):
            raise TypeError(
                "a player must be a bot's name, a function policy(observations, masks), an SB3 "
                "model, or an object with act(observations, masks, ids, starts), "
                f"not {checks.shown(player)}"
            )
        if inspect.ismethod(player) and player.__name__ == "predict" and is_sb3(player.__self__):
            raise PlayerError(
                "pass the SB3 model itself as the player, not model.predict, which would take the "
                "masks for its state, and returns more than the actions"
            )
        if not isinstance(name, str | None):
            raise TypeError(f"name must be a string, not {checks.shown(name)}")
        self.policy: Any = player
        self.budget: int | None = None if budget is None else checks.integer("budget", budget, 1)
        self.sample: bool = sample is not None and checks.flag("sample", sample)
        self.transfer: bool = transfer is not None and checks.flag("transfer", transfer)
        self.perception: dict[str, Any] = perception
        self.given_name: str | None = name

    @property
    def options(self) -> dict[str, Any]:
        """What it perceives and how it plays, where those were given, as keywords for `Player`."""
        how = {"budget": self.budget, "sample": self.sample, "transfer": self.transfer}
        return self.perception | {name: value for name, value in how.items() if value}

    @property
    def name(self) -> str:
        """The name given; or else the bot's, function's or class's, with its options."""
        player = self.policy
        if self.given_name:
            return self.given_name
        name = player if isinstance(player, str) else getattr(player, "__name__", None)
        name = name or type(player).__name__
        options = self.perception | ({"budget": self.budget} if self.budget else {})
        details = ", ".join(f"{key}={value}" for key, value in options.items())
        return f"{name}({details})" if details else name

    def __repr__(self) -> str:
        return f"<Player {self.name}>"

    def __copy__(self) -> "Player":
        return Player(self)

    def __getstate__(self) -> dict[str, Any]:
        if not is_sb3(self.policy):
            return vars(self)
        from parlour.players.sb3_models import Snapshot

        return vars(self) | {"policy": Snapshot(self.policy), "given_name": self.name}


class Pool:
    """Opponents, of which one is drawn for each deal; `info["opponent"]` is its index.

    Each of `players` takes all the other seats, or is a sequence with one per seat. `weights` are
    relative chances, equal by default. Both are kept as tuples, in attributes of those names.
    """

    def __init__(self, players: Sequence[Any], weights: Sequence[float] | None = None) -> None:
        if not checks.is_sequence(players):
            raise TypeError(f"a pool's players must be a sequence, not {checks.shown(players)}")
        checks.integer("the number of players in a pool", len(players), 1, MAX_POOL)
        weights = [1.0] * len(players) if weights is None else weights
        if not checks.is_sequence(weights) or len(weights) != len(players):
            raise ValueError(f"weights must be {len(players)} numbers, not {checks.shown(weights)}")
        self.weights = tuple(checks.number("each of weights", each, 0, 1e300) for each in weights)
        if not any(self.weights):
            raise ValueError("weights must be above 0 for at least one player")
        self.players = tuple(map(as_players, players))

    def __repr__(self) -> str:
        return f"<Pool of {len(self.players)}>"


def as_players(entry: Any) -> Player | tuple[Player, ...]:
    return tuple(map(Player, entry)) if checks.is_sequence(entry) else Player(entry)


def source_of(loaded: Player, *other_seeds: Player) -> Source:
    """Where a loaded player came from, and the options that it plays with."""
    source = loaded.origin or of_object(loaded.policy, loaded.given_name)
    hashes = dict(source.sha256)
    for seed in other_seeds:
        hashes |= source_of(seed).sha256
    options = as_stored(source.options | loaded.options)
    return Source(source.player, options, hashes, source.identified)
