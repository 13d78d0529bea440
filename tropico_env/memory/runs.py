"""One search for a learning rate, and one scored run. Each is kept in a file as it ends."""

import contextlib
import hashlib
import json
import math
import platform
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import parlour
from parlour.agents.repeatable import one_thread
from parlour.support import files
from tropico_env.memory import data, learner, protocol
from tropico_env.memory.learner import Experiment
from tropico_env.memory.models import name_of, parameters
from tropico_env.memory.protocol import DUEL, TEST_DEALS
from tropico_env.memory.results import Run

Trials = dict[float, float | None]  # Each rate's accuracy, or None if it diverged.


def tune(trial: Callable[[float], float | None]) -> tuple[float, Trials]:
    """The best rate, and the trials. The search goes on until a trial is perfect, or the best
    rate's neighbours have been tried. A tie goes to the earlier trial."""
    rates, waiting = protocol.RATES, list(protocol.FIRST_RATES)
    trials: Trials = {}
    while True:
        rate = waiting.pop(0)
        trials[rate] = trial(rate)
        best = max(trials, key=lambda rate: trials[rate] or 0)
        if not waiting:
            at = rates.index(best)
            waiting = [rate for rate in rates[max(at - 1, 0) : at + 2] if rate not in trials]
        if trials[best] == 1 or not waiting:
            return best, trials


def search(experiment: Experiment, out: Path) -> tuple[float, Trials]:
    def trial(rate: float) -> float | None:
        file = _file(experiment, out, f"rate{rate}.trial.json")
        if not file.exists():
            right = None
            with one_thread(), contextlib.suppress(FloatingPointError):
                agent, _ = learner.fit(experiment, rate, protocol.TUNING_SEED)
                test = protocol.ROUNDS, protocol.TUNING_GAMES, protocol.TUNING_DEALS
                right = round(learner.accuracy(agent, *test), 5)
            files.write_text(file, json.dumps(right))
        found: float | None = json.loads(file.read_bytes())
        return found

    return tune(trial)


def run(experiment: Experiment, out: Path, rate: float, trials: Trials | None, seed: int) -> None:
    """`trials` is None if the user chose the rate, and {} if the protocol fixes it."""
    file = _file(experiment, out, f"rate{rate}{'' if trials is not None else '-given'}-seed{seed}")
    if (kept := Path(f"{file}.run.json")).exists():
        return
    found = _described(experiment) | {"tuning": trials, "rate": rate, "seed": seed}
    found |= dict.fromkeys(["wins"] if experiment.id == DUEL else protocol.TESTS)
    start = time.process_time()
    with one_thread(), contextlib.suppress(FloatingPointError):
        (_duel if experiment.id == DUEL else _solitaire)(experiment, found, file)
    found["seconds"] = round(time.process_time() - start, 1)
    found |= chance_and_best(experiment.id, experiment.settings)
    found["machine"] = _machine(experiment.device)
    files.write_text(kept, json.dumps(found))


def _solitaire(experiment: Experiment, found: Run, stem: Path) -> None:
    agent, found["curve"] = learner.fit(experiment, found["rate"], found["seed"])
    found |= {"parameters": parameters(agent.memory), "agent": f"runs/{stem.name}.npz"}
    Path(f"{stem}.npz").unlink(missing_ok=True)  # Left by a run that was interrupted.
    agent.player().save(f"{stem}.npz")
    for key, (rounds, games) in protocol.TESTS.items():
        found[key] = round(learner.accuracy(agent, rounds, games, TEST_DEALS), 5)


def _duel(experiment: Experiment, found: Run, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # Left by a run that was interrupted.
    options: dict[str, Any] = protocol.PPO | {
        "steps": math.ceil(experiment.length * protocol.DUEL_STEPS)
    }
    options |= {"learning_rate": found["rate"], "seed": found["seed"], "device": experiment.device}
    options |= {"games": protocol.DUEL_TEST_GAMES, "settings": experiment.settings}
    try:
        trained = parlour.train(DUEL, network=experiment.model, out=folder, quiet=True, **options)
    except parlour.DivergedError as error:
        raise FloatingPointError from error
    found["curve"] = [round(wins, 3) for _, wins, *_ in trained.curve]
    found["agent"] = f"runs/{folder.name}/agent.npz"
    found["wins"] = _wins(trained.agent, experiment.settings)


def chance_and_best(id: str, settings: dict[str, Any]) -> dict[str, Any]:
    """What counts as 0 and as 1, on the games that score a run."""
    if id == DUEL:
        perfect = parlour.Player("recent", notebook=settings.get("covers", protocol.COVERS[id]))
        return {"chance": _wins("random", settings), "best": {"wins": _wins(perfect, settings)}}
    checked = data.environments(id, 1, 0, max_rounds=protocol.LONG_ROUNDS, **settings).settings
    if checked.top_score < protocol.LONG_ROUNDS:
        raise ValueError("the long test needs a deck of 540 cards or more, and no cards_to_win")
    if checked.picks != "random" or checked.notebook is not None:
        raise ValueError("the learner only guesses, so it needs picks='random' and notebook=None")
    best = dict.fromkeys(protocol.TESTS, 1.0)
    if checked.feints or checked.mistakes:
        for key, (rounds, games) in protocol.TESTS.items():
            right = data.yardstick_share(id, games, TEST_DEALS, max_rounds=rounds, **settings)
            best[key] = round(right, 5)
    return {"chance": 1 / checked.covers, "best": best}


def _wins(player: Any, settings: dict[str, Any]) -> float:
    games = protocol.DUEL_TEST_GAMES
    result = parlour.match(DUEL, [player, "recent"], games, seed=TEST_DEALS, **settings)
    return result.score.mean


def _described(experiment: Experiment) -> Run:
    model, id, signal, games, settings, _ = experiment
    length = {"games": games or protocol.training_games(id)}
    return {"model": name_of(model), "id": id, "signal": signal, "settings": settings} | length


def _file(experiment: Experiment, out: Path, ending: str) -> Path:
    described = json.dumps([protocol.VERSION, _described(experiment)], sort_keys=True)
    key = hashlib.sha256(described.encode()).hexdigest()[:10]
    name = re.sub(r"\W", "-", name_of(experiment.model)[:40])
    return out / "runs" / f"{name}_{experiment.id}_{experiment.signal}_{key}_{ending}"


def _machine(device: str) -> str:
    hardware = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):  # Only Linux has the processor's name there.
        hardware = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    if device != "cpu":
        hardware += f", {torch.cuda.get_device_name(device) if 'cuda' in device else device}"
    versions = f"Parlour {parlour.__version__}, torch {torch.__version__}"
    return f"{versions}, Python {platform.python_version()}, {platform.system()}, {hardware}"
