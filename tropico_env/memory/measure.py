"""Measures what a player forgets: its accuracy, by what each guess needed it to remember."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from parlour import Player, Pool, registry
from parlour.engine import BotName, Games
from parlour.evaluation.arena import check_copy
from parlour.evaluation.intervals import clustered_rate
from parlour.evaluation.values import review_values
from parlour.kit import Array
from parlour.players import Runner, loading, seat_player, seating
from parlour.support import checks, seeds
from parlour.support.workers import Workers
from tropico_env.game import GAME
from tropico_env.memory import data, trackers
from tropico_env.memory.report import MemoryReport, Profile, Score
from tropico_env.observe import diagnose
from tropico_env.settings import Settings
from tropico_env.state import GUESS

GAMES_AT_ONCE = 1024
MAX_GAMES, MAX_BINS = 100_000, 64
FEWEST_GUESSES, FEWEST_GAMES = 100, 20  # That a bin needs for a score.
OPTIONS = "games", "seed", "opponent", "ages", "moves", "jobs"


def memory_report(
    player: Any,
    id: str = "TropicoShuffle-v0",
    games: int = 1000,
    *,
    seed: int = seeds.EVALUATION,
    ages: Sequence[int] = (0, 1, 2, 4, 8, 16, 32),
    moves: Sequence[int] = (0, 1, 2, 3),
    jobs: int = 1,
    **settings: Any,
) -> MemoryReport:
    """Let `player`, and then each yardstick, play the same deals, and sort their guesses.

    For an agent that has values, the report's `values` say how good they are.

    Args:
        player: Any that `parlour.match` takes.
        id: One of Tropico's.
        games: How many each plays, up to 100,000.
        seed: Chooses the deals and all else that is random. No training uses the default's deals.
        ages: Where the bins start, for the events since the animal was last shown.
        moves: The same, for the times that it has moved since.
        jobs: How many processes share the player and the yardsticks. It changes no figure.
        **settings: The game's, and `opponent`. In solitaire the deck grows to last `max_rounds`.
    """
    opponent = settings.pop("opponent", registry.opponent_of(id))
    as_given, settings = settings, data.with_enough_cards(id, settings)
    table = registry.settings_for(GAME, id, settings, OPTIONS)
    _check_table(table)
    games, seed = checks.integer("games", games, 1, MAX_GAMES), checks.integer("seed", seed, 0)
    bins = {"age": _starts("ages", ages), "moves": _starts("moves", moves)}

    def tracker(kind: type[trackers.Yardstick]) -> Player:
        return Player(kind(id, seed=seed, **settings), notebook=None)

    loaded = loading.load(player, GAME)
    players = {
        "player": loaded,
        "swap_blind": tracker(trackers.SwapBlind),
        "touched": tracker(trackers.TouchTracker),
    }
    if not table.feints or table.covers <= trackers.MAX_FILTER_COVERS:
        players["ceiling"] = tracker(trackers.BayesFilter)
    if table.feints or table.mistakes:
        players["believer"] = tracker(trackers.Believer)
    notebooks = () if table.memory_task else range(table.covers + 1)
    recent = [Player(BotName("recent"), notebook=size) for size in notebooks]

    profile = functools.partial(
        _profile, opponent=opponent, table=table, size=games, seed=seed, bins=bins
    )
    with Workers(jobs) as workers:
        profiles = list(workers.map(profile, [*players.values(), *recent]))
        check_copy(loaded, GAME, table, workers)
        values = review_values(
            GAME,
            registry.settings_for(GAME, id, as_given),  # Its values are of the id's own deck.
            loaded,
            opponent,
            games=games,
            seed=seed,
            workers=workers,
            progress=progress,
        )
    named = dict(zip(players, profiles, strict=False))
    return MemoryReport(
        id=id,
        name=Player(player).name,
        games=games,
        player=named["player"],
        chance=1 / table.covers,
        swap_blind=named["swap_blind"],
        recent=tuple(profiles[len(players) :]),
        ceiling=named.get("ceiling"),
        touched=named["touched"],
        believer=named.get("believer"),
        seed=seed,
        values=values,
    )


def progress(states: Array) -> Array:
    """How far these games have come towards the nearest of their three ends, from 0 to 1."""
    by_rounds = states["turned"] / states["max_rounds"]
    by_stack = 1 - states["in_stack"] / states["deck_size"]
    by_cards_won = states["scores"].max(1) / states["cards_to_win"]
    return np.asarray(np.max([by_rounds, by_stack, by_cards_won], axis=0))


def _check_table(table: Settings) -> None:
    if table.guesses != "player":
        raise ValueError(
            "a memory report sorts a player's guesses, and with guesses='notebook' it makes none: "
            "`parlour review` judges its drops"
        )
    # A right guess takes its card out of the game, so a good player runs out of cards first.
    if table.players == 1 and table.top_score < table.max_rounds:
        raise ValueError(
            f"a perfect player would make {table.top_score:,} guesses in a game and a poor one up "
            f"to {table.max_rounds:,}, so their accuracies could not be compared: pass max_rounds="
            f"{table.top_score}, or cards_to_win=None and a deck of {table.max_rounds:,} cards"
        )


def _profile(
    player: Any, opponent: Any, table: Settings, size: int, seed: int, bins: dict[str, list[int]]
) -> Profile:
    """Play `size` games, and count the player's guesses in the `bins` of each diagnostic."""
    # By bin and game: the guesses, and the right ones.
    counts = {name: np.zeros((len(starts), 2, size), np.int32) for name, starts in bins.items()}

    @contextlib.contextmanager
    def count_guesses(games: Games, which: Array) -> Iterator[None]:
        own_move = games.states["seat"][which] == games.episodes["agent"][which]
        which = which[own_move & (games.states["step"][which] == GUESS)]
        facts = diagnose(table, games.states.take(which), games.episodes["agent"][which])
        yield
        right = games.episodes["played"][which] == facts["right_place"]
        for name, starts in bins.items():
            found = np.digitize(facts[name], starts) - 1
            counts[name][found, 0, first + which] += 1
            counts[name][found, 1, first + which] += right

    games = Games(GAME, table, min(size, GAMES_AT_ONCE))
    games.seat_agent(None)
    if checks.is_sequence(opponent):  # The order in which they were listed must not count.
        opponent = Pool(list(itertools.permutations(opponent)))
    plan = seating.against(opponent, GAME, table, seat_player(player, GAME, table))
    runner = Runner(games, plan, watch=count_guesses)
    for first in range(0, size, GAMES_AT_ONCE):
        games.seed(seed, first + games.everyone)
        with runner.repeatably(hash((seed, first))):
            runner.deal_again(games.everyone[: size - first], games.blank_turn())
    by_age, by_moves = (_labelled(starts, counts[name]) for name, starts in bins.items())
    return Profile(score(*counts["age"].sum(0)), by_age, by_moves)


def score(guesses: Array, right: Array) -> Score:
    """Pool some games' counts. One slip spoils many guesses, so a sample is a game, not a guess."""
    enough = guesses.sum() >= FEWEST_GUESSES and np.count_nonzero(guesses) >= FEWEST_GAMES
    accuracy = clustered_rate(right, guesses) if enough else None
    return Score(int(guesses.sum()), int(right.sum()), accuracy)


def _starts(name: str, starts: object) -> list[int]:
    wanted = f"{name} must be 1 to {MAX_BINS} integers that rise from 0, not {checks.shown(starts)}"
    if not checks.is_sequence(starts):
        raise TypeError(wanted)
    if not 1 <= len(starts) <= MAX_BINS:
        raise ValueError(wanted)
    numbers = [checks.integer(f"each of {name}", start, 0, 2**31) for start in starts]
    if numbers[0] or numbers != sorted(set(numbers)):
        raise ValueError(wanted)
    return numbers


def _labelled(starts: list[int], counts: Array) -> dict[str, Score]:
    labels = [f"{a}" if b == a + 1 else f"{a}-{b - 1}" for a, b in itertools.pairwise(starts)]
    labels.append(f"{starts[-1]}+")
    return {label: score(*games) for label, games in zip(labels, counts, strict=True)}
