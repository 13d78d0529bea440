"""The hyperparameters of a run of self-play."""

import dataclasses
import math
import shlex
from dataclasses import dataclass, field
from typing import Any

from olympics_env.settings import Settings

MINIBATCHES = 32  # In each round.


def option(default: Any, text: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": text, "range": (least, most)})


@dataclass(frozen=True)
class Recipe:
    """All that decides what is learned. A checkpoint holds it, and a resumed run must match."""

    players: int = option(2, "seats at the table")
    cards: int = option(39, "cards in the deck")
    slots: int = option(8, "slots in a row")
    advanced: bool = option(False, "play the advanced rule")
    rounds: int = option(200, "times to play games and learn from them", 1, 10**9)
    games: int = option(1024, "games that each rank plays in a round", 2 * MINIBATCHES, 65_536)
    width: int = option(64, "of the network", 1, 1024)
    learning_rate: float = option(4e-3, "at the start; it falls to 0", 0, 1)
    trace: float = option(0.6, "the lambda of TD(lambda)", 0, 1)
    temperature: float = option(0.02, "of the choice of moves, in units of return", 0, 10)
    lookahead: float = option(0.0, "learn from the next card where two moves are this close", 0, 2)
    opponent: str = option("", "learn a best response to this bot or file of weights")
    initial: str = option("", "begin from this file of weights, or from 'champion'")
    seed: int = option(0, "of the network, the deals and the exploration", 0, 2**32 - 1)

    def __post_init__(self) -> None:
        for spec in dataclasses.fields(self):
            value = getattr(self, spec.name)
            least, most = spec.metadata["range"]
            if not isinstance(value, str) and not least <= value <= most:
                raise ValueError(f"{flag(spec.name)} must be from {least} to {most}, not {value}")
        if self.lookahead and self.opponent:
            raise ValueError("--lookahead plays every seat, so it cannot go with --opponent")
        Settings(**self.game)

    @property
    def game(self) -> dict[str, Any]:
        """The game's settings, as keywords."""
        return {name: getattr(self, name) for name in ("players", "cards", "slots", "advanced")}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def command(recipe: Recipe, world_size: int) -> str:
    words = ["python"] if world_size == 1 else ["torchrun", f"--nproc-per-node={world_size}"]
    words.append("examples/selfplay_olympics.py")
    for name, value in vars(recipe).items():
        if value != getattr(Recipe, name):
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join(words)
