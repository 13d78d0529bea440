"""The options of a run, from which the flags of `parlour train` come."""

from dataclasses import dataclass, field
from typing import Any

from parlour.support import options
from parlour.support.options import option

SELF = "self"  # The opponent, in self-play.
# These change nothing that has been learned, so a resumed run may have others.
FREE = "steps", "games", "device", "jobs", "tensorboard"
UNSTORED = "out", "resume", "overwrite", "quiet"  # These hold for one command only.


@dataclass(frozen=True)
class Config:
    """A hyperparameter that is None takes the default of its game, algorithm and network."""

    id: str = ""
    settings: dict[str, Any] = field(default_factory=dict)

    out: Any = option("the run's folder (default: a new runs/GAME-N)", metavar="FOLDER")
    resume: bool = option("go on with the run in that folder, or the latest one in runs/", False)
    overwrite: bool = option("replace a run that is in that folder", False)

    algorithm: str | None = option("ppo, or in Olympics afterstate (default: the game's choice)")
    network: Any = option(
        "mlp, gru, one of the game's own networks or memory models, or module:Class "
        "(default: the game's choice)"
    )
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

    learning_rate: float | None = option("at the start; it falls to 0", limits=(1e-9, 1))
    ent_coef: float | None = option("the entropy bonus at the start; it falls to 0", None, (0, 10))
    gamma: float | None = option("the discount for each decision", limits=(0, 1))
    gae_lambda: float | None = option("the lambda of GAE, or of TD(lambda)", limits=(0, 1))
    n_envs: int | None = option("games played at once", limits=(1, 2**20))
    n_steps: int | None = option("steps of each in a rollout, without a memory", limits=(1, 2**20))
    batch_size: int | None = option("decisions in a minibatch", limits=(1, 2**30))
    n_epochs: int | None = option("passes over each rollout", limits=(1, 1000))
    width: int | None = option("of the network's layers", limits=(1, 4096))
    temperature: float | None = option("afterstate: of its choice of moves", limits=(0, 10))
    lookahead: float | None = option(
        "afterstate: learn from the next card where two moves are this close", limits=(0, 2)
    )

    device: str = option("for the network: cpu (the default), cuda, cuda:1 and so on", "cpu")
    jobs: int = option("how many seeds train at once, each on a core", 1, (1, 1000))
    tensorboard: bool = option("write the curve as a TensorBoard log too", False)
    quiet: bool = option("show no progress bar", False)

    def __post_init__(self) -> None:
        options.check(self)
        if self.seed + self.seeds > 2**32:
            raise ValueError(f"the last seed must be below {2**32:,}")
        if self.resume and self.overwrite:
            raise ValueError("--resume keeps a run and --overwrite replaces it: choose one")
