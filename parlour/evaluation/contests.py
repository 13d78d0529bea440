"""Runs of one or many matches: gates, rankings, and methods compared across their seeds."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from parlour import registry
from parlour.display import pages
from parlour.engine import as_keywords, scoring_of
from parlour.evaluation import matches, ranking, ratings
from parlour.evaluation.arena import Arena, Runs
from parlour.evaluation.gates import CAP, Gates
from parlour.evaluation.matches import GAMES, Match
from parlour.evaluation.ranking import Standing
from parlour.evaluation.report import Report
from parlour.evaluation.results import MatchResult
from parlour.evaluation.saved import SavedResult
from parlour.players import PlayerLike, Source, source_of
from parlour.records.files import recording
from parlour.support import FilePath, checks
from parlour.support.workers import Workers

GATE_OPTIONS = (*matches.OPTIONS, "at_least", "margin", "better_by")
RANK_OPTIONS = "games", "opponent", "seats", "seed", "seating", "jobs", "on_illegal", "progress"


def gate(
    id: str,
    players: Sequence[PlayerLike],
    games: int | None = None,
    *,
    at_least: float | str | None = None,
    baseline: PlayerLike = None,
    margin: float | str | None = None,
    better_by: float | str | None = None,
    seed: int | None = None,
    seating: str | None = None,
    jobs: int = 1,
    record: FilePath | None = None,
    overwrite: bool = False,
    on_illegal: str = "raise",
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> Report:
    """Play a match, and raise `AssertionError` unless the first player passes every gate given.

    Its score is its win rate or its mean return, as the game is scored. A limit is in the score's
    units, and one on a win rate may also be text, such as "0.5%".

    Args:
        id: As in `match`. So are `players`, `seed`, `seating`, `jobs`, `record`, `overwrite`,
            `on_illegal`, `progress` and `**settings`.
        games: 10,000 by default. With a baseline it is a cap, by default 2,000,000.
        at_least: The lower bound on the score must reach this.
        baseline: A player, a folder of several seeds, or the path of a saved result.
        margin: Play on until "as good as the baseline" can be told from "worse by this much". By
            default it is 0.02 of win rate, or 2% of the baseline's return and at least 0.02.
        better_by: Play on until "better by this much" can be told from "no better".
    """
    __tracebackhide__ = True  # So that pytest shows the caller's line, and not this function.
    if all(limit is None for limit in (at_least, baseline, margin, better_by)):
        raise TypeError("a gate needs at_least or baseline; parlour.match plays without one")
    game, checked = matches.configure_for(id, players, settings, GATE_OPTIONS)
    limits = {"at_least": at_least, "margin": margin, "better_by": better_by}
    gates = Gates.checked(scoring_of(game, checked), baseline is not None, **limits)
    with recording(record, overwrite) as writer, Workers(jobs) as workers:
        arena = Arena(
            game,
            checked,
            seed,
            on_illegal,
            writer,
            progress,
            is_gate=True,
            seating=seating,
            workers=workers,
        )
        report = compare_players(arena, id, players, games, baseline, gates)
    if not report.passed:
        first = next(str(gate) for gate in report.gates if not gate.passed)
        raise AssertionError(f"{pages.text((first,))}\n\n{report}")
    return report


def rank(
    id: str,
    players: Sequence[PlayerLike] | Mapping[str, PlayerLike],
    games: int = GAMES,
    *,
    opponent: PlayerLike = None,
    seats: int | None = None,
    seed: int | None = None,
    seating: str | None = None,
    jobs: int = 1,
    on_illegal: str = "raise",
    progress: Callable[[int], object] | None = None,
    **settings: Any,
) -> Report:
    """Put players or methods in order of strength. The report's `ranking` has the best first.

    Args:
        id: As in `match`. So are `seed`, `seating`, `jobs`, `on_illegal`, `progress` and
            `**settings`.
        players: In a list, each plays each other one. They are ranked by rating where wins count,
            and otherwise by mean return. A dict maps each method's name to its training runs: a
            list of players, or a folder of several seeds. Each run plays `opponent`, and a method's
            interval is across its runs.
        games: In each match. All the matches play the same deals.
        opponent: For methods, the player in every other seat. By default it is the id's.
        seats: The game's setting `players`, if that is not to be the id's.
    """
    if seats is not None:
        settings["players"] = seats
    game, checked = registry.configure_id(id, settings, RANK_OPTIONS)
    if not isinstance(players, Mapping):
        if not checks.is_sequence(players) or len(players) < 2:
            wanted = "a list of two or more, or a dict of methods"
            raise ValueError(f"players must be {wanted}, not {checks.shown(players)}")
        if opponent is not None:
            raise TypeError("listed players play each other: an opponent needs a dict of methods")
    with Workers(jobs) as workers:
        arena = Arena(
            game, checked, seed, on_illegal, None, progress, seating=seating, workers=workers
        )
        if isinstance(players, Mapping):
            opponents = matches.opponents_of(id, opponent, checked.players)
            return compare_methods(arena, id, players, opponents, games)
        return compare_players(arena, id, players, games, None, Gates(), ranked=True)


def pairings(players: int, seats: int) -> list[tuple[int, ...]]:
    """Each player against each other one, which has all the other seats, as their indices."""
    if seats == 1:
        return [(one,) for one in range(players)]
    pairs = itertools.combinations if seats == 2 else itertools.permutations
    return [(one, *[other] * (seats - 1)) for one, other in pairs(range(players), 2)]


def compare_players(
    arena: Arena,
    title: str,
    players: Sequence[PlayerLike],
    games: int | None,
    baseline: PlayerLike,
    gates: Gates,
    ranked: bool = False,
) -> Report:
    """Play one match, or if `ranked` one for each pairing. The first player's meet the gates."""
    seats = arena.settings.players
    cap = matches.check_games(CAP if games is None else games)
    is_only_a_cap = games is None or gates.margin or gates.better_by
    length = min(cap, GAMES) if is_only_a_cap else cap  # Of a ranking's or `at_least`'s matches.
    lineups = pairings(len(players), seats) if ranked else [tuple(range(seats))]

    # Everything is checked before any match, so that the last cannot fail for a misspelt name.
    runs = [[arena.enter(players[0])] if ranked else arena.enter_runs(players[0])]
    runs += [[arena.enter(player)] for player in players[1:]]
    baseline = arena.baseline(baseline)
    baselines: dict[tuple[int, ...], Runs | MatchResult] = {}
    for lineup in lineups:
        if baseline and lineup[0] == 0:
            baselines[lineup] = matches.baseline_for(baseline, [runs[k][0] for k in lineup[1:]])
    for stored in baselines.values():
        if isinstance(stored, MatchResult):
            gates.check_stored(stored)

    results, folds, verdicts = {}, {}, []
    for lineup in lineups:
        first, opponents = lineup[0], [runs[k][0] for k in lineup[1:]]
        is_gated, compared = first == 0, baselines.get(lineup)
        match = Match(arena, runs[first], opponents, cap if compared else length, compared)
        early = [gates.against_baseline(match, cap)] if compared else []
        if ranked or not early or gates.at_least is not None:
            match.play_until(match.deals_for(length))
        if is_gated:
            verdicts += gates.against_limit(match) + early
        results[lineup] = match.result()
        folds[first, lineup[-1]] = match.folds

    # This report may become a baseline, which must then tell whether its opponents have changed.
    sources = [source_of(*runs[0]), *arena.identified([other[0] for other in runs[1:]])]
    about = _about(arena, runs, sources)
    if baseline:
        source = baseline.source if isinstance(baseline, SavedResult) else source_of(*baseline)
        about["baseline_source"] = asdict(source)
    standings: list[Standing] = []
    cross_table: pages.Rows = []
    if ranked:
        elo = ratings.ratings(folds, len(players), seats) if arena.scoring.by_wins else []
        standings, cross_table = ranking.of_players(about["players"], results, elo)
    return Report(
        matches=tuple(results.values()),
        gates=tuple(verdicts),
        ranking=tuple(standings),
        _title=title,
        _about=about,
        _notes=_perception(arena, runs),
        _cross_table=cross_table,
    )


def compare_methods(
    arena: Arena,
    title: str,
    methods: Mapping[str, PlayerLike],
    opponents: Sequence[PlayerLike],
    games: int,
) -> Report:
    """Play each training run of each method against the same opponents, on the same deals."""
    games, runs = matches.check_games(games), {}
    for name, given in methods.items():
        players = list(given) if checks.is_sequence(given) else [given]
        if not isinstance(name, str) or not players:
            raise ValueError(f"a method needs a name and a player, unlike {checks.shown(name)}")
        runs[name] = arena.enter_runs(*players)
    if not runs:
        raise ValueError("there is no method to rank")
    others = list(map(arena.enter, opponents))

    pooled, results = {}, []
    for name in runs:
        match = Match(arena, runs[name], others, games)
        match.play_until(match.deals_for(games))
        pooled[name] = match.result()
        results += [lineup.result() for lineup in match.lineups]

    standings = ranking.of_methods(pooled)
    everyone = [[player] for player in itertools.chain(*runs.values(), others)]
    sources = [source_of(*each) for each in everyone]
    members = {name: [run.name for run in runs[name]] for name in runs}
    against = f" against {', '.join(other.name for other in others)}" if others else ""
    note = "With several seeds, an interval is across them. With one, it is of the games alone."
    return Report(
        tuple(results),
        ranking=tuple(standings),
        leads=tuple(ranking.leads(standings, arena.scoring.score_bounds)),
        _title=title + against,
        _about=_about(arena, everyone, sources) | {"methods": members},
        _notes=(note, *_perception(arena, everyone)),
    )


def _about(arena: Arena, players: Sequence[Runs], sources: Sequence[Source]) -> dict[str, Any]:
    return {
        "game": arena.game.name,
        "settings": as_keywords(arena.settings),
        "seed": arena.seed,
        "on_illegal": arena.on_illegal,
        "players": [runs[0].name for runs in players],
        "sources": [asdict(source) for source in sources],
        "baseline_source": None,
    }


def _perception(arena: Arena, players: Sequence[Runs]) -> tuple[str, ...]:
    """A bot keeps its own notebook, whatever the settings say."""
    seated, lines = [arena.seat(runs[0]) for runs in players], []
    for name in arena.game.perception:
        values = dict.fromkeys(f"{p.name} has {getattr(p.settings, name)}" for p in seated)
        lines.append(f"{name}: {', '.join(values)}")
    return tuple(lines)
