"""The options that every run has, whatever its algorithm."""

from dataclasses import dataclass, field
from typing import Any

from parlour.players.folders import INCIDENTAL
from parlour.support import options
from parlour.support.options import option

SELF = "self"  # The opponent, in self-play.
FREE = "steps", *INCIDENTAL  # A resumed run may have others.
UNSTORED = "out", "resume", "overwrite", "quiet"  # These hold for one command only.


@dataclass(frozen=True)
class Config:
    """One that is None takes the default of its game and algorithm."""

    id: str = ""
    settings: dict[str, Any] = field(default_factory=dict)

    out: Any = option("the run's folder (default: a new runs/GAME-N)", metavar="FOLDER")
    resume: bool = option(
        "go on with the run in that folder, or start it if the folder is new; with no --out, go on "
        "with the latest run in runs/",
        False,
    )
    overwrite: bool = option("replace a run that is in that folder", False)

    algorithm: Any = option(
        "ppo, in Olympics afterstate, or module:Class for a parlour.Learner of your own (default: "
        "the game's choice)"
    )
    network: Any = option(
        "mlp, gru, one of the game's own networks or memory models, or module:Class "
        "(default: the game's choice)"
    )
    width: int | None = option("of the network's layers", limits=(1, 4096))
    opponent: Any = option(
        "a player for the other seats, or self; repeat the flag for a pool (default: the id's)",
        action="append",
        metavar="PLAYER",
    )
    initial: Any = option("a saved agent from whose weights to start", metavar="FILE")
    seed: int = option("of the network and the deals (default: 0)", 0, (0, 2**32 - 1))
    seeds: int = option("how many runs to make, with the seeds from there up", 1, (1, 1000))
    steps: int | None = option("the length of training", limits=(1, 10**15))
    games: int = option("the length of the evaluation (default: 20,000)", 20_000, (1, 10**9))

    device: str = option("for the network: cpu (the default), cuda, cuda:1 and so on", "cpu")
    jobs: int = option("how many seeds train at once, each on a core", 1, (1, 1000))
    tensorboard: bool = option("write the metrics as a TensorBoard log too", False)
    quiet: bool = option("show no progress bar", False)

    def __post_init__(self) -> None:
        options.check(self)
        if self.seed + self.seeds > 2**32:
            raise ValueError(f"the last seed must be below {2**32:,}")
        if self.resume and self.overwrite:
            raise ValueError("--resume keeps a run and --overwrite replaces it: choose one")


def split(given: dict[str, Any]) -> tuple[Config, dict[str, Any]]:
    """Return the run's own options among these keywords, and the keywords that are left."""
    others = dict(given)
    own = options.take(Config, others)
    return Config(**{name: value for name, value in own.items() if value is not None}), others
