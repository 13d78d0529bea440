"""One seed's run: learn, checkpoint and evaluate."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from parlour.evaluation import matches
from parlour.evaluation.intervals import Estimate
from parlour.players import Player, loading, seat_player
from parlour.support import seeds
from parlour.training import archive, distributed, folder, networks
from parlour.training.learner import Learner
from parlour.training.result import Run
from parlour.training.task import Task

CURVE_POINTS = 20  # Each is also a checkpoint...
SAVE_EVERY = 60  # ...and so many seconds are the most between two.


@dataclass
class Progress:
    iteration: int = 0
    steps: int = 0
    cpu_seconds: float = 0.0  # Of all ranks, without the evaluations.
    curve: list[list[float]] = field(default_factory=list)


def new_learner(task: Task) -> Learner:
    torch.manual_seed(task.config.seed)
    learner: Learner = task.algorithm(task)
    if task.initial:
        networks.load_weights(learner.network, task.initial.policy.parlour_weights())
    return learner


def train(
    task: Task, options: Mapping[str, Any], out: Path, stopped: Callable[[], bool]
) -> Run | None:
    """Train from the checkpoint in `out`, if there is one. Once `stopped`, save and raise."""
    if distributed.total([stopped()])[0]:
        raise KeyboardInterrupt
    progress = _learn(task, options, out, stopped)
    if distributed.rank() > 0:
        return None

    def check(games: int) -> None:
        if stopped():
            raise KeyboardInterrupt

    agent, games = loading.load(task.player_in(out), task.game), task.config.games
    players = {"agent": agent} | {bot.name: bot for bot in yardsticks(task)}
    scores = {name: score(task, player, games, progress=check) for name, player in players.items()}
    rivals = tuple(Player(rival).name for rival in task.rivals())
    run = Run(
        agent, out, scores, rivals, games, progress.curve, progress.steps, progress.cpu_seconds
    )
    folder.finish(run, options)
    return run


def _learn(
    task: Task, options: Mapping[str, Any], out: Path, stopped: Callable[[], bool]
) -> Progress:
    config: Any = task.config
    learner = new_learner(task)
    progress = _restore(task, learner, out / folder.CHECKPOINT)
    # So that ranks explore differently, and a resumed run does not repeat its start.
    torch.manual_seed(hash((config.seed, distributed.rank(), progress.iteration)))
    first = distributed.rank() == 0
    hidden = True if config.quiet or not first else None  # None shows it only in a terminal.
    name = f"seed {config.seed}"
    bar = tqdm(desc=name, total=config.steps, unit=" steps", unit_scale=True, disable=hidden)
    bar.update(progress.steps)

    saved_at = time.monotonic()
    with bar:
        while progress.steps < config.steps:
            clock = time.process_time()
            played = learner.iterate(progress.iteration + 1, progress.steps / config.steps)
            steps, seconds, stop = distributed.total(
                [played, time.process_time() - clock, stopped()]
            )
            point = progress.steps * CURVE_POINTS // config.steps
            progress.iteration += 1
            progress.steps += int(steps)
            progress.cpu_seconds += seconds
            bar.update(min(steps, config.steps - bar.n))

            on_curve = progress.steps * CURVE_POINTS // config.steps > point
            if first and on_curve:
                games = math.ceil(config.games / CURVE_POINTS)
                found = score(task, learner.player(), games, seeds.CURVE)
                progress.curve.append([progress.steps, found.mean, found.low, found.high])
                bar.set_postfix(score=found.mean)
            if first and (on_curve or stop or time.monotonic() - saved_at > SAVE_EVERY):
                _save(task, options, learner, progress, out)
                saved_at = time.monotonic()
            if stop:
                raise KeyboardInterrupt
    if first:  # A resumed run may have had nothing left to learn, but files left to write.
        _save(task, options, learner, progress, out)
    return progress


def score(
    task: Task, player: Any, games: int, seed: int = seeds.EVALUATION, progress: Any = None
) -> Estimate:
    arena = matches.Arena(task.game, task.settings, seed, progress=progress)
    return matches.play(arena, [player, *task.rivals()], games).score


def yardsticks(task: Task) -> list[Player]:
    """The quick bots that can play here: with the agent's perception if they can, or their own."""

    def can_play(player: Player) -> bool:
        try:
            seat_player(player, task.game, task.settings)
        except ValueError:
            return False
        return True

    agents = {name: getattr(task.settings, name) for name in task.game.perception}
    quick = [name for name, bot in task.game.bots.items() if bot.kernel]
    bots = []
    for name in [*quick, "random"]:
        bots += list(filter(can_play, [Player(name, name=name, **agents), Player(name)]))[:1]
    return bots


def _save(
    task: Task, options: Mapping[str, Any], learner: Learner, progress: Progress, out: Path
) -> None:
    """The checkpoint comes first, since all the rest can be made again from it."""
    weights = networks.weights_of(learner.network)
    moments = {
        f"adam/{name}/{key}": tensor.cpu().numpy()
        for name, parameter in learner.network.named_parameters()
        for key, tensor in learner.optimizer.state.get(parameter, {}).items()
    }
    run = {"run": options, "progress": dataclasses.asdict(progress)}
    archive.write(out / folder.CHECKPOINT, learner.header | run, weights | moments)
    archive.write(out / folder.AGENT, learner.header, weights)
    folder.describe(out, options, steps_done=progress.steps)
    metric = folder.metric(task.settings.players > 1)
    folder.write_curve(out, metric, progress.curve)
    if task.config.tensorboard:
        folder.log_curve(out, metric, progress.curve)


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
    learner.header |= {key: header[key] for key in header.keys() - {"run", "progress"}}
    return Progress(**header["progress"])


@contextlib.contextmanager
def one_thread_within_memory() -> Iterator[None]:
    """One thread, as cores are better spent on seeds. The caller's state is put back afterwards."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "allocate" not in str(error):
            raise
        cure = "lower --n-envs, --n-steps, --batch-size or --width"
        raise ValueError(f"this run does not fit in memory: {cure}") from error
    finally:
        torch.set_num_threads(threads)
