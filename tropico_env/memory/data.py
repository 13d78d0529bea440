"""Whole solitaire games as arrays, with the right answer to every guess."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from parlour import registry
from parlour.engine import RANDOM_BOT
from parlour.kit import Array
from parlour.support import checks
from tropico_env.game import GAME
from tropico_env.memory.protocol import HORIZONS, ROUNDS, TEST_DEALS
from tropico_env.memory.trackers import BayesFilter, Yardstick
from tropico_env.settings import NO_NOTEBOOK, Settings

NO_GUESS = -1
MAX_BYTES = 4 << 30  # Of a data set.


class Dataset(NamedTuple):
    """Arrays of (steps, games, ...). After a game's end, its observations are zeros."""

    observations: Array
    right_places: Array  # The right guesses: animals under question="what". -1 at other steps.
    guesses: Array
    rewards: Array


def dataset(
    id: str = "TropicoBlind-v0", games: int = 1000, *, seed: int = 0, **settings: Any
) -> Dataset:
    """Games of a solitaire id in which a random player guesses, labelled with the right guesses.

    Args:
        id: One of Tropico's solitaire ids.
        games: How many, up to a result of 4 GiB. That is about 50,000 games of the default id.
        seed: Chooses the deals. The default's are not those of any default evaluation.
        **settings: The game's. Unless `deck` is given, it grows to last `max_rounds`.
    """
    games = checks.integer("games", games, 1)
    seed = checks.integer("seed", seed, 0)
    one = environments(id, 1, seed, **settings)
    step_bytes = 4 * one.layout.size + 24
    most = MAX_BYTES // ((_most_steps(one.settings) + 4) * step_bytes)  # 4 for the games in play.
    if games > most:
        raise ValueError(
            f"a data set may take up to 4 GiB, which is {most:,} games with these settings, not "
            f"{checks.shown(games)}: make several, each with its own seed"
        )
    envs = environments(id, games, seed, **settings)
    played = play(envs, lambda *_: envs.bot_actions(RANDOM_BOT))
    guesses_to_come = np.cumsum(played.guesses[::-1] != NO_GUESS, axis=0)[::-1]
    played.observations[guesses_to_come == 0] = 0  # A game ends with a guess.
    return played


def with_enough_cards(id: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with copies of a solitaire id's deck so that it lasts for `max_rounds`."""
    keywords = vars(registry.settings_for(GAME, id, {})) | settings
    if "deck" in settings or keywords["players"] != 1 or not isinstance(keywords["deck"], Mapping):
        return settings
    cards = checks.integer("covers", keywords["covers"], 2) * sum(keywords["deck"].values())
    rounds = checks.integer("max_rounds", settings.get("max_rounds", ROUNDS), 1)
    times = math.ceil(rounds / min(cards, ROUNDS))
    return settings | {"deck": {kind: n * times for kind, n in keywords["deck"].items()}}


def environments(id: str, games: int, seed: int, **settings: Any) -> Any:
    settings = with_enough_cards(id, settings | {"diagnostics": True})
    envs: Any = gymnasium.make_vec(id, games, **settings)
    if envs.settings.players > 1 or envs.settings.guesses != "player":
        raise ValueError(f"this needs a solitaire game in which the player guesses, not {id!r}")
    envs.reset(seed=seed)
    return envs


def share_right(games: Dataset) -> float:
    return float((games.rewards > 0).sum() / (games.guesses != NO_GUESS).sum())


def yardstick_shares(
    id: str, player: type[Yardstick] = BayesFilter, **settings: Any
) -> dict[str, float]:
    """A scripted player's share right at each horizon, in the games that score a run."""
    shares = {}
    for measure, horizon in HORIZONS.items():
        table = settings | {"max_rounds": horizon.rounds}
        envs = environments(id, horizon.test_games, TEST_DEALS, **table)
        script = player(id, seed=TEST_DEALS, **table)
        shares[measure] = round(share_right(play(envs, script.act)), 5)
    return shares


def play(envs: Any, act: Callable[[Array, Array, Array, Array], Array]) -> Dataset:
    """Play a new game in each environment. `act` is a player's, as a match calls it.

    A game that ends before the others is followed by the observations of the next, with no guesses,
    so that a model which goes over the arrays sees nothing that a game could not show.
    """
    observations, info = envs.reset()
    ids, playing = np.arange(envs.num_envs), np.ones(envs.num_envs, bool)
    shape = _most_steps(envs.settings), envs.num_envs
    seen, rewards = np.empty((*shape, envs.layout.size), np.float32), np.empty(shape)
    right_places, guesses = np.empty((2, *shape), np.int64)
    step = 0
    while playing.any():
        starts = np.full(envs.num_envs, step == 0)
        actions = act(observations, info["action_mask"], ids, starts)
        seen[step] = observations
        right_places[step] = np.where(playing, info["right_place"], NO_GUESS)
        guesses[step] = np.where(right_places[step] != NO_GUESS, actions, NO_GUESS)
        observations, earned, done, _, info = envs.step(actions)
        rewards[step] = earned * playing
        playing &= ~done
        step += 1
    return Dataset(seen[:step], right_places[:step], guesses[:step], rewards[:step])


def _most_steps(settings: Settings) -> int:
    """A bound on the length of a solitaire game."""
    study, action = (1, 1) if settings.memory(0) == NO_NOTEBOOK else (settings.covers, 2)
    if settings.study == "each":
        study = settings.covers
    picks = 2 if settings.picks == "player" else 0
    return study + settings.max_rounds * (picks + action + 1 + settings.show_guesses)
