"""The numbers that define the benchmark. A change to any of them needs a new `VERSION`."""

from typing import Any, NamedTuple

VERSION = 3

DUEL = "Tropico-v0"  # The task that `parlour train` learns.
TASKS = {  # That make the score, each with the measure that counts.
    "TropicoBlind-v0": "right_long",
    "TropicoBlindWhat-v0": "right_long",
    "TropicoHazy-v0": "right",
    DUEL: "wins",
}
COVERS = {
    "TropicoBlindEasy-v0": 4,
    "TropicoBlindMedium-v0": 6,
    "TropicoBlind-v0": 9,
    "TropicoBlindWhat-v0": 9,
    "TropicoHazy-v0": 6,
    "TropicoShuffleEasy-v0": 4,
    "TropicoShuffleMedium-v0": 6,
    "TropicoShuffle-v0": 9,
    "TropicoRecall-v0": 9,
    DUEL: 9,
}
SIGNALS = "reward", "supervised"

WARM_UP = 100  # Updates.
BETAS = 0.9, 0.99
WEIGHT_DECAY = 0.1
MAX_GRADIENT_NORM = 1.0
SMOOTHING = 0.02  # Else a model that is always right stops refining, and drifts in long games.
MINIBATCHES_PER_DEAL = 8

RATES = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05
FIRST_RATES = 0.002, 0.005, 0.01, 0.02
# These take the rate of the Blind id with as many covers.
TUNED_ON = {"TropicoBlindWhat-v0": "TropicoBlind-v0", "TropicoHazy-v0": "TropicoBlindMedium-v0"}
TUNING_SEED = 1000
TUNING_DEALS, TEST_DEALS = 2**32 + 2, 2**32 + 3  # Seeds above any that training uses.

ROUNDS, LONG_ROUNDS = 54, 540  # The first is that of the solitaire ids.
TUNING_GAMES = 300
TESTS = {"right": (ROUNDS, 500), "right_long": (LONG_ROUNDS, 100)}  # Their rounds and games.

DUEL_STEPS, DUEL_GAMES = 1_000_000, 10_000  # The steps of training, and roughly their games.
DUEL_RATE, DUEL_TEST_GAMES = 0.003, 2000
PPO: dict[str, Any] = {"n_envs": 256, "batch_size": 512, "gae_lambda": 0.8, "ent_coef": 0.01}


class Stage(NamedTuple):
    rounds: int
    updates: int
    divisor: int  # Of the minibatch's size, since longer games have more guesses.


STAGES = Stage(4, 1792, 1), Stage(16, 128, 4), Stage(ROUNDS, 128, 4)


def minibatch_size(id: str) -> int:
    """Games in an update. With more covers fewer guesses are paid, so a gradient needs more."""
    return 128 if COVERS[id] > 6 else 64


def training_games(id: str) -> int:
    if id == DUEL:
        return DUEL_GAMES
    return sum(stage.updates * minibatch_size(id) // stage.divisor for stage in STAGES)
