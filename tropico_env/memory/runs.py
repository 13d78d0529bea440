"""One search for a learning rate, and one scored run. Each is kept in a file as it ends."""

import contextlib
import hashlib
import json
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

import torch

import parlour
from parlour import registry
from parlour.agents.networks import Blueprint
from parlour.agents.neural import PolicyAgent
from parlour.agents.repeatable import one_thread
from parlour.support import files
from tropico_env.game import GAME
from tropico_env.memory import data, learner, protocol
from tropico_env.memory.learner import Experiment
from tropico_env.memory.models import name_of, parameters
from tropico_env.memory.protocol import HORIZONS, TEST_DEALS, TUNING_DEALS
from tropico_env.memory.results import Run

Trials = dict[float, float | None]  # Each rate's accuracy, or None if it diverged.


def tune(trial: Callable[[float], float | None]) -> tuple[float, Trials]:
    """Climb from the first rate, until a trial solves the task or the best rate's neighbours have
    both been tried. Returns the best rate and the trials. A tie goes to the earlier trial."""
    trials: Trials = {}
    rate = protocol.FIRST_RATE
    while True:
        trials[rate] = trial(rate)
        best = max(trials, key=lambda rate: trials[rate] or 0)
        at = protocol.RATES.index(best)
        neighbours = protocol.RATES[max(at - 1, 0) : at + 2]
        untried = [rate for rate in neighbours if rate not in trials]
        if (trials[best] or 0) >= protocol.SOLVED or not untried:
            return best, trials
        rate = untried[0]


def search(experiment: Experiment, out: Path) -> tuple[float, Trials]:
    def trial(rate: float) -> float | None:
        file = _file(experiment, out, f"rate{rate}.trial.json")
        if not file.exists():
            files.write_text(file, json.dumps(_trial(experiment, rate)))
        found: float | None = json.loads(file.read_bytes())
        return found

    return tune(trial)


def _trial(experiment: Experiment, rate: float) -> float | None:
    """The mean of the shares right at both horizons, or None if the model diverges."""
    with one_thread(), contextlib.suppress(FloatingPointError):
        network, _ = learner.fit(experiment, rate, protocol.TUNING_SEED)
        shares = []
        for horizon in HORIZONS.values():
            envs = experiment.environments(horizon.rounds, horizon.tuning_games, TUNING_DEALS)
            shares.append(learner.accuracy(network, envs))
        return round(mean(shares), 5)
    return None


def run(experiment: Experiment, out: Path, rate: float, trials: Trials | None, seed: int) -> Run:
    """Train and score one seed, unless `out` has it. `trials` is None if the rate was given."""
    given = "-given" if trials is None else ""
    stem = _file(experiment, out, f"rate{rate}{given}-seed{seed}")
    kept = Path(f"{stem}.run.json")
    if not kept.exists():
        found = described(experiment) | {"tuning": trials, "rate": rate, "seed": seed}
        found |= dict.fromkeys(HORIZONS)  # A model that diverges leaves these None.
        start = time.process_time()
        with one_thread(), contextlib.suppress(FloatingPointError):
            _train_and_score(experiment, found, Path(f"{stem}.npz"))
        found["seconds"] = round(time.process_time() - start, 1)
        found |= chance_and_best(experiment.id, experiment.table)
        found["machine"] = _machine(experiment.device)
        files.write_text(kept, json.dumps(found))
    return dict(json.loads(kept.read_bytes()))


def _train_and_score(experiment: Experiment, found: Run, agent_file: Path) -> None:
    network, found["curve"] = learner.fit(experiment, found["rate"], found["seed"])
    found["parameters"] = parameters(network.memory)
    settings = registry.settings_for(GAME, experiment.id, experiment.table)
    agent_file.unlink(missing_ok=True)  # This run left it, when it was interrupted.
    PolicyAgent(Blueprint(GAME, experiment.model), settings, network, critic=None).save(agent_file)
    found["agent"] = f"runs/{agent_file.name}"
    for measure, horizon in HORIZONS.items():
        envs = experiment.environments(horizon.rounds, horizon.test_games, TEST_DEALS)
        found[measure] = round(learner.accuracy(network, envs), 5)


def chance_and_best(id: str, settings: dict[str, Any]) -> dict[str, Any]:
    """What counts as 0 and as 1, on the games that score a run."""
    checked = data.environments(id, 1, 0, max_rounds=protocol.LONG_ROUNDS, **settings).settings
    if checked.top_score < protocol.LONG_ROUNDS:
        raise ValueError("the long test needs a deck of 540 cards or more, and no cards_to_win")
    if checked.picks != "random" or checked.notebook is not None:
        raise ValueError("the learner only guesses, so it needs picks='random' and notebook=None")
    best = dict.fromkeys(HORIZONS, 1.0)
    if checked.feints or checked.mistakes:
        best = data.yardstick_shares(id, **settings)
    return {"chance": 1 / checked.covers, "best": best}


def _file(experiment: Experiment, out: Path, ending: str) -> Path:
    whole = json.dumps([protocol.VERSION, described(experiment)], sort_keys=True)
    key = hashlib.sha256(whole.encode()).hexdigest()[:10]
    name = re.sub(r"\W", "-", name_of(experiment.model)[:40])
    return out / "runs" / f"{name}_{experiment.id}_{experiment.signal}_{key}_{ending}"


def described(experiment: Experiment) -> Run:
    return {
        "model": name_of(experiment.model),
        "id": experiment.id,
        "signal": experiment.signal,
        "settings": experiment.settings,
        "games": experiment.games or protocol.training_games(experiment.id),
    }


def _machine(device: str) -> str:
    hardware = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):  # Only Linux has the processor's name there.
        hardware = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    if device != "cpu":
        hardware += f", {torch.cuda.get_device_name(device) if 'cuda' in device else device}"
    versions = f"Parlour {parlour.__version__}, torch {torch.__version__}"
    return f"{versions}, Python {platform.python_version()}, {platform.system()}, {hardware}"
