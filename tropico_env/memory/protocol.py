"""The numbers that define the benchmark. A change to any of them needs a new `VERSION`."""

from typing import NamedTuple

VERSION = 1

HEADLINE = "TropicoBlindEasy-v0", "TropicoBlindMedium-v0", "TropicoBlind-v0"
COVERS = {
    "TropicoBlindEasy-v0": 4,
    "TropicoBlindMedium-v0": 6,
    "TropicoBlind-v0": 9,
    "TropicoShuffleEasy-v0": 4,
    "TropicoShuffleMedium-v0": 6,
    "TropicoShuffle-v0": 9,
    "TropicoRecall-v0": 9,
}
SIGNALS = "reward", "supervised"
SEEDS = 3
OUT = "runs/memory-benchmark"

RATES = 0.002, 0.005, 0.012
TUNING_SEED = 1000  # Above every seed of a run.
TUNING_GAMES = 1000

ROUNDS, TEST_GAMES = 54, 500
LONG_ROUNDS, LONG_GAMES = 540, 100


class Stage(NamedTuple):
    rounds: int
    share: float  # Of the training games.
    divisor: int  # Of the minibatch's size, since longer games have more guesses.


STAGES = Stage(4, 11 / 12, 1), Stage(16, 1 / 24, 4), Stage(ROUNDS, 1 / 24, 4)


def minibatch_size(id: str) -> int:
    """Games in an update. With more covers fewer guesses are paid, so a gradient needs more."""
    return 128 if COVERS[id] > 6 else 64


def training_games(id: str) -> int:
    return 768 * minibatch_size(id)
