"""The end of a run: its saved agent is scored beside the bots, and its folder is completed."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

from parlour.agents import Agent
from parlour.agents.devices import device_of
from parlour.agents.neural import NetworkAgent
from parlour.agents.reading import read_agent
from parlour.engine import RANDOM_BOT, BotName
from parlour.evaluation.intervals import Estimate, across_seeds
from parlour.players import Player, seat_player
from parlour.players.folders import AGENT
from parlour.training import curves, diagnosis, metrics
from parlour.training.experiment import Experiment
from parlour.training.folder import Folder
from parlour.training.loop import Progress
from parlour.training.result import Diagnosis, Run


def finish_seed(experiment: Experiment, folder: Folder, trained: Agent, progress: Progress) -> Run:
    """Score the agent as its file has it, which is how everyone else will meet it."""
    games = experiment.config.games
    agent = read_agent(folder.path / AGENT, experiment.game, **_how_to_load(trained))
    agent.name = str(folder.path)
    bots = {bot.name: experiment.score(bot, games) for bot in _yardsticks(experiment)}
    scores = {"agent": experiment.score(agent, games)} | bots
    is_finished = progress.steps >= experiment.steps
    found = _diagnosis(experiment, folder, agent, scores, progress) if is_finished else None
    run = Run(
        agent=agent,
        folder=folder.path,
        scores=scores,
        opponents=tuple(Player(rival).name for rival in experiment.rivals()),
        games=games,
        curve=progress.curve,
        steps=progress.steps,
        cpu_seconds=progress.cpu_seconds,
        measure=experiment.scoring.measure,
        finished=is_finished,
        diagnoses={"agent": found} if found else {},
    )
    _complete(folder, run, bots)
    return run


def finish_seeds(experiment: Experiment, folder: Folder, runs: list[Run]) -> Run:
    """Pool the runs of several seeds, with their spread in the intervals."""
    first, bounds = runs[0], experiment.scoring.score_bounds
    named = {f"seed {seed}": run for seed, run in enumerate(runs, experiment.config.seed)}
    seeds = {name: run.scores["agent"] for name, run in named.items()}
    mean = across_seeds(list(seeds.values()), bounds=bounds)
    bots = {name: score for name, score in first.scores.items() if name != "agent"}
    run = dataclasses.replace(
        first,
        agent=Player(folder.path, name=str(folder.path), **_how_to_load(first.agent)),
        folder=folder.path,
        scores={"agent": mean} | seeds | bots,
        curve=curves.pooled([run.curve for run in runs], bounds),
        cpu_seconds=sum(run.cpu_seconds for run in runs),
        diagnoses={name: run.diagnoses["agent"] for name, run in named.items() if run.diagnoses},
    )
    _complete(folder, run, bots)
    return run


def _diagnosis(
    experiment: Experiment,
    folder: Folder,
    agent: Agent,
    scores: dict[str, Estimate],
    progress: Progress,
) -> Diagnosis | None:
    rows = metrics.read(folder.path)
    evidence = diagnosis.gather(experiment, agent, scores, progress.start, rows)
    return diagnosis.diagnose(evidence)


def _how_to_load(trained: Agent | Player) -> dict[str, Any]:
    """A file imports nothing, so a network of the user's is given as a class, with its device."""
    if isinstance(trained, NetworkAgent) and not trained.blueprint.is_built_in:
        return {"network": trained.blueprint.cls, "device": str(device_of(trained.network))}
    return {}


def _yardsticks(experiment: Experiment) -> Iterator[Player]:
    """Yield the quick bots that can play here, with the agent's perception if they can have it."""
    game, settings = experiment.game, experiment.settings
    perception = {name: getattr(settings, name) for name in game.perception}
    quick = [BotName(name) for name, bot in game.bots.items() if bot.kernel]
    for name in [*quick, RANDOM_BOT]:
        for player in Player(name, name=str(name), **perception), Player(name):
            with contextlib.suppress(ValueError):
                seat_player(player, game, settings)
                yield player
                break


def _complete(folder: Folder, run: Run, bots: dict[str, Estimate]) -> None:
    facts = {
        "finished": run.finished,
        "steps_done": run.steps,
        "cpu_seconds": round(run.cpu_seconds, 1),
        run.measure: {name: vars(score) for name, score in run.scores.items()},
        "diagnoses": {name: vars(found) for name, found in run.diagnoses.items()},
    }
    with folder.saving(**facts) as staging:
        curves.write(staging, run.measure, run.curve)
        if run.curve:
            curves.draw(staging, run.measure, run.curve, bots)
