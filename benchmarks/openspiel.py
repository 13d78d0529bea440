"""The speed of `parlour.openspiel_game`, beside OpenSpiel's own games, by CPU time."""

import functools
import time
from dataclasses import dataclass

import numpy as np

import parlour
from benchmarks.speed import peers, race
from benchmarks.speed.racers import Racer
from parlour.support.options import option

KUHN = "examples.kuhn_poker:Kuhn-v0"
# Each of our ids, and the games of OpenSpiel's own that it is compared with.
RIVALS = {
    KUHN: ["kuhn_poker", "python_kuhn_poker"],
    "Olympics-v0": ["leduc_poker"],
    "Tropico-v0": ["leduc_poker"],
}


@dataclass
class Options:
    rounds: int = option("how many turns each game takes", 21, (1, 1000))


def speed(racer: Racer, seconds: float) -> float:
    """The seats' moves in a CPU second."""
    start, moves = time.process_time(), 0
    while (spent := time.process_time() - start) < seconds:
        moves += racer.play()
    return moves / spent


def run(options: Options) -> None:
    import pyspiel
    from open_spiel.python.games import kuhn_poker  # noqa: F401 (It registers the game.)

    games = {id: parlour.openspiel_game(id) for id in RIVALS}
    games |= {name: pyspiel.load_game(name) for names in RIVALS.values() for name in names}
    racers = {name: peers.pyspiel_racer(game) for name, game in games.items()}
    for racer in racers.values():
        racer.play()  # So that compiling is not timed.
    timers = {name: functools.partial(speed, racer) for name, racer in racers.items()}
    speeds = race.in_turns(timers, options.rounds)

    for id, rivals in RIVALS.items():
        print(f"{id}: {np.median(speeds[id]):,.0f} moves in a CPU second")
        for rival in rivals:
            ratio = race.spread(np.divide(speeds[id], speeds[rival]))
            print("  {median:.3f} ({low:.3f} to {high:.3f}) times".format(**ratio), rival)
