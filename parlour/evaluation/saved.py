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
from parlour.engine import Game, Settings, as_keywords, scoring_of
from parlour.evaluation.intervals import Estimate
from parlour.evaluation.results import MatchResult
from parlour.players import Player, PlayerLike, Source, loading, source_of
from parlour.players.identity import change_in_play, identify
from parlour.players.seating import ALL, SEATINGS
from parlour.support import checks, files

FORMAT = 1
LOADER_IN_NAME = re.compile(r"loader=([\w.]+:[\w.]+)", re.IGNORECASE)


class _File(msgspec.Struct):
    """The keys that a baseline needs."""

    game: str
    settings: dict[str, Any]
    players: list[str]
    matches: list[MatchResult]
    format: int = FORMAT  # 0.1.0 stored none of the keys from here on.
    sources: list[Source] = []
    on_illegal: str = "raise"
    methods: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Opponent:
    """A player that the saved result's first player met."""

    name: str
    source: Source
    knows_loader: bool  # Before 0.3, a source did not say which loader had read its file.

    def is_same(self, player: Player) -> bool:
        source = source_of(player)
        ignored = {"transfer"}  # It allows a model to play, and changes none of its moves.
        if not self.knows_loader and self.name == player.name:
            ignored.add("loader")
        return _without(self.source, ignored).is_same(_without(source, ignored))


@dataclass(frozen=True)
class SavedMatch:
    opponents: list[Opponent]
    result: MatchResult

    @property
    def depends_on_seating(self) -> bool:
        """Against copies of one opponent, every seating gives the first player the same games."""
        return not all(each.source.is_same(self.opponents[0].source) for each in self.opponents)

    def paired_with(self, players: Sequence[Player]) -> list[tuple[Opponent, Player]] | None:
        """Each player with the opponent that it stands for, or None if they are other players."""
        unpaired, pairs = list(self.opponents), []
        for player in players:
            # Where all seatings count, the opponents may be named in any order.
            candidates = unpaired if self.result.seating == ALL else unpaired[:1]
            same = [opponent for opponent in candidates if opponent.is_same(player)]
            if not same:
                return None
            unpaired.remove(same[0])
            pairs.append((same[0], player))
        return pairs


@dataclass(frozen=True)
class SavedResult:
    """The matches of a saved result's first player, which came from `source`."""

    path: str
    source: Source
    matches: list[SavedMatch]
    game: Game
    settings: Settings

    @property
    def seating(self) -> str | None:
        """The seating that a match needs to be compared with this one, or None if any will do."""
        first = self.matches[0]  # If there are several, each is against copies of one opponent.
        return first.result.seating if first.depends_on_seating else None

    def against(self, opponents: Sequence[Player]) -> MatchResult:
        """The saved match against these very opponents. It raises if there is none."""
        for opponent in opponents:
            if not source_of(opponent).identified:
                raise ValueError(
                    f"nothing tells whether the baseline {self.path} played this {opponent.name}: "
                    "name it with parlour.Player(..., name=...), there and here"
                )
        for match in self.matches:
            if (pairs := match.paired_with(opponents)) is not None:
                for then, now in pairs:
                    self._check_play(then, now)
                return match.result
        theirs = " or ".join(", ".join(match.result.players[1:]) for match in self.matches)
        ours = ", ".join(opponent.name for opponent in opponents)
        fault = f"it played {theirs}, and this match is against {ours}"
        if theirs == ours:
            fault += " (the name is the same, but its file or options are not)"
        elif self.seating not in (None, ALL):
            fault += " (with its rotated seating, the order counts too)"
        raise ValueError(f"the baseline {self.path} has other opponents: {fault}")

    def _check_play(self, then: Opponent, now: Player) -> None:
        if not then.source.behaviour:  # Its file says all, or the result is from before 0.4.
            return
        if change := change_in_play(then.source, identify(now, self.game, self.settings)):
            raise ValueError(
                f"the baseline {self.path} was saved against {now.name}, which has changed since: "
                f"{change}. Restore the opponent, or save the baseline again"
            )


def path_of(baseline: PlayerLike) -> str | None:
    """The path, if this baseline is a saved result and not a player."""
    if isinstance(baseline, Player) and not baseline.perception:
        baseline = baseline.policy
    if not isinstance(baseline, str | os.PathLike):
        return None
    text = str(os.fspath(baseline))
    if text.isidentifier() or not text:  # It stands for a bot's name.
        return None
    file = files.path(text)
    if file.suffix.lower() == ".json" or files.is_stream(file):
        return text
    if not file.is_file():
        return None
    with file.open("rb") as opened:
        start = opened.read(8)  # Enough to get past the mark of any encoding.
    return text if b"{" in start else None


def read(path: str, game: Game, settings: Settings, on_illegal: str) -> SavedResult:
    """The result in this file, if it is whole and is of the same experiment."""
    content = files.path(path).read_bytes()
    try:
        if not content.strip():
            raise ValueError("it is empty, as a shell's > leaves a file before the command starts")
        fields = json.loads(content)
        checks.readable(fields, FORMAT)
        stored = msgspec.convert(fields, _File)
        _check_same_experiment(stored, game, settings, on_illegal)
        sources = _sources(stored, game)
        matches = _matches(stored, sources, settings.players, scoring_of(game, settings).measure)
        return SavedResult(path, sources[0], matches, game, settings)
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError) as cause:
        raise ValueError(f"the baseline {path} cannot serve as a saved result: {cause}") from None


def _check_same_experiment(stored: _File, game: Game, settings: Settings, on_illegal: str) -> None:
    if stored.game != game.name:
        raise ValueError(f"it is of another game: {checks.shown(stored.game)}, not {game.name!r}")
    if stored.methods:
        raise ValueError("it compares methods, and a baseline is one player's result")
    # A setting that is newer than the file takes its default, which is how the game then played.
    _, stored_settings = registry.configure(game.address, stored.settings)
    there = as_keywords(stored_settings) | {"on_illegal": stored.on_illegal}
    here = as_keywords(settings) | {"on_illegal": on_illegal}
    differences = [
        f"{name}={checks.shown(there[name])} there and {checks.shown(here[name])} here"
        for name in here
        if there[name] != here[name]
    ]
    if differences:
        raise ValueError(f"it has other settings: {'; '.join(differences)}")


def _sources(stored: _File, game: Game) -> list[Source]:
    """The source of each player. For a file of 0.1.0, it is what the player's name spells."""
    sources = stored.sources or [source_of(loading.parse(name)) for name in stored.players]
    if len(sources) != len(stored.players):
        raise ValueError("it lacks a player or a player's source")
    bots = ["random", *game.bots]
    return [replace(source, player=checks.canonical(source.player, bots)) for source in sources]


def _matches(stored: _File, sources: list[Source], seats: int, measure: str) -> list[SavedMatch]:
    """The first player's matches, which come first in the file."""
    names = stored.players
    if not stored.matches or len(names) < min(seats, 2):
        raise ValueError("it lacks a match or a player")
    if seats == 1 or (len(stored.matches) == 1 and len(names) >= seats):
        lineups = [list(range(seats))]
    else:  # In a ranking, the first player meets copies of each other one.
        lineups = [[0] + [other] * (seats - 1) for other in range(1, len(names))]

    matches = []
    for lineup, result in zip(lineups, stored.matches, strict=False):
        if result.players != tuple(names[k] for k in lineup) or not _is_possible(result):
            raise ValueError(f"the match of {', '.join(result.players)} is damaged")
        opponents = [_opponent(names[k], sources[k], result) for k in lineup[1:]]
        alone = replace(result, baseline=None, difference=None)
        matches.append(SavedMatch(opponents, _scored_by(measure, alone)))
    return matches


def _opponent(name: str, source: Source, result: MatchResult) -> Opponent:
    if result.forfeits:  # Results have counted forfeits, and sources have had loaders, since 0.3.
        return Opponent(name, source, knows_loader=True)
    if spelt := LOADER_IN_NAME.search(name):
        with_loader = replace(source, options=source.options | {"loader": spelt[1]})
        return Opponent(name, with_loader, knows_loader=True)
    return Opponent(name, source, knows_loader=False)


def _scored_by(measure: str, result: MatchResult) -> MatchResult:
    """Before 0.4, every game of several seats was scored by wins, even one with stakes.

    The result's mean return serves as it is, but its seeds' scores are of the wrong measure.
    """
    is_rescored = result.measure != measure and len(result.players) > 1
    return replace(result, measure=measure, seeds=() if is_rescored else result.seeds)


def _without(source: Source, options: set[str]) -> Source:
    kept = {name: value for name, value in source.options.items() if name not in options}
    return replace(source, options=kept)


def _is_possible(result: MatchResult) -> bool:
    seats = len(result.players)
    tables = result.win_rate, result.draw_rate, result.loss_rate, result.seat_win_rate
    rates = [rate for table in tables for rate in table]
    rates_wanted = seats if seats > 1 else 0  # Solitaire has none.
    return (
        result.games > 0
        and result.seating in SEATINGS
        and len(result.mean_return) == seats
        and all(len(table) == rates_wanted for table in tables)
        and all(len(counts) in (0, seats) for counts in (result.forfeits, result.replaced))
        and all(rate.low >= 0 and rate.high <= 1 for rate in rates)
        and all(map(_is_interval, [*rates, *result.mean_return, *result.seeds]))
    )


def _is_interval(value: Estimate) -> bool:
    return value.low <= value.mean <= value.high and 0 < value.high - value.low < math.inf
