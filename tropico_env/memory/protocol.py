"""The numbers that define the benchmark. A change to any of them needs a new `VERSION`."""

from typing import NamedTuple

VERSION = 4

TASKS = "TropicoBlind-v0", "TropicoBlindWhat-v0", "TropicoHazy-v0", "TropicoHazyWhat-v0"
COVERS = {  # Of the tasks, which make the score, and then of a ladder of other ids.
    "TropicoBlind-v0": 9,
    "TropicoBlindWhat-v0": 9,
    "TropicoHazy-v0": 6,
    "TropicoHazyWhat-v0": 6,
    "TropicoBlindEasy-v0": 4,
    "TropicoBlindMedium-v0": 6,
    "TropicoShuffleEasy-v0": 4,
    "TropicoShuffleMedium-v0": 6,
    "TropicoShuffle-v0": 9,
    "TropicoRecall-v0": 9,
}
SIGNALS = "reward", "supervised"
SETTINGS = {"study": "each"}  # Many designs can write only one fact at a step.

WARM_UP = 100  # Updates.
BETAS = 0.9, 0.99
WEIGHT_DECAY = 0.1
MAX_GRADIENT_NORM = 1.0
SMOOTHING = 0.02  # Else a model that is always right stops refining, and drifts in long games.
MINIBATCHES_PER_DEAL = 8

RATES = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05
FIRST_RATE = 0.005
SOLVED = 0.99  # A trial that gets this share of its guesses right ends the search.
TUNING_SEED = 1000
TUNING_DEALS, TEST_DEALS = 2**32 + 2, 2**32 + 3  # Seeds above any that training uses.

ROUNDS, LONG_ROUNDS = 54, 540  # The first is that of the solitaire ids.


class Horizon(NamedTuple):
    rounds: int
    tuning_games: int
    test_games: int


HORIZONS = {"right": Horizon(ROUNDS, 300, 500), "right_long": Horizon(LONG_ROUNDS, 60, 100)}


class Stage(NamedTuple):
    rounds: int
    updates: int
    divisor: int  # Of the minibatch's size, since longer games have more guesses.


STAGES = Stage(4, 1792, 1), Stage(16, 128, 4), Stage(ROUNDS, 128, 4)


def minibatch_size(id: str) -> int:
    """Games in an update. With more covers fewer guesses are paid, so a gradient needs more."""
    return 128 if COVERS[id] > 6 else 64


def training_games(id: str) -> int:
    return sum(stage.updates * minibatch_size(id) // stage.divisor for stage in STAGES)
