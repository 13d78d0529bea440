"""The bookkeeping of masked_ppo.py: what describes a run, and the folder that keeps it."""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import itertools
import json
import math
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

import parlour
from parlour import scripts

LIBRARIES = "torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba"


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


@dataclass(frozen=True)
class Hyperparameters:
    """Each has a flag. The learning rate and `ent_coef` fall to 0 over the run."""

    steps: int
    learning_rate: float
    ent_coef: float
    gamma: float
    gae_lambda: float
    n_steps: int
    n_epochs: int
    width: int
    n_envs: int = 1024
    batch_size: int = 1024

    def __post_init__(self) -> None:
        for name in "steps", "n_envs", "n_steps", "n_epochs", "batch_size", "width":
            require(getattr(self, name) >= 1, f"--{name.replace('_', '-')} must be 1 or more")
        require(0 < self.learning_rate < math.inf, "--learning-rate must be above 0")
        require(0 <= self.ent_coef < math.inf, "--ent-coef must be 0 or more")
        require(0 <= self.gamma <= 1, "--gamma must be from 0 to 1")
        require(0 <= self.gae_lambda <= 1, "--gae-lambda must be from 0 to 1")
        smallest = self.n_envs * self.n_steps % self.batch_size or self.batch_size
        require(smallest > 1, "--batch-size leaves a minibatch of one step, which PPO cannot use")


@dataclass(frozen=True)
class Run:
    """All that decides what is learned."""

    game: str
    id: str
    settings: dict[str, Any]  # All of the game's, so that nothing can fall back on the id's.
    opponent: str | None  # None in solitaire.
    policy: str
    seed: int
    hyperparameters: Hyperparameters

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = dict(stored)
        fields["hyperparameters"] = Hyperparameters(**stored["hyperparameters"])
        return cls(**fields)

    @property
    def metric(self) -> str:
        return "win_rate" if self.opponent else "mean_return"

    def env(self, seed: int | None = None) -> Any:
        keywords = dict(self.settings)
        if self.opponent:
            keywords["opponent"] = scripts.player(self.opponent)
        return parlour.sb3_vec_env(self.game, self.hyperparameters.n_envs, seed=seed, **keywords)

    def match(self, player: Any, games: int, seed: int) -> parlour.MatchResult:
        settings = dict(self.settings)
        others = settings.pop("players") - 1
        opponents = [scripts.player(self.opponent)] * others if self.opponent else []
        return parlour.match(self.game, [player, *opponents], games, seed=seed, **settings)

    def differences(self, other: Self) -> list[str]:
        """What keeps `other` from resuming this run. It may have another number of steps."""
        mine, theirs = (
            {"opponent": run.opponent, "policy": run.policy, "seed": run.seed}
            | run.settings
            | vars(run.hyperparameters)
            for run in (self, other)
        )
        changed = [name for name in mine if name != "steps" and mine[name] != theirs[name]]
        return [f"{name}={mine[name]}, not {theirs[name]}" for name in changed]


@dataclass(frozen=True)
class Task:
    """What a game's script chooses."""

    name: str
    id: str  # The default, like the next.
    opponent: str
    policy: type  # The one that shares its weights.
    defaults: Callable[[str, dict[str, Any]], Hyperparameters]  # From --policy and the settings.
    bots: Callable[[dict[str, Any]], dict[str, Any]]  # To show beside the agent. From the settings.
    pictures: dict[str, Callable[[Run, MaskablePPO], Figure | None]]  # None: nothing to show.


def configure(task: Task, options: argparse.Namespace, earlier: Run | None = None) -> Run:
    """The run that the flags describe. What they omit is as in `earlier`, or else the default."""
    given = {name: value for name, value in vars(options).items() if value is not None}
    id = given.get("id", earlier.id if earlier else task.id)
    inherited = earlier.settings if earlier and id == earlier.id else {}
    settings = all_settings(task.name, id, inherited | scripts.settings(options.set))

    opponent = given.get("opponent", (earlier and earlier.opponent) or task.opponent)
    if settings["players"] == 1:
        require(options.opponent is None, "a solitaire game takes no --opponent")
        opponent = None

    policy = given.get("policy", earlier.policy if earlier else "shared")
    seed = given.get("seed", earlier.seed if earlier else 0)
    defaults = earlier.hyperparameters if earlier else task.defaults(policy, settings)
    values = {name: given.get(name, value) for name, value in vars(defaults).items()}
    return Run(task.name, id, settings, opponent, policy, seed, Hyperparameters(**values))


def all_settings(game: str, id: str, given: dict[str, Any]) -> dict[str, Any]:
    """Check the settings, and add those of the id. The values are as JSON gives them back."""
    usual = dataclasses.asdict(parlour.batch(game, 1).settings)
    for name in given:
        require(name in usual, f"unknown setting {name!r}: the settings are {', '.join(usual)}")
    of_id = dataclasses.asdict(parlour.batch(id, 1).settings)
    require(of_id.keys() == usual.keys(), f"--id {id} is not a game of {game}")
    settings = dataclasses.asdict(parlour.batch(id, 1, **given).settings)
    return dict(json.loads(json.dumps(settings)))


def new_folder(game: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path(f"runs/{game}-{number}")
        with contextlib.suppress(FileExistsError):  # Of two runs that start at once, one gets it.
            folder.mkdir()
            break
    return folder


def latest_folder(game: str) -> Path:
    models = list(Path("runs").glob(f"{game}-*/{game}.zip"))
    require(models, f"there is no runs/{game}-N to resume: name a folder with --out")
    return max(models, key=lambda model: model.stat().st_mtime).parent


class Folder:
    """A run's files. Each is replaced in one step."""

    def __init__(self, path: Path, task: Task, run: Run) -> None:
        self.path = path
        self.run = run
        self.model = path / f"{task.name}.zip"
        self.results = path / f"{task.name}-results.txt"
        self.pictures = {
            name: path / f"{task.name}-{name}.png" for name in ["curve", *task.pictures]
        }

    def checkpoint(self, model: MaskablePPO, curve: list[list[float]]) -> None:
        # SB3 saves a model's attributes, so this one file is all that --resume needs.
        vars(model).update(run=dataclasses.asdict(self.run), curve=curve)
        with scripts.replacing(self.model) as temporary:
            model.save(temporary)
        for file in self.results, *self.pictures.values():  # They tell of an earlier model.
            file.unlink(missing_ok=True)
        self.describe(model)
        lines = [f"steps,{self.run.metric},low,high", *(",".join(map(str, row)) for row in curve)]
        write(self.path / f"{self.prefix()}curve.csv", "\n".join(lines))

    def describe(self, model: MaskablePPO, result: parlour.MatchResult | None = None) -> None:
        """Write run.json. Until the model has been evaluated, its score is null."""
        versions = {"python": platform.python_version(), "parlour": parlour.__version__}
        versions |= {name: importlib.metadata.version(name) for name in LIBRARIES}
        facts = dataclasses.asdict(self.run) | {
            "versions": versions,
            "steps_done": model.num_timesteps,
            "games": result and result.games,
            self.run.metric: result and dataclasses.asdict(result.score),
        }
        write(self.path / f"{self.prefix()}run.json", json.dumps(facts, indent=2))

    def prefix(self) -> str:
        """Both games may have one --out. The second to write there puts its name first."""
        file = self.path / "run.json"
        with contextlib.suppress(FileExistsError), file.open("x", encoding="utf-8") as first:
            json.dump({"game": self.run.game}, first)
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if json.loads(file.read_bytes())["game"] == self.run.game:
                return ""
        return f"{self.run.game}-"

    def draw(self, name: str, figure: Figure) -> None:
        with scripts.replacing(self.pictures[name]) as temporary:
            figure.savefig(temporary)


def write(file: Path, text: str) -> None:
    with scripts.replacing(file) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")
