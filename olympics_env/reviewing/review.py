"""`olympics_env.review`: finds the games and the judge, and makes the result."""

import dataclasses
import functools
import hashlib
import itertools
import os
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from olympics_env.exact import solver
from olympics_env.game import GAME
from olympics_env.reviewing import judges
from olympics_env.reviewing.marking import KINDS, Marks, Seat, progress
from olympics_env.reviewing.result import Mistake, Review
from olympics_env.settings import Settings
from parlour import Player, read_records, registry
from parlour.evaluation import matches, reviews
from parlour.evaluation.forecasts import ValueJudge
from parlour.evaluation.value_review import STAGES
from parlour.evaluation.values import review_values
from parlour.kit import Array
from parlour.players import PlayerLike, loading
from parlour.records.files import recording
from parlour.support import checks, files, seeds
from parlour.support.workers import Workers

GAMES = 1000
CACHED_REVIEWS = 100
OPTIONS = "id", "games", "opponent", "judge", "records", "seed", "jobs"


def review(
    player: PlayerLike,
    games: int | None = None,
    *,
    opponent: PlayerLike = None,
    judge: PlayerLike = None,
    records: files.FilePath | None = None,
    seed: int = seeds.EVALUATION,
    jobs: int = 1,
    id: str = "Olympics-v0",
    **settings: Any,
) -> Review:
    """Let a judge value every move that `player` could have made, and add up what it threw away.

    A player that is its own judge raises `ValueError`, since it would seem to lose nothing. For an
    agent that has values, the result's `values` say how good they are.

    Args:
        player: Any that `parlour.match` takes. With `records`, its name there: a person is "you".
        games: How many to play, 1,000 by default. With `records`, how many to read at most.
        opponent: One for all the other seats, or one for each. By default, the id's bot.
        judge: "solver", "champion" or a self-play agent. By default, the first that fits the game.
        records: A file of games to review, in place of new ones.
        seed: Chooses the deals and all else that is random, as in `parlour.match`.
        jobs: How many processes share the playing and the judging. It changes no figure.
        id: One of Olympics'.
        **settings: The game's. Those of recorded games need not be given.
    """
    keywords = {k: v for k, v in registry.lookup_for(id).items() if k != "game"} | settings
    if records is None:
        if checks.is_sequence(opponent):
            keywords.setdefault("players", len(opponent) + 1)
        checked = registry.settings_for(GAME, id, keywords, OPTIONS)
        loaded = loading.load(player, GAME)
        players = [loaded, *matches.opponents_of(id, opponent, checked.players)]
        found = judges.find(checked, judge)
        if found.exact and isinstance(loaded.policy, solver.Optimal):
            raise ValueError("the solver cannot judge its own policy, which is optimal as it is")
        games = GAMES if games is None else games
        with (
            Workers(jobs) as workers,
            reviews.played(GAME, checked, players, games, seed, workers) as (match, played),
        ):
            seats = (Seat(i + 1, record, i % len(players)) for i, record in enumerate(played))
            marks = Marks(checked, found, seats, workers)
            result = _result(match.players[0], marks, _saved(marks.worst), seed)
            values = review_values(
                GAME,
                checked,
                loaded,
                players[1:],
                games=games,
                seed=seed,
                workers=workers,
                progress=progress,
                judge=ValueJudge(found.name, functools.partial(_returns, found, checked.players)),
            )
        return dataclasses.replace(result, values=values)

    if opponent is not None:
        raise ValueError("recorded games have their opponents already: leave out the opponent")
    path = files.path(records, "records")
    name = player if isinstance(player, str) else Player(player).name
    most = None if games is None else checks.integer("games", games, 1)
    recorded = itertools.islice(_seats_of(name, path), most)
    first = next(recorded)
    checked = registry.settings_for(GAME, id, vars(first.record.settings) | keywords, OPTIONS)
    alike = _all_with(checked, itertools.chain([first], recorded), path)
    with Workers(jobs) as workers:
        marks = Marks(checked, judges.find(checked, judge), alike, workers)
    worst = [_replayable(mistake, path, seat.number, seat.seat) for mistake, seat in marks.worst]
    return _result(name, marks, worst, seed=None)


def _returns(judge: judges.Judge, players: int, states: Array) -> Array:
    """The judge's chances to win, as returns. The losers share the cost of the winner's 1."""
    return np.asarray((players * judge.values(states) - 1) / (players - 1))


def _seats_of(name: str, path: Path) -> Iterator[Seat]:
    names: dict[str, None] = {}
    for number, record in enumerate(read_records(path), 1):
        if record.game == GAME.name:
            names |= dict.fromkeys(record.players)
            yield from (Seat(number, record, k) for k, n in enumerate(record.players) if n == name)
    if not names:
        raise ValueError(f"{path} holds no game of Olympics")
    if name not in names:
        raise ValueError(f"{path} has no player {name!r}, only {checks.shown(list(names))}")


def _all_with(settings: Settings, seats: Iterable[Seat], path: Path) -> Iterator[Seat]:
    for seat in seats:
        for name, value in vars(seat.record.settings).items():
            if name != "view" and value != getattr(settings, name):
                raise ValueError(
                    f"game {seat.number} of {path} has {name}={value}, and this review is of "
                    f"games with {name}={getattr(settings, name)}"
                )
        yield seat


def _saved(worst: list[tuple[Mistake, Seat]]) -> list[Mistake]:
    """Keep the games of the worst moves in the user's cache, so that a command can replay them."""
    digest = hashlib.sha256(repr([vars(seat.record) for _, seat in worst]).encode()).hexdigest()
    cache = files.path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    path = cache / "parlour" / "reviews" / f"{digest[:12]}.jsonl"
    try:
        if worst:
            path.parent.mkdir(parents=True, exist_ok=True)
            with recording(path, overwrite=True) as writer:
                writer.write(seat.record for _, seat in worst)
            for old in sorted(path.parent.glob("*.jsonl"), key=os.path.getmtime)[:-CACHED_REVIEWS]:
                old.unlink(missing_ok=True)
    except OSError:  # A read-only home must not cost the review.
        return [mistake for mistake, _ in worst]
    return [_replayable(m, path, number, s.seat) for number, (m, s) in enumerate(worst, 1)]


def _replayable(mistake: Mistake, path: Path, game: int, seat: int) -> Mistake:
    file = shlex.quote(str(path.absolute()))
    command = f"parlour replay {file} --game {game} --seat {seat} --start {mistake.move}"
    return dataclasses.replace(mistake, replay=command)


def _result(name: str, marks: Marks, worst: list[Mistake], seed: int | None) -> Review:
    # By its moves, which also finds the judge in a copy, a wrapper or a record.
    if not (marks.judge.exact or marks.disagreements):
        raise ValueError(
            f"{marks.judge.name} cannot judge {name}, which plays as that judge does in these "
            "games: name another judge, or play a match"
        )
    by_kind = {kind: marks.estimate(marks.losses[:, k]) for k, kind in enumerate(KINDS)}
    if not by_kind["illegal move"].mean:  # Only a recorded game can have one.
        del by_kind["illegal move"]
    return Review(
        player=name,
        opponents=tuple(marks.opponents),
        settings={key: value for key, value in vars(marks.settings).items() if key != "view"},
        judge=marks.judge.name,
        exact=marks.judge.exact,
        games=len(marks.losses),
        deals=int(marks.deals.max()) + 1,
        decisions=marks.decisions,
        points_lost=marks.estimate(marks.losses),
        by_kind=by_kind,
        by_stage={stage: marks.estimate(marks.losses[..., k]) for k, stage in enumerate(STAGES)},
        worst=tuple(worst),
        seed=seed,
    )
