"""What a run is to do: the options that the user gave, checked, with all the others chosen."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import torch

from parlour import registry
from parlour.agents import AgentFile, networks
from parlour.agents.devices import find_device
from parlour.agents.networks import Blueprint
from parlour.agents.neural import NetworkAgent
from parlour.engine import Game, Scoring, Settings, as_keywords, scoring_of
from parlour.evaluation import matches
from parlour.evaluation.arena import Arena
from parlour.evaluation.intervals import Estimate
from parlour.players import Player, PlayerLike, Pool, loading
from parlour.players.seated import agent_of
from parlour.support import checks, options, seeds
from parlour.training import algorithms
from parlour.training.config import SELF, Config, split
from parlour.training.learner import STEPS, Learner


@dataclass(frozen=True)
class Initial:
    """The agent from whose weights a run starts."""

    player: Player
    stored: AgentFile
    network: type | None  # The class of its network, if that is torch's.


@dataclass(frozen=True)
class Experiment:
    config: Config  # With the id in full, the algorithm's name and the defaults.
    game: Game
    settings: Settings
    learner: type[Learner]
    options: Any  # The learner's own.
    steps: int
    network: Blueprint | None  # It is None once the learner is known to take none from its task.
    opponent: Pool | None  # Its players are loaded. Self-play and solitaire have none.
    initial: Initial | None
    device: torch.device

    @property
    def scoring(self) -> Scoring:
        return scoring_of(self.game, self.settings)

    def rivals(self) -> list[PlayerLike]:
        """Say whom the agent is scored against: its opponent, or the id's if it has several."""
        pool = self.opponent.players if self.opponent else ()
        opponent = pool[0] if len(pool) == 1 else None
        return matches.opponents_of(self.config.id, opponent, self.settings.players)

    def score(self, player: PlayerLike, games: int, seed: int = seeds.EVALUATION) -> Estimate:
        arena = Arena(self.game, self.settings, seed)
        return matches.play(arena, [player, *self.rivals()], games).score

    def of_seed(self, seed: int) -> "Experiment":
        config = dataclasses.replace(self.config, seed=seed, seeds=1)
        return dataclasses.replace(self, config=config)


def prepare(given: dict[str, Any]) -> Experiment:
    """Check the keywords that the user gave, and choose the rest."""
    asked, keywords = split(given)
    known = algorithms.built_in(registry.game_of(asked.id))
    learner = None if asked.algorithm is None else algorithms.find(asked.algorithm, known)
    chosen = _take_options(keywords, learner)
    suggestions = [*Config.__annotations__, *algorithms.option_names(learner or known["ppo"])]
    game, settings = registry.configure_id(asked.id, asked.settings | keywords, suggestions)

    initial = _initial(asked.initial, game, settings)
    if learner is None:
        named = {name: value for name, value in given.items() if value is not None}
        learner = algorithms.find(_usual_algorithm(game, settings, named, initial), known)
    network = _network(asked, game, settings, initial)

    # Each source of values overrides those before it.
    values = _defaults(learner, game, settings, network)
    if initial and initial.stored.details.get("width"):
        values["width"] = initial.stored.details["width"]
    values.update(_applying(chosen, learner, game))
    for name in "steps", "width", "opponent":
        if getattr(asked, name) is not None:
            values[name] = getattr(asked, name)
    own = algorithms.make_options(learner, values)
    values.update(algorithms.as_data(own))

    module, colon, _ = asked.id.rpartition(":")
    steps = values.get("steps") or STEPS
    config = dataclasses.replace(
        asked,
        id=module + colon + registry.full_id(asked.id),
        settings=as_keywords(settings),
        algorithm=algorithms.name_of(learner, game),
        opponent=values.get("opponent"),
        steps=steps,
    )
    return Experiment(
        config=config,
        game=game,
        settings=settings,
        learner=learner,
        options=own,
        steps=steps,
        network=dataclasses.replace(network, width=values.get("width") or network.width),
        opponent=_opponent(config, game, settings),
        initial=initial,
        device=find_device(config.device),
    )


def _take_options(keywords: dict[str, Any], learner: type[Learner] | None) -> dict[str, Any]:
    """Remove the keywords that are any algorithm's options, and return them."""
    learners = [*algorithms.installed().values(), *([learner] if learner else [])]
    names = {name for each in learners for name in algorithms.option_names(each)}
    return {name: keywords.pop(name) for name in list(keywords) if name in names}


def _applying(chosen: dict[str, Any], learner: type[Learner], game: Game) -> dict[str, Any]:
    """Return the chosen options that have a value, or raise if one is another algorithm's."""
    found = {}
    for name, value in chosen.items():
        if value is None and not algorithms.takes_none(learner, name):
            continue
        if name not in algorithms.option_names(learner):
            algorithm = algorithms.name_of(learner, game)
            raise ValueError(f"{options.flag(name)} does not apply to this run of {algorithm}")
        found[name] = value
    return found


def _defaults(
    learner: type[Learner], game: Game, settings: Settings, network: Blueprint
) -> dict[str, Any]:
    defaults = dict(learner.defaults(game, settings, network))
    allowed = {*algorithms.option_names(learner), *algorithms.SHARED, "opponent"}
    checks.known_names("hyperparameter", defaults, sorted(allowed))
    return defaults


def _usual_algorithm(
    game: Game, settings: Settings, given: dict[str, Any], initial: Initial | None
) -> str:
    if initial is None:
        return game.training.algorithm(settings, given)
    name = initial.stored.algorithm or "ppo"
    if ":" in name:
        raise ValueError(
            f"{initial.player.name} was trained by {name}, which is not imported unasked: name "
            "the algorithm that is to go on from it with --algorithm"
        )
    return name


def _network(config: Config, game: Game, settings: Settings, initial: Initial | None) -> Blueprint:
    inherited = initial.network if initial else None
    cls = networks.find(config.network or inherited or game.training.network(settings), game)
    return Blueprint(game, cls, networks.default_width(cls))


def _opponent(config: Config, game: Game, settings: Settings) -> Pool | None:
    opponent = config.opponent
    if settings.players == 1:
        matches.opponents_of(config.id, opponent, seats=1)  # It refuses any.
        return None
    if isinstance(opponent, str) and opponent.lower() == SELF:
        return None
    opponent = registry.opponent_of(config.id) if opponent is None else opponent
    pool = opponent if isinstance(opponent, Pool) else Pool([opponent])

    def loaded(entry: Player | tuple[Player, ...]) -> Any:
        if isinstance(entry, tuple):
            return list(map(loaded, entry))
        if entry.policy == SELF:
            raise ValueError("self plays every seat, so it cannot be one of a pool")
        return loading.load(entry, game)

    return Pool(list(map(loaded, pool.players)), pool.weights)


def _initial(given: Any, game: Game, settings: Settings) -> Initial | None:
    if given is None:
        return None
    player = loading.load(given, game)
    agent = agent_of(player, game, settings)
    try:
        stored = agent.stored() if agent else None
    except TypeError:
        stored = None
    if stored is None:
        raise ValueError(
            f"cannot start from {player.name}: --initial takes an agent that Parlour trained, or "
            "an SB3 model of the game's own policy"
        )
    if isinstance(agent, NetworkAgent):
        return Initial(player, stored, agent.blueprint.cls)
    return Initial(player, stored, networks.known(game).get(stored.details.get("network", "")))
