"""Fixed positions, by whose outputs a network is known again after its code has been edited."""

import functools

import numpy as np

from parlour.engine import CHANCE, Array, Game, Games, Settings, loop

GAMES, STEPS = 3, 12  # They differ, so that a network which mixes its axes up is found out.
CHOICES, MOST_STEPS = 3, 100  # A long opening is played out, since it may hide every output.
# Of the largest output. Other processors, and half precision, round by less than this.
TOLERANCE = 0.01
MASKING = 50  # An output so large is a network's own mask, and says nothing of the others' size.
DRAWS = 64  # Of the outputs of a network that is random even when it plays.
SURPRISE = 6  # Standard errors, which none of a probe's outputs should ever reach by chance.


@functools.lru_cache(maxsize=8)
def observations(game: Game, settings: Settings) -> Array:
    """Return what the movers see in the first steps of random games, as (steps, games, size)."""
    games = Games(game, settings, GAMES, deal_when_closed=True)
    seatings = np.zeros((1, settings.players), loop.SEATING_TYPE)
    seatings["share"] = 1
    seatings["player"] = loop.CALLER
    seatings["player"][..., CHANCE] = loop.RANDOM
    seatings["memory"][..., : settings.players] = list(
        map(settings.memory, range(settings.players))
    )
    games.seat(seatings)
    games.seed(0)

    seen: list[Array] = []
    turn, rng = games.blank_turn(), np.random.default_rng(0)
    actions = np.full(GAMES, loop.DEAL)
    choices = 0
    while len(seen) < STEPS or (choices < CHOICES and len(seen) < MOST_STEPS):
        while games.advance(games.everyone, actions, turn):  # Chance may need several calls.
            actions = np.full(GAMES, loop.STAY)
        seen.append(turn.observation.copy())
        choices += (np.count_nonzero(turn.mask, axis=1) > 1).any()
        actions = (turn.mask * (1 + rng.random(turn.mask.shape))).argmax(1)
    return np.stack(seen)


def change(then: Array, now: Array, noise: Array | float = 0.0) -> str | None:
    """Say how these outputs differ, or return None if rounding, or their noise, could explain it.

    `noise` is the standard error of each difference, for outputs that are means of random ones.
    """
    if then.shape != now.shape:
        return f"they had the shape {then.shape}, and now have {now.shape}"
    sizes = np.abs(then)
    largest = float(sizes[sizes < MASKING].max(initial=0))
    differences = np.abs(now - then)
    allowed = TOLERANCE * np.maximum(sizes, largest) + SURPRISE * noise + 1e-5
    if (differences <= allowed).all():
        return None
    return f"they differ by up to {differences.max():.2g}, where the largest was {largest:.2g}"
