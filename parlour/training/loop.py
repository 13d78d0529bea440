"""One seed's run: learn, checkpoint and evaluate."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from parlour.players import Player, loading, seat_player
from parlour.support import jobs, seeds
from parlour.training import archive, distributed, folder, networks
from parlour.training.repeatable import seed_everything
from parlour.training.result import Run
from parlour.training.task import Learner, Task

CURVE_POINTS = 20  # Each is also a checkpoint...
SAVE_EVERY = 60  # ...and so many seconds are the most between two.


@dataclass
class Progress:
    iteration: int = 0
    steps: int = 0
    cpu_seconds: float = 0.0  # Of all ranks, without the evaluations.
    curve: list[list[float]] = field(default_factory=list)


def new_learner(task: Task) -> Learner:
    seed_everything(task.config.seed)
    learner: Learner = task.algorithm(task)
    if task.initial:
        networks.load_weights(learner.network, task.initial.policy.parlour_weights())
    return learner


def train(task: Task, options: Mapping[str, Any], out: Path) -> Run | None:
    """Train from the checkpoint in `out`, if there is one."""
    progress = _learn(task, options, out)
    if distributed.rank() > 0:
        return None
    agent, games = loading.load(task.player_in(out), task.game), task.config.games
    players = {"agent": agent} | {bot.name: bot for bot in _yardsticks(task)}
    scores = {name: task.score(player, games) for name, player in players.items()}
    rivals = tuple(Player(rival).name for rival in task.rivals())
    learning = progress.curve, progress.steps, progress.cpu_seconds
    run = Run(agent, out, scores, rivals, games, *learning)
    folder.finish(run, options)
    return run


def _learn(task: Task, options: Mapping[str, Any], out: Path) -> Progress:
    """At Ctrl-C or SIGTERM, this saves and then raises `KeyboardInterrupt`."""
    config: Any = task.config
    learner = new_learner(task)
    progress = _restore(task, learner, out / folder.CHECKPOINT)
    # So that ranks explore differently, and a resumed run does not repeat its start.
    seed_everything(hash((config.seed, distributed.rank(), progress.iteration)))
    first = distributed.rank() == 0
    hidden = True if config.quiet or not first else None  # None shows it only in a terminal.
    name = f"seed {config.seed}"
    bar = tqdm(desc=name, total=config.steps, unit=" steps", unit_scale=True, disable=hidden)
    bar.update(progress.steps)

    saved_at, signalled = time.monotonic(), 0.0
    with bar, jobs.signals_put_off() as signals:
        while progress.steps < config.steps and not signalled:
            clock = time.process_time()
            played = learner.iterate(progress.iteration + 1, progress.steps / config.steps)
            spent = time.process_time() - clock
            steps, seconds, signalled = distributed.total([played, spent, len(signals)])
            point = progress.steps * CURVE_POINTS // config.steps
            progress.iteration += 1
            progress.steps += int(steps)
            progress.cpu_seconds += seconds
            bar.update(min(steps, config.steps - bar.n))

            on_curve = progress.steps * CURVE_POINTS // config.steps > point
            if first and on_curve:
                games = math.ceil(config.games / CURVE_POINTS)
                found = task.score(learner.player(), games, seeds.CURVE)
                progress.curve.append([progress.steps, found.mean, found.low, found.high])
                bar.set_postfix(score=found.mean)
            if first and (on_curve or time.monotonic() - saved_at > SAVE_EVERY):
                _save(task, options, learner, progress, out)
                saved_at = time.monotonic()
        if first:  # After a signal, or for a resumed run that had only files left to write.
            _save(task, options, learner, progress, out)
    if signalled:  # On another rank.
        raise KeyboardInterrupt
    return progress


def _yardsticks(task: Task) -> Iterator[Player]:
    """The quick bots that can play here: with the agent's perception if they can, or their own."""
    agents = {name: getattr(task.settings, name) for name in task.game.perception}
    for name in [*(name for name, bot in task.game.bots.items() if bot.kernel), "random"]:
        for player in Player(name, name=name, **agents), Player(name):
            with contextlib.suppress(ValueError):
                seat_player(player, task.game, task.settings)
                yield player
                break


def _save(
    task: Task, options: Mapping[str, Any], learner: Learner, progress: Progress, out: Path
) -> None:
    """The checkpoint comes first, since all the rest can be made again from it."""
    weights = networks.weights_of(learner.network)
    moments = {  # Muon's too are under the prefix that 0.2.0 used.
        f"adam/{name}/{key}": tensor.cpu().numpy()
        for name, parameter in learner.network.named_parameters()
        for key, tensor in learner.optimizer.state.get(parameter, {}).items()
    }
    run = {"run": options, "progress": dataclasses.asdict(progress)}
    archive.write(out / folder.CHECKPOINT, learner.header | run, weights | moments)
    archive.write(out / folder.AGENT, learner.header, weights)
    folder.write_run(out, options, steps_done=progress.steps)
    folder.write_curve(out, options, progress.curve)


def _restore(task: Task, learner: Learner, file: Path) -> Progress:
    checkpoint = distributed.from_first_rank(lambda: archive.read(file) if file.exists() else None)
    if checkpoint is None:
        return Progress()
    header, arrays = task.game.training.upgrade(checkpoint[0]), checkpoint[1]
    networks.load_weights(learner.network, arrays)
    state = learner.optimizer.state_dict()  # It numbers the weights in the network's order.
    for number, (name, _) in enumerate(learner.network.named_parameters()):
        own = [key for key in arrays if key.startswith(f"adam/{name}/")]
        state["state"][number] = {key.split("/")[-1]: torch.tensor(arrays[key]) for key in own}
    learner.optimizer.load_state_dict(state)
    learner.header |= {key: header[key] for key in header.keys() - {"run", "options", "progress"}}
    return Progress(**header["progress"])
