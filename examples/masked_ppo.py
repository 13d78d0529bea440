"""What train_olympics.py and train_tropico.py share: options, training, evaluation, the curve."""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

import parlour

GAMES_AT_ONCE = 1024
CURVE_POINTS, CURVE_GAMES = 20, 2000
# Training seeds fit 32 bits, so no run trains on the deals of these.
CURVE_SEED, PICTURE_SEED, EVALUATION_SEED = range(2**32, 2**32 + 3)


@dataclass(frozen=True)
class Task:
    name: str
    id: str
    opponent: str
    bots: Sequence[str]  # To show beside the agent.
    steps: int
    entropy: float  # The bonus at the start. Like the learning rate, it falls to 0.
    learning_rate: float
    ppo: dict[str, Any]  # The other arguments of MaskablePPO.
    first_value: float = 0.0  # What the critic expects before it has learned.
    settings: dict[str, Any] = field(default_factory=dict)  # For training; not for evaluation.


def read_options(task: Task, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="of the network and the training deals (default: 0)")
    add("--steps", type=int, default=task.steps, help=f"to train for (default: {task.steps:,})")
    add("--games", type=int, default=100_000, help="to evaluate on (default: 100,000)")
    add("--out", type=Path, help=f"folder for the results (default: a new runs/{task.name}-N)")
    add("--overwrite", action="store_true", help="replace a model that is already in --out")
    add("--tensorboard", action="store_true", help="write TensorBoard logs there too")
    options = parser.parse_args()
    if not 0 <= options.seed < 2**32:
        parser.error(f"--seed must be from 0 to {2**32 - 1}")
    if min(options.steps, options.games) < 1:
        parser.error("--steps and --games must be 1 or more")
    folders = (Path(f"runs/{task.name}-{n}") for n in itertools.count(1))
    options.out = options.out or next(folder for folder in folders if not folder.exists())
    options.model = options.out / f"{task.name}.zip"
    if options.model.exists() and not options.overwrite:
        parser.error(f"{options.model} exists: choose another --out, or pass --overwrite")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder --out: {error}")
    return options


class Coach(BaseCallback):
    """Lowers the entropy bonus, moves the progress bar, and measures the learning curve."""

    model: MaskablePPO

    def __init__(self, task: Task, steps: int) -> None:
        super().__init__()
        self.task, self.steps = task, steps
        self.curve: dict[int, parlour.Estimate] = {}
        self.bar = tqdm(desc=task.name, total=steps, unit=" steps", unit_scale=True, disable=None)

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        done = self.model.num_timesteps / self.steps
        self.model.ent_coef = self.task.entropy * (1 - done)
        self.bar.update(self.model.num_timesteps - self.bar.n)
        if done >= len(self.curve) / CURVE_POINTS:
            self.measure()

    def _on_training_end(self) -> None:
        self.bar.update(self.steps - self.bar.n)
        self.measure()
        self.bar.close()

    def measure(self) -> None:
        players = [self.model, self.task.opponent]
        wins = parlour.match(self.task.id, players, CURVE_GAMES, seed=CURVE_SEED).win_rate[0]
        self.curve[self.model.num_timesteps] = wins
        self.logger.record("eval/win_rate", wins.mean)
        self.bar.set_postfix_str(f"wins {wins.mean:.1%}")


def train(task: Task, options: argparse.Namespace) -> MaskablePPO:
    """Train, save, evaluate, and draw the learning curve."""
    torch.set_num_threads(1)  # The network is too small to gain from more.
    torch.distributions.Distribution.set_default_validate_args(False)
    learning_rate = task.learning_rate
    model = MaskablePPO(
        "MlpPolicy",
        parlour.sb3_vec_env(task.id, GAMES_AT_ONCE, opponent=task.opponent, **task.settings),
        learning_rate=lambda left: learning_rate * max(left, 0),
        seed=options.seed,
        device="cpu",
        tensorboard_log=str(options.out) if options.tensorboard else None,
        **task.ppo,
    )
    torch.nn.init.constant_(model.policy.value_net.bias, task.first_value)
    coach = Coach(task, options.steps)
    model.learn(options.steps, callback=coach)
    model.save(options.model)
    results = evaluate(task, model, options)
    draw_curve(task, coach.curve, results).savefig(options.out / f"{task.name}-curve.png")
    return model


def evaluate(
    task: Task, model: MaskablePPO, options: argparse.Namespace
) -> dict[str, parlour.MatchResult]:
    players: dict[str, Any] = {"agent": model} | {bot: bot for bot in task.bots}
    results = {
        name: parlour.match(task.id, [player, task.opponent], options.games, seed=EVALUATION_SEED)
        for name, player in players.items()
    }
    games = results["agent"].games
    lines = [f"{task.id} against {task.opponent}: {games:,} games, with 95% intervals"]
    lines.append(f"{'':14}{'wins':27}{'draws':27}losses")
    for name, result in results.items():
        rates = result.win_rate[0], result.draw_rate[0], result.loss_rate[0]
        lines.append(f"{name:14}" + "".join(f"{rate:.1%}".ljust(27) for rate in rates).rstrip())
    table = "\n".join(lines)
    (options.out / f"{task.name}-results.txt").write_text(table + "\n", encoding="utf-8")
    print(f"\n{table}\nThe model and its pictures go in {options.out}\n")
    return results


def draw_curve(
    task: Task, curve: dict[int, parlour.Estimate], results: dict[str, parlour.MatchResult]
) -> Figure:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    millions = np.array(list(curve)) / 1e6
    mean, low, high = (
        100 * np.array([(wins.mean, wins.low, wins.high) for wins in curve.values()]).T
    )
    axes.plot(millions, mean, label="agent, with its 95% interval")
    axes.fill_between(millions, low, high, alpha=0.25)
    for n, bot in enumerate(task.bots, 1):
        axes.axhline(100 * results[bot].win_rate[0].mean, color=f"C{n}", ls="--", label=bot)
    axes.set(
        title=task.id.partition(":")[2],
        xlabel="million steps",
        ylabel=f"% won against {task.opponent}",
    )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.08))
    return figure


def positions(
    task: Task, model: MaskablePPO, steps: int = 200
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Let the agent play. Yield what it sees, and what it and each bot would do there."""
    env = parlour.sb3_vec_env(task.id, GAMES_AT_ONCE, opponent=task.opponent, seed=PICTURE_SEED)
    observations = env.reset()
    for _ in range(steps):
        actions, _ = model.predict(
            observations, deterministic=True, action_masks=env.action_masks()
        )
        choices = {"agent": actions} | {bot: env.bot_actions(bot) for bot in task.bots}
        yield env.layout.split(observations), choices
        observations, *_ = env.step(actions)
