"""How users describe players."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

from parlour.agents import Agent
from parlour.players import kinds
from parlour.players.source import Source, as_stored, of_object
from parlour.support import PlayerError, checks

MAX_POOL = 1000

PlayerLike: TypeAlias = object
"""A player as a user gave it. Only `Player` may look inside, and it checks the kind."""


class Player:
    """A bot's name, policy or model, with what it perceives and how it plays.

    Args:
        player: A bot's name; an `Agent` or its path; `policy(observations, masks)`; an SB3 model;
            or an object with `act(observations, masks, ids, starts)` or `search(request)`.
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
        player: PlayerLike,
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
        if isinstance(player, Agent):
            perception = {**player.perception, **perception}
        _check_kind(player)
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
        options = self.perception | ({"budget": self.budget} if self.budget else {})
        if isinstance(player, Agent):
            name = player.name
            options = {key: options[key] for key in options if key not in player.perception}
        elif isinstance(player, str):
            name = str(player)
        else:
            name = getattr(player, "__name__", None) or type(player).__name__
        details = ", ".join(f"{key}={value}" for key, value in options.items())
        return f"{name}({details})" if details else name

    def __repr__(self) -> str:
        return f"<Player {self.name}>"

    def __copy__(self) -> "Player":
        return Player(self)

    def __getstate__(self) -> dict[str, Any]:
        if not kinds.is_sb3(self.policy):
            return vars(self)
        from parlour.agents.sb3_models import frozen

        return vars(self) | {"policy": frozen(self.policy), "given_name": self.name}


def _check_kind(player: object) -> None:
    if kinds.is_part_of_sb3(player):
        raise PlayerError(
            "pass the SB3 model itself as the player, and not its policy or its predict: only the "
            "model knows whether its observations were normalised"
        )
    if not kinds.is_player(player):
        raise TypeError(
            "a player must be a bot's name, a function policy(observations, masks), an agent, an "
            "SB3 model, or an object with act(observations, masks, ids, starts) or "
            f"search(request), not {checks.shown(player)}"
        )


class Pool:
    """Opponents, of which one is drawn for each deal; `info["opponent"]` is its index.

    Each of `players` takes all the other seats, or is a sequence with one per seat. `weights` are
    relative chances, equal by default. Both are kept as tuples, in attributes of those names.
    """

    def __init__(
        self, players: Sequence[PlayerLike], weights: Sequence[float] | None = None
    ) -> None:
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


def as_players(entry: PlayerLike) -> Player | tuple[Player, ...]:
    return tuple(map(Player, entry)) if checks.is_sequence(entry) else Player(entry)


def source_of(loaded: Player, *other_seeds: Player) -> Source:
    """Say where a loaded player came from, and which options it plays with."""
    policy = loaded.policy
    if loaded.origin:
        source = loaded.origin
    elif isinstance(policy, Agent) and policy.sha256:
        source = Source(policy.name, sha256=policy.sha256)
    else:
        source = of_object(policy, loaded.given_name)
    hashes = dict(source.sha256)
    for seed in other_seeds:
        hashes |= source_of(seed).sha256
    options = as_stored(source.options | loaded.options)
    return Source(source.player, options, hashes, source.identified)
