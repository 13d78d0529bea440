"""What an algorithm is given and what it provides: a task, and a learner."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from parlour import registry
from parlour.engine import Game, Settings, as_keywords
from parlour.evaluation import matches
from parlour.evaluation.intervals import Estimate
from parlour.players import Player, Pool, loading
from parlour.support import checks, options, seeds
from parlour.training import distributed
from parlour.training.config import FREE, SELF, UNSTORED, Config

PPO = "parlour.training.ppo:PPO"
# Every algorithm takes these, and of the other options only those that it has a default for.
SHARED = "id", "settings", "algorithm", "opponent", "initial", "seed", "seeds", *FREE, *UNSTORED


@dataclass(frozen=True)
class Task:
    config: Config  # With its defaults filled in.
    game: Game
    settings: Settings
    algorithm: Any  # The class of its `Learner`.
    opponent: Any  # A `Pool` of loaded players, SELF, or None in solitaire.
    initial: Player | None
    device: torch.device

    def deals(self, iteration: int) -> int:
        """A seed that no other run, rank or iteration has, and no evaluation."""
        run, rank = self.config.seed << 64, distributed.rank() << 44  # Each has its own bits.
        return seeds.TRAINING + run + rank + iteration

    def rivals(self) -> list[Any]:
        """Whom the agent is scored against: its opponent, or the id's if it has no single one."""
        single = isinstance(self.opponent, Pool) and len(self.opponent.players) == 1
        opponent = self.opponent.players[0] if single else None
        return matches.opponents_of(self.config.id, opponent, self.settings.players)

    def score(self, player: Any, games: int, seed: int = seeds.EVALUATION) -> Estimate:
        arena = matches.Arena(self.game, self.settings, seed)
        return matches.play(arena, [player, *self.rivals()], games).score

    def player_in(self, folder: Path) -> Player:
        """The agent or the seeds in this task's folder."""
        network: dict[str, Any] = {"network": self.config.network} if self.config.network else {}
        return Player(folder, name=str(folder), **network)


class Learner(ABC):
    """It is made from a `Task`. The run loads, saves and evaluates its network and optimiser."""

    network: Any  # A torch module.
    optimizer: torch.optim.Optimizer
    header: dict[str, Any]  # Saved with the weights, and given back to a resumed run.

    @classmethod
    @abstractmethod
    def defaults(cls, game: Game, settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
        """The hyperparameters that it takes, with their defaults. It may choose an opponent too."""

    @abstractmethod
    def iterate(self, iteration: int, progress: float) -> int:
        """Play and learn once, and return the steps played. `progress` runs from 0 to 1."""

    @abstractmethod
    def player(self) -> Any:
        """A player of the network as it now is."""


def prepare(given: Mapping[str, Any]) -> Task:
    """Check the options that the user gave, and choose the rest."""
    given = {name: value for name, value in given.items() if value is not None}
    config = Config(**given)
    game, settings = registry.configure_id(config.id, config.settings)
    initial = _initial(config.initial, game, settings)
    if initial:
        given = {k: v for k, v in initial.policy.parlour_options.items() if v} | given

    algorithms = {"ppo": PPO, **game.training.algorithms}
    name = given.get("algorithm") or game.training.algorithm(settings, given)
    name = checks.choice(f"an algorithm of {game.name}", name, algorithms)
    algorithm = pkgutil.resolve_name(algorithms[name])
    defaults = algorithm.defaults(game, settings, given)
    if unused := [key for key in given if key not in defaults and key not in SHARED]:
        hint = ", where a memory plays whole games" if unused[0] == "n_steps" else ""
        raise ValueError(f"{options.flag(unused[0])} does not apply to this run of {name}{hint}")

    module, colon, _ = config.id.rpartition(":")
    id = module + colon + registry.full_id(config.id)
    chosen = {"id": id, "settings": as_keywords(settings), "algorithm": name}
    chosen |= {"network": defaults.get("network")}  # As a class, however it was named.
    config = Config(**defaults | given | chosen)
    if config.jobs > 1 and distributed.size() > 1:
        raise ValueError("--jobs cannot go with torchrun, whose ranks all train one seed")
    opponent = _opponent(config, game, settings)
    device = distributed.find_device(config.device)
    return Task(config, game, settings, algorithm, opponent, initial, device)


def _opponent(config: Config, game: Game, settings: Settings) -> Any:
    opponent = config.opponent
    if settings.players == 1:
        return matches.opponents_of(config.id, opponent, 1) or None  # It refuses any.
    if isinstance(opponent, str) and opponent.lower() == SELF:
        return SELF
    opponent = registry.opponent_of(config.id) if opponent is None else opponent
    pool = opponent if isinstance(opponent, Pool) else Pool([opponent])

    def loaded(entry: Any) -> Any:
        if isinstance(entry, tuple):
            return list(map(loaded, entry))
        if entry.policy == SELF:
            raise ValueError("self plays every seat, so it cannot be one of a pool")
        return loading.load(entry, game)

    return Pool(list(map(loaded, pool.players)), pool.weights)


def _initial(initial: Any, game: Game, settings: Settings) -> Player | None:
    if initial is None:
        return None
    bot = game.bots.get(initial) if isinstance(initial, str) else None
    player = loading.load(bot.file(settings) if bot and bot.file else initial, game)
    if not hasattr(player.policy, "parlour_weights"):
        raise ValueError(
            f"cannot start from {player.name}: --initial takes an agent that Parlour trained, or "
            "an SB3 model of the game's own policy"
        )
    return player
