"""Reads the JSON that `parlour match --json` prints, to serve as a baseline."""

import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from parlour import registry
from parlour.engine import Game, Settings, as_keywords
from parlour.evaluation.results import RATES, MatchResult
from parlour.players import Player, Source, loading, source_of
from parlour.support import checks, files

FORMAT = 1


class _Stored(msgspec.Struct):
    game: str
    settings: dict[str, Any]
    players: list[str]
    matches: list[MatchResult]
    format: int = FORMAT  # 0.1.0 stored none of the keys from here on.
    sources: list[Source] = []
    on_illegal: str = "raise"
    methods: dict[str, Any] = {}


@dataclass(frozen=True)
class SavedResult:
    """The matches of a saved result's first player, each with its opponents' sources."""

    path: str
    source: Source
    matches: list[tuple[list[Source], MatchResult]]

    def against(self, opponents: Sequence[Player]) -> MatchResult:
        for opponent in opponents:
            if not source_of(opponent).identified:
                raise ValueError(
                    f"nothing tells whether the baseline {self.path} played this {opponent.name}: "
                    "name it with parlour.Player(..., name=...), there and here"
                )
        for sources, result in self.matches:
            if all(_is_same(result, k, sources[k], each) for k, each in enumerate(opponents)):
                return result
        theirs = " or ".join(", ".join(result.players[1:]) for _, result in self.matches)
        ours = ", ".join(opponent.name for opponent in opponents)
        fault = f"it played {theirs}, and this match is against {ours}"
        if theirs == ours:
            fault += " (the name is the same, but its file or options are not)"
        raise ValueError(f"the baseline {self.path} has other opponents: {fault}")


def path_of(baseline: Any) -> str | None:
    """The path, if this baseline is a saved result and not a player."""
    if isinstance(baseline, Player) and not baseline.perception:
        baseline = baseline.policy
    text = os.fspath(baseline) if isinstance(baseline, str | os.PathLike) else ""
    if text.isidentifier() or not text:  # A bot's name, or an object.
        return None
    file = files.path(text)
    if file.suffix.lower() == ".json" or files.is_stream(file):
        return text
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        return text if b"{" in opened.read(8) else None


def read(path: str, game: Game, settings: Settings, on_illegal: str) -> SavedResult:
    """The result in this file, if it is whole and is of the same experiment."""
    content = files.path(path).read_bytes()
    try:
        if not content.strip():
            raise ValueError("it is empty, as a shell's > leaves a file before the command starts")
        fields = json.loads(content)
        checks.readable(fields, FORMAT)
        stored = msgspec.convert(fields, _Stored)
        _check_same_experiment(stored, game, settings, on_illegal)
        return _result(path, stored, game, settings.players)
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as cause:
        raise ValueError(f"the baseline {path} cannot serve as a saved result: {cause}") from None


def _check_same_experiment(
    stored: _Stored, game: Game, settings: Settings, on_illegal: str
) -> None:
    if stored.game != game.name:
        raise ValueError(f"it is of another game: {checks.shown(stored.game)}, not {game.name!r}")
    if stored.methods:
        raise ValueError("it compares methods, and a baseline is one player's result")
    # A setting that is newer than the file takes its default, which is how the game then played.
    theirs = as_keywords(registry.configure(game.address, stored.settings)[1])
    theirs["on_illegal"] = stored.on_illegal
    differences = [
        f"{name}={checks.shown(theirs[name])} there and {checks.shown(value)} here"
        for name, value in (as_keywords(settings) | {"on_illegal": on_illegal}).items()
        if value != theirs[name]
    ]
    if differences:
        raise ValueError(f"it has other settings: {'; '.join(differences)}")


def _result(path: str, stored: _Stored, game: Game, seats: int) -> SavedResult:
    names, bots = stored.players, ["random", *game.bots]
    sources = stored.sources or [source_of(loading.parse(name)) for name in names]
    sources = [replace(each, player=checks.canonical(each.player, bots)) for each in sources]
    if not stored.matches or not min(seats, 2) <= len(names) == len(sources):
        raise ValueError("it lacks a match, a player or a player's source")
    # The first player's matches come first: the only one, or one against each other player.
    if seats == 1 or (len(stored.matches) == 1 and len(names) >= seats):
        opponents = [list(range(1, seats))]
    else:
        opponents = [[other] * (seats - 1) for other in range(1, len(names))]
    matches = []
    for others, result in zip(opponents, stored.matches, strict=False):
        if result.players != tuple(names[k] for k in [0, *others]) or not _is_possible(result):
            raise ValueError(f"the match of {', '.join(result.players)} is damaged")
        alone = replace(result, baseline=None, difference=None)
        matches.append(([sources[k] for k in others], alone))
    return SavedResult(path, sources[0], matches)


def _is_possible(result: MatchResult) -> bool:
    seats = len(result.players)
    rates = [rate for name in RATES for rate in getattr(result, name)]
    everything = *rates, *result.mean_return, *result.seeds
    return (
        result.games > 0
        and len(result.mean_return) == seats
        and {len(getattr(result, name)) for name in RATES} == {seats if seats > 1 else 0}
        and {len(result.forfeits), len(result.replaced)} <= {0, seats}
        and all(rate.low >= 0 and rate.high <= 1 for rate in rates)
        and all(x.low <= x.mean <= x.high and 0 < x.high - x.low < math.inf for x in everything)
    )


def _is_same(result: MatchResult, k: int, stored: Source, opponent: Player) -> bool:
    """Whether this is the `k`th opponent of a saved match. `transfer` changes no move."""
    source = source_of(opponent)
    theirs, ours = dict(stored.options), dict(source.options)
    if result.forfeits == ():  # It is from before 0.3, when only a name told of a loader.
        name = result.players[k + 1]
        if spelt := re.search(r"loader=([\w.]+:[\w.]+)", name, re.IGNORECASE):
            theirs["loader"] = spelt[1]
        elif name == opponent.name:  # The user named it.
            ours.pop("loader", None)
    theirs["transfer"] = ours["transfer"] = True
    return replace(stored, options=theirs).is_same(replace(source, options=ours))
